"""The streaming scorer."""

from copy import copy
from typing import Any, Self

from streamder.core import kernel, state
from streamder.core.edges import HYPOTHESIS, REFERENCE, Edges, unpack
from streamder.core.mapping import Mapping
from streamder.core.mistakes import ErrorSpan, error_spans
from streamder.core.notices import turn_notices
from streamder.core.results import Result
from streamder.core.scoring import solve
from streamder.core.settings import DAY, Convention, FixedMapping, Regions, StreamSettings, Uem, check_uem
from streamder.core.side import Side
from streamder.core.snapshot import Snapshot
from streamder.core.stream import Limits, SideName, Stream
from streamder.core.tally import Tally
from streamder.core.ticks import FOREVER, SECOND, to_span, to_ticks


class Evaluator:
    """Scores one recording while its turns arrive. Write to `reference` and `hypothesis`; read `snapshot()`.

    docs/scoring.md and docs/streams.md define the settings. Use an evaluator from one thread at a time.
    """

    def __init__(
        self,
        *,
        collar: float = 0.0,
        regions: Regions = "all",
        uem: Uem | None = None,
        frame: float | None = None,
        convention: Convention = "default",
        details: bool = False,
        mapping: FixedMapping | None = None,
        lateness: float = 0.0,
        history: float | None = DAY,
        reference: bool = True,
        limits: Limits = Limits(),  # noqa: B008 (immutable)
    ) -> None:
        settings = StreamSettings(
            collar=collar,
            regions=regions,
            uem=check_uem(uem),
            frame=frame,
            convention=convention,
            details=details,
            mapping=copy(mapping),
            lateness=lateness,
            history=history,
            reference=reference,
        )
        self._attach(Stream(settings, limits))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The evaluator that `to_bytes` saved, ready to go on."""
        evaluator = cls.__new__(cls)
        evaluator._attach(state.load(data))
        return evaluator

    def to_bytes(self) -> bytes:
        return state.dump(self._stream)

    @property
    def committed(self) -> float:
        """The time up to which a snapshot would count."""
        return self._stream.horizon()[0] / SECOND

    def snapshot(self) -> Snapshot:
        """The offline score of the events so far over [0, committed), with the best mapping for that time."""
        stream = self._stream
        committed, waiting_for = self._settle()
        reference, hypothesis = stream.reference, stream.hypothesis
        return Snapshot(
            *self._seconds(stream.ledger.tallies[stream.rules.scored]),
            settings=self.settings,
            mapping=self._mapping.labels.copy(),
            notices=turn_notices("reference", reference.turns, reference.empty, reference.cut, reference.touching)
            + turn_notices("hypothesis", hypothesis.turns, hypothesis.empty, hypothesis.cut),
            committed=committed / SECOND,
            waiting_for=waiting_for,
            late=reference.late + hypothesis.late,
            refused=stream.refused,
            rtf=stream.timing.rtf,
            lag=stream.timing.lag,
            **self._diagnostics,
        )

    def finish(self) -> Snapshot:
        """Close both sides, and return the final snapshot."""
        self.reference.close()
        self.hypothesis.close()
        return self.snapshot()

    def window(self, start: float, end: float | None = None) -> Result:
        """The score of the committed part of [start, end), under the whole stream's mapping."""
        turns, first, last = self._committed_part(start, end)
        rules, tally = self._stream.rules, Tally(self._stream.shape)
        kernel.count({rules.scored: tally}, rules, turns, first, last)
        return Result(*self._seconds(tally), settings=self.settings, mapping=self._mapping.labels.copy())

    def errors(self, start: float = 0.0, end: float | None = None) -> list[ErrorSpan]:
        """The stretches that make up `window(start, end)`'s errors, in time order."""
        turns, first, last = self._committed_part(start, end)
        if not self.settings.reference:
            return []
        return error_spans(self._stream.rules, turns, first, last, self._mapping, *self._stream.speakers.values())

    def _attach(self, stream: Stream) -> None:
        self._stream = stream
        self.settings = stream.settings
        self.reference = Side(stream, REFERENCE)
        self.hypothesis = Side(stream, HYPOTHESIS)
        self._mapping = Mapping({}, [], [])
        self._diagnostics: dict[str, Any] = {}
        self._solved_at = -1

    def _settle(self) -> tuple[int, SideName | None]:
        """Commit what can be, and re-solve the mapping if the tally has changed."""
        stream = self._stream
        horizon = stream.commit()
        if self._solved_at != stream.ledger.changes and self.settings.reference:
            self._solved_at = stream.ledger.changes
            self._mapping, self._diagnostics = solve(stream.ledger.tallies, stream.rules, *stream.speakers.values())
        return horizon

    def _seconds(self, tally: Tally) -> tuple[float, float, float, float]:
        return tally.seconds(self._mapping) if self.settings.reference else (0.0, 0.0, 0.0, 0.0)

    def _committed_part(self, start: float, end: float | None) -> tuple[Edges, int, int]:
        stream = self._stream
        first, last = (to_ticks(start, "start"), FOREVER) if end is None else to_span(start, end)
        stream.require_in_history(max(first, 0))
        committed, _ = self._settle()
        scope = stream.ledger.scope
        first, last = max(stream.rules.floor(first), scope[0]), min(stream.rules.ceil(last), committed, scope[1])
        return unpack(stream.ledger.between(first, last)), first, last
