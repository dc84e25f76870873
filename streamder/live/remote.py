"""A side whose calls become events."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from streamder.core.model.events import (
    Add,
    Advance,
    Close,
    Event,
    Fail,
    Replace,
    Start,
    StepTimes,
    Stop,
    check_step_times,
    to_reason,
)
from streamder.core.model.speakers import Speaker, to_label
from streamder.core.model.ticks import check_advance, to_open_span, to_span, to_ticks
from streamder.core.model.turns import Turn, check_turns


class RemoteSide:
    """The methods of an evaluator's side. Bad values are refused here, at once; the rest is for the server."""

    def __init__(self, send: Callable[[Event], None], recording: str, source: str, run: str | None = None) -> None:
        self._deliver, self._names = send, (recording, source)
        self.recording, self._run = recording, run
        self.first: Event | None = None  # that it sent

    def add(self, speaker: Speaker, start: float, end: float) -> None:
        to_span(start, end)
        self._send(Add(*self._names, to_label(speaker), float(start), float(end), run=self._run))

    def start(self, speaker: Speaker, time: float) -> None:
        self._send(Start(*self._names, to_label(speaker), _checked(time), run=self._run))

    def stop(self, speaker: Speaker, time: float) -> None:
        self._send(Stop(*self._names, to_label(speaker), _checked(time), run=self._run))

    def replace(self, start: float, end: float | None, turns: Iterable[Turn]) -> None:
        to_open_span(start, end)
        new = tuple([(label, first / 1e6, last / 1e6) for label, first, last in check_turns(turns)])
        self._send(Replace(*self._names, float(start), _plain(end), new, run=self._run))

    def advance(
        self, time: float, compute: float | None = None, audio: float | None = None, **more: Unpack[StepTimes]
    ) -> None:
        now, _ = check_advance(time, compute, audio)
        if more:
            check_step_times(now, more)
        times: dict[str, Any] = {
            name: _plain(seconds) for name, seconds in {"compute": compute, "audio": audio, **more}.items()
        }
        self._send(Advance(*self._names, float(time), run=self._run, **times))

    def close(self) -> None:
        self._send(Close(*self._names, run=self._run))

    def fail(self, reason: object = "") -> None:
        self._send(Fail(*self._names, to_reason(reason), run=self._run))

    def _send(self, event: Event) -> None:
        self.first = self.first or event
        self._deliver(event)


def _checked(time: float) -> float:
    to_ticks(time, "time")
    return float(time)


def _plain(seconds: Any) -> float | None:
    """JSON takes no numpy number."""
    return None if seconds is None else float(seconds)
