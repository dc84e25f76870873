"""A side's calls as values, for the wire and the journal. `source` is "reference" or a system's name."""

from collections.abc import Iterable
from typing import Annotated, Any, Protocol, TypeAlias, TypedDict, Unpack

import msgspec

from streamder.core.model.errors import InputError, listed
from streamder.core.model.speakers import Speaker
from streamder.core.model.ticks import SECOND, to_ticks
from streamder.core.model.turns import Turn

REFERENCE_SOURCE = "reference"

MAX_NAME, MAX_REASON = 256, 2000

Name: TypeAlias = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]
_Speaker: TypeAlias = (
    Annotated[str, msgspec.Meta(max_length=MAX_NAME)] | Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)] | None
)


class StepTimes(TypedDict, total=False):
    """What only adapters and runners need to say in an `advance`. All are times on the audio clock."""

    origin: float | None  # where the system's audio began, if not at 0
    settled: float | None  # the watermark, if it is held back behind `time`
    shown: float | None  # when the step's labels appeared, if a real clock measured that


def check_step_times(time: int, more: StepTimes) -> tuple[int, int, int | None]:
    """The ticks of `origin`, `settled` and `shown`, with the defaults for an `advance` to `time`."""
    if unknown := more.keys() - StepTimes.__optional_keys__:
        raise TypeError(f"advance takes no {listed(unknown)}")
    given: dict[str, Any] = dict(more)
    ticks = {name: to_ticks(seconds, name) for name, seconds in given.items() if seconds is not None}
    if ticks.get("settled", time) > time:
        raise InputError(f"settled {more['settled']} is past time {time / SECOND}")
    return ticks.get("origin", 0), ticks.get("settled", time), ticks.get("shown")


class Sink(Protocol):
    """A side, local or remote."""

    def add(self, speaker: Speaker, start: float, end: float) -> None: ...
    def start(self, speaker: Speaker, time: float) -> None: ...
    def stop(self, speaker: Speaker, time: float) -> None: ...
    def replace(self, start: float, end: float | None, turns: Iterable[Turn]) -> None: ...
    def advance(
        self, time: float, compute: float | None = None, audio: float | None = None, **more: Unpack[StepTimes]
    ) -> None: ...
    def close(self) -> None: ...
    def fail(self, reason: object = ...) -> None: ...


def check_system(name: str | None) -> None:
    if name == REFERENCE_SOURCE:
        raise InputError(f"a system cannot be called {name!r}: that name stands for the true turns")


class _InRun(msgspec.Struct, frozen=True, kw_only=True):
    run: Name | None = None


class SideEvent(_InRun, frozen=True, tag_field="type", forbid_unknown_fields=True, omit_defaults=True):
    recording: Name
    source: Name


class Add(SideEvent, frozen=True, tag="turn"):
    speaker: _Speaker
    start: float
    end: float

    def apply(self, side: Sink) -> None:
        side.add(self.speaker, self.start, self.end)


class Start(SideEvent, frozen=True, tag="start"):
    speaker: _Speaker
    time: float

    def apply(self, side: Sink) -> None:
        side.start(self.speaker, self.time)


class Stop(SideEvent, frozen=True, tag="stop"):
    speaker: _Speaker
    time: float

    def apply(self, side: Sink) -> None:
        side.stop(self.speaker, self.time)


class Replace(SideEvent, frozen=True, tag="replace"):
    start: float
    end: float | None
    turns: tuple[tuple[_Speaker, float, float], ...]

    def apply(self, side: Sink) -> None:
        side.replace(self.start, self.end, self.turns)


class Advance(SideEvent, frozen=True, tag="advance"):
    time: float
    compute: float | None = None
    audio: float | None = None
    origin: float | None = None
    settled: float | None = None
    shown: float | None = None

    def apply(self, side: Sink) -> None:
        if self.origin is self.settled is self.shown is None:
            return side.advance(self.time, self.compute, self.audio)
        side.advance(self.time, self.compute, self.audio, origin=self.origin, settled=self.settled, shown=self.shown)


class Close(SideEvent, frozen=True, tag="close"):
    def apply(self, side: Sink) -> None:
        side.close()


class Fail(SideEvent, frozen=True, tag="fail"):
    reason: Annotated[str, msgspec.Meta(max_length=MAX_REASON)] = ""

    def apply(self, side: Sink) -> None:
        side.fail(self.reason)


Event: TypeAlias = Add | Start | Stop | Replace | Advance | Close | Fail


def time_of(event: Event) -> float | None:
    """The audio time that an event is about, if it is about one."""
    return getattr(event, "start", getattr(event, "time", None))


def to_reason(reason: object) -> str:
    """Why a run failed, from a text or an exception."""
    text = f"{type(reason).__name__}: {reason}".removesuffix(": ") if isinstance(reason, BaseException) else str(reason)
    return text.encode(errors="backslashreplace").decode()[:MAX_REASON] or "no reason given"
