"""A stream's state at one moment."""

from typing import Any

from streamder.core.results import Result
from streamder.core.stream import SideName


class Snapshot(Result, frozen=True, kw_only=True):
    """The score over [0, committed), and how the stream is going. docs/streams.md defines each field."""

    committed: float
    waiting_for: SideName | None
    late: int
    refused: int
    rtf: float | None
    lag: float | None

    @property
    def finished(self) -> bool:
        return self.waiting_for is None

    def __str__(self) -> str:
        speed = "" if self.rtf is None else f", RTF {self.rtf:.3f}"
        return f"{'finished at' if self.finished else 'at'} {self.committed:.3f} s{speed}: {super().__str__()}"

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "finished": self.finished,
            "committed": self.committed,
            "waiting_for": self.waiting_for,
            "late": self.late,
            "refused": self.refused,
            "rtf": self.rtf,
            "lag": self.lag,
        }
