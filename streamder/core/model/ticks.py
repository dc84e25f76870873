"""Time as whole microseconds, so that sums are exact and their order cannot matter."""

from streamder.core.model.errors import InputError, shown

SECOND = 1_000_000
MAX_SECONDS = 1e8  # three years of audio, and below any Unix timestamp
FOREVER = 120_000_000 * SECOND  # later than any time with its collar


def to_ticks(seconds: float, name: str) -> int:
    """Round to the nearest microsecond, or refuse the value under its `name`."""
    try:
        if -MAX_SECONDS <= seconds <= MAX_SECONDS:
            return round(float(seconds) * 1e6)
        finite = seconds - seconds == 0
    except (TypeError, ValueError, ArithmeticError):
        raise InputError(f"{name} must be a number of seconds, not {shown(seconds)}") from None
    if not finite:
        raise InputError(f"{name} must be finite, not {seconds}")
    raise InputError(
        f"{name} {seconds} is past the limit of {MAX_SECONDS:,.0f} s: "
        "give seconds since the audio began, not a timestamp"
    )


def to_span(start: float, end: float) -> tuple[int, int]:
    first, last = to_ticks(start, "start"), to_ticks(end, "end")
    if last < first:
        raise InputError(f"end {end} is before start {start}")
    return first, last


def to_open_span(start: float, end: float | None) -> tuple[int, int]:
    return (to_ticks(start, "start"), FOREVER) if end is None else to_span(start, end)


def to_duration(seconds: float, name: str) -> int:
    ticks = to_ticks(seconds, name)
    if seconds < 0:
        raise InputError(f"{name} must not be negative, got {seconds}")
    return ticks


def check_advance(time: float, compute: float | None, audio: float | None) -> tuple[int, int | None]:
    """The ticks of `time` and `audio`."""
    now = to_ticks(time, "time")
    if compute is not None:
        to_duration(compute, "compute")
    fed = None if audio is None else to_ticks(audio, "audio")
    if fed is not None and fed < now:
        raise InputError(f"audio {audio} is less than time {time}: give all the audio fed so far, not one step's")
    return now, fed
