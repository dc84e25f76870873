"""What the system under test reports of its own speed."""

import msgspec

from streamder.core.errors import InputError
from streamder.core.ticks import SECOND, to_duration, to_ticks


def check_advance(time: float, compute: float | None, audio: float | None) -> tuple[int, int | None]:
    """The ticks of `time` and `audio`."""
    now = to_ticks(time, "time")
    if compute is not None:
        to_duration(compute, "compute")
    fed = None if audio is None else to_duration(audio, "audio")
    if fed is not None and fed < now:
        raise InputError(f"audio {audio} is less than time {time}: give all the audio fed so far, not one step's")
    return now, fed


class Timing(msgspec.Struct):
    compute: float = 0.0
    audio: int = 0  # fed by the last report of compute
    lag: float | None = None

    def report(self, time: int, compute: float | None, audio: int | None) -> None:
        self.lag = None if audio is None else (audio - time) / SECOND
        if compute is not None:
            self.compute += float(compute)
            self.audio = max(self.audio, time if audio is None else audio)

    @property
    def rtf(self) -> float | None:
        return self.compute * SECOND / self.audio if self.audio else None
