"""A stream's state at one moment."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeAlias

import msgspec

from streamder.core.model.results import Result, Score
from streamder.core.model.settings import StreamSettings

SideName: TypeAlias = Literal["reference", "hypothesis"]


class MappingChange(msgspec.Struct, frozen=True):
    """At committed `time`, a hypothesis speaker was found mapped to `new` instead of `old`."""

    time: float
    speaker: str
    old: str
    new: str | None


class Percentiles(msgspec.Struct, frozen=True):
    """Seconds. `max` is exact, and the others are within 1%."""

    p50: float
    p95: float
    max: float


class Recent(Score, frozen=True):
    """The last minute: its score under the whole stream's mapping, and its RTF."""

    rtf: float | None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"rtf": self.rtf}


class Measures(msgspec.Struct, frozen=True):
    recent: Recent
    compute_percentiles: Percentiles | None
    lag_percentiles: Percentiles | None


class Deferred:
    """Measures that are worked out when first read, from what the snapshot set aside, as they double its cost."""

    def __init__(self, work_out: Callable[[], Measures]) -> None:
        self._work_out = work_out

    @classmethod
    def known(cls, measures: Measures) -> "Deferred":
        return cls(lambda: measures)

    @cached_property
    def value(self) -> Measures:
        return self._work_out()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deferred) and self.value == other.value

    def __repr__(self) -> str:
        return repr(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.known, (self.value,)


class Snapshot(Result, frozen=True, kw_only=True):
    """The score over [0, committed), and how the stream is going. docs/streams.md defines each field."""

    settings: StreamSettings
    committed: float
    waiting_for: SideName | None
    late: int
    refused: int
    rtf: float | None
    lag: float | None
    first_pass: Score
    revisions: int
    relabelled: float
    mapping_change_count: int
    mapping_changes: tuple[MappingChange, ...]
    measures: Deferred

    @property
    def finished(self) -> bool:
        return self.waiting_for is None

    @property
    def recent(self) -> Recent:
        return self.measures.value.recent

    @property
    def compute_percentiles(self) -> Percentiles | None:
        return self.measures.value.compute_percentiles

    @property
    def lag_percentiles(self) -> Percentiles | None:
        return self.measures.value.lag_percentiles

    def __str__(self) -> str:
        speed = "" if self.rtf is None else f", RTF {self.rtf:.3f}"
        score = super().__str__() if self.settings.reference else "no reference"
        return f"{'finished at' if self.finished else 'at'} {self.committed:.3f} s{speed}: {score}"

    def to_dict(self) -> dict[str, Any]:
        plain = msgspec.to_builtins({name: getattr(self, name) for name in _PLAIN})
        values: dict[str, Any] = super().to_dict() | plain
        return values | {"recent": self.recent.to_dict(), "first_pass": self.first_pass.to_dict()}


_PLAIN = (
    *("finished", "committed", "waiting_for", "late", "refused"),
    *("rtf", "lag", "compute_percentiles", "lag_percentiles"),
    *("revisions", "relabelled", "mapping_change_count", "mapping_changes"),
)
