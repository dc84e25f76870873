"""A side's calls as values, for the wire and the journal. `source` is "reference" or a system's name."""

from collections.abc import Iterable
from typing import Annotated, Protocol, TypeAlias

import msgspec

from streamder.core.model.errors import InputError
from streamder.core.model.speakers import Speaker
from streamder.core.model.turns import Turn

REFERENCE_SOURCE = "reference"

MAX_NAME = 256

Name: TypeAlias = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]
_Speaker: TypeAlias = (
    Annotated[str, msgspec.Meta(max_length=MAX_NAME)] | Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)] | None
)


class Sink(Protocol):
    """A side, local or remote."""

    def add(self, speaker: Speaker, start: float, end: float) -> None: ...
    def start(self, speaker: Speaker, time: float) -> None: ...
    def stop(self, speaker: Speaker, time: float) -> None: ...
    def replace(self, start: float, end: float | None, turns: Iterable[Turn]) -> None: ...
    def advance(self, time: float, compute: float | None = None, audio: float | None = None) -> None: ...
    def close(self) -> None: ...


def check_system(name: str | None) -> None:
    if name == REFERENCE_SOURCE:
        raise InputError(f"a system cannot be called {name!r}: that name stands for the true turns")


class SideEvent(msgspec.Struct, frozen=True, tag_field="type", forbid_unknown_fields=True, omit_defaults=True):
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

    def apply(self, side: Sink) -> None:
        side.advance(self.time, self.compute, self.audio)


class Close(SideEvent, frozen=True, tag="close"):
    def apply(self, side: Sink) -> None:
        side.close()


Event: TypeAlias = Add | Start | Stop | Replace | Advance | Close
