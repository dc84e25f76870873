"""A recording that is in memory, and what the server keeps beside it."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field

from streamder.core.model.events import REFERENCE_SOURCE, Advance, Close, Fail, Replace, Stop
from streamder.live.protocol import Message, Open, encode
from streamder.live.recording import Recording
from streamder.live.runs import Run
from streamder.server.metrics import Systems, Usage

LARGE_MESSAGE = 10_000  # bytes, times the systems that it goes to
LONG_REFERENCE = 2000  # events
LONG_AGO = 600.0  # seconds of audio


class _Pace:
    """Wall time over audio time, between the first and the latest snapshot that found a stream further on."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None
        self._latest = (0.0, 0.0)

    def at(self, wall: float, committed: float) -> float | None:
        if committed > self._latest[1]:
            self._latest = wall, committed
            self._first = self._first or self._latest
        if self._first is None or self._first == self._latest:
            return None
        return (self._latest[0] - self._first[0]) / (self._latest[1] - self._first[1])


@dataclass(slots=True)
class Resident:
    recording: Recording
    heard: float = field(default_factory=time.monotonic)
    unsaved: int = 0  # bytes of events since its checkpoint
    saved: int = 0  # bytes of that checkpoint
    footprint: int = 0
    unweighed: int = 0  # bytes of events, times its systems, since the footprint was worked out
    busy: asyncio.Event | None = None  # while another thread has it; set when that is over
    paces: defaultdict[str, _Pace] = field(default_factory=lambda: defaultdict(_Pace))  # by run
    usage: defaultdict[str, Usage] = field(default_factory=lambda: defaultdict(Usage))

    def encoded(self, run: Run, systems: Systems | None) -> bytes:
        """A run's snapshot. What has changed since the last is added to the metrics of its system."""
        if run.evaluator is None:
            return encode(self.recording.snapshot(run))
        snapshot = self.recording.snapshot(run, self.paces[run.id].at(self.heard, run.evaluator.committed))
        self.usage[run.id].update(run.evaluator, snapshot, systems.of(run.system) if systems else None)
        return encode(snapshot)

    def settle(self) -> None:
        """Do the counting that the next snapshots would."""
        for run in self.recording.streams.values():
            run.score()

    def is_slow(self, message: Message, size: int) -> bool:
        """Whether applying it could hold up the other streams."""
        recording = self.recording
        if isinstance(message, Open):
            return False
        if isinstance(message, Replace):
            reached = [run.evaluator.committed for run in recording.streams.values() if run.evaluator]
            return size * max(len(reached), 1) > LARGE_MESSAGE or message.start < max(reached, default=0) - LONG_AGO
        if recording.references.events < LONG_REFERENCE:
            return False
        run = recording.streams.get(message.source)  # a new one is given the whole reference
        is_new = message.source != REFERENCE_SOURCE and (run is None or message.run not in (None, run.id))
        return is_new or isinstance(message, Close)

    def footprint_after(self, message: Message) -> int | None:
        """None for a message that adds nothing, and so is never refused for want of memory."""
        if isinstance(message, Open | Advance | Stop | Close | Fail):
            return None
        turns = message.turns if isinstance(message, Replace) else [(message.speaker,)]
        is_reference, speakers = message.source == REFERENCE_SOURCE, len({turn[0] for turn in turns})
        more = len(turns), (speakers, 0) if is_reference else (0, speakers)
        runs = [(run.system, run.evaluator) for run in self.recording.streams.values() if run.evaluator]
        sizes = [
            live.footprint(*more) if is_reference or name == message.source else live.footprint() for name, live in runs
        ]
        joining = not is_reference and message.source not in self.recording.streams
        return sum(sizes) + (max([live.footprint(*more) for _, live in runs], default=0) if joining else 0)
