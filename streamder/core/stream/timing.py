"""What the system under test reports of its own speed, in bounded memory."""

from itertools import pairwise

import msgspec

from streamder.core.model.percentiles import Histogram
from streamder.core.model.ticks import FOREVER, SECOND

MOST_SAMPLES = 400


class Samples(msgspec.Struct):
    """Rows that begin with a time in seconds. When there are too many, every other one goes."""

    rows: list[tuple[float, float, float, float, float]] = []
    spacing: float = 1.0
    due: float = 1.0

    def add(self, row: tuple[float, float, float, float, float]) -> None:
        self.rows.append(row)
        if len(self.rows) > MOST_SAMPLES:
            self.rows, self.spacing = self.rows[::2], 2 * self.spacing
        self.due = row[0] + self.spacing


class Peaks(msgspec.Struct):
    """Rows of a time, and the highest recent RTF, lag and latency since the row before, or NONE.

    When there are too many, neighbours are joined, so that no incident is lost.
    """

    rows: list[list[float]] = []
    spacing: float = 1.0

    def add(self, row: list[float]) -> None:
        rows = self.rows
        if rows and rows[-1][0] // self.spacing == row[0] // self.spacing:
            rows[-1] = list(map(max, rows[-1], row))
            return
        rows.append(row)
        if len(rows) > MOST_SAMPLES:
            self.rows, self.spacing = [], 2 * self.spacing
            for earlier in rows:
                self.add(earlier)


NONE = -1.0
RECENT = 60 * SECOND
_MARK_EVERY = SECOND // 10


class Timing(msgspec.Struct):
    compute: float = 0.0
    audio: int = 0  # processed by the last report of compute
    least_lag: int = FOREVER
    lag: float | None = None
    steps: Histogram = msgspec.field(default_factory=Histogram)
    lags: Histogram = msgspec.field(default_factory=Histogram)
    # Earlier values of audio and compute. The first is the last one from before the recent stretch.
    marks: list[tuple[int, float]] = msgspec.field(default_factory=lambda: [(0, 0.0)])
    samples: Samples = msgspec.field(default_factory=Samples)  # time, compute, audio, lag, and whether there is a lag
    peaks: Peaks = msgspec.field(default_factory=Peaks)
    # What is not yet in `peaks`, which is written only every so often to keep a step cheap.
    peak_lag: float = NONE
    peak_latency: float = NONE
    peak_due: int = 0

    def report(self, time: int, compute: float | None, audio: int | None, origin: int = 0) -> None:
        self.lag = None if audio is None else (audio - time) / SECOND
        if self.lag is not None:
            self.lags.add(self.lag)
        if compute is not None or audio is not None:
            self.least_lag = min(self.least_lag, 0 if audio is None else audio - time)
        if compute is not None:
            # The least lag is how far the system looks ahead. Any more is audio that still waits for it.
            self._spend(compute, time + self.least_lag - origin)
        if time >= self.samples.due * SECOND:
            self.samples.add(
                (time / SECOND, self.compute, self.audio / SECOND, self.lag or 0.0, float(audio is not None))
            )

    def note_peaks(self, time: int, latency: float | None) -> None:
        """After each step, with its sample of latency if it gave one."""
        if self.lag is not None and self.lag > self.peak_lag:
            self.peak_lag = self.lag
        if latency is not None and latency > self.peak_latency:
            self.peak_latency = latency
        if time >= self.peak_due:
            self.peaks.add(self._unwritten_peak(time))
            self.peak_lag, self.peak_latency, self.peak_due = NONE, NONE, time + 2 * SECOND

    def all_peaks(self, time: int) -> list[list[float | None]]:
        rows = self.peaks.rows + [self._unwritten_peak(time)] * (max(self.peak_lag, self.peak_latency) > NONE)
        return [[None if value == NONE else value for value in row] for row in rows]

    def _unwritten_peak(self, time: int) -> list[float]:
        rtf = self.rtf(since=self.marks[0])
        return [max(time, 0) / SECOND, NONE if rtf is None else rtf, self.peak_lag, self.peak_latency]

    def speeds(self) -> list[tuple[float, float | None, float | None]]:
        """Each sample's time, the RTF since the one before, and its lag."""
        return [
            (time, (compute - spent) / (audio - fed) if audio > fed else None, lag if has_lag else None)
            for (_, spent, fed, _, _), (time, compute, audio, lag, has_lag) in pairwise(
                [(0.0,) * 5, *self.samples.rows]
            )
        ]

    def _spend(self, compute: float, audio: int) -> None:
        self.steps.add(float(compute))
        self.compute += float(compute)
        self.audio = max(self.audio, audio)
        marks = self.marks
        if self.audio >= marks[-1][0] + _MARK_EVERY:
            marks.append((self.audio, self.compute))
            while marks[1][0] <= self.audio - RECENT:
                del marks[0]

    def rtf(self, since: tuple[int, float] = (0, 0.0)) -> float | None:
        audio, compute = since
        return round((self.compute - compute) * SECOND / (self.audio - audio), 12) if self.audio > audio else None
