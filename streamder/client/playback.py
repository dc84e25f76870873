"""Finished turns, played as a live system would have sent them."""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, TypeAlias

import msgspec

from streamder.client.producer import BATCH_EVENTS, Producer, new_run_id
from streamder.core.model.errors import InputError
from streamder.core.model.events import REFERENCE_SOURCE, Add, Advance, Close, Replace, SideEvent, time_of
from streamder.core.model.ticks import SECOND
from streamder.core.model.turns import Turn, check_turns
from streamder.live.protocol import Open, Request

STEP = 0.5

Step: TypeAlias = tuple[float, list[Request]]  # the audio time at which to send them


def steps(
    recording: str,
    source: str,
    turns: Iterable[Turn],
    duration: float = 0.0,
    rtf: float | None = None,
    lag: float | None = None,
    run: str | None = None,
) -> Iterator[Step]:
    """One side, half a second at a time, to its last turn's end or to `duration`.

    The reference sends each turn whole as it begins, and a system only the fragments that lie in the step.
    `rtf` makes each step report that share of its length as compute time, and `lag` that much more audio fed.
    """
    waiting = sorted(check_turns(turns), key=itemgetter(1), reverse=True)
    last = max([round(duration * SECOND), *[end for _, _, end in waiting]])
    step, sounding = round(STEP * SECOND), []
    for begin in range(0, last, step):
        now = min(begin + step, last)
        while waiting and waiting[-1][1] < now:
            sounding.append(waiting.pop())
        if source == REFERENCE_SOURCE:
            sent, sounding = sounding, []
        else:
            sent = [(speaker, max(start, begin), min(end, now)) for speaker, start, end in sounding]
            sounding = [turn for turn in sounding if turn[2] > now]
        messages: list[Request] = [
            Add(recording, source, speaker, a / SECOND, b / SECOND, run=run) for speaker, a, b in sent
        ]
        compute = None if rtf is None else rtf * (now - begin) / SECOND
        audio = None if lag is None else now / SECOND + lag
        yield now / SECOND, [*messages, Advance(recording, source, now / SECOND, compute, audio, run=run)]
    yield last / SECOND, [Close(recording, source, run=run)]


def recorded(messages: Iterable[Request], system: str | None) -> Iterator[Step]:
    """Stored events in their own order, each at the latest time that a system has reached.

    Every run gets a new id, so that playing a file again does not add to the runs that it made before. Where the
    events name no run, the first system counts as having brought the reference.
    """
    now, original = 0.0, None
    new_ids: defaultdict[object, str] = defaultdict(new_run_id)
    for message in messages:
        source = message.source if isinstance(message, SideEvent) else message.system
        changes: dict[str, Any] = {}
        if source not in (None, REFERENCE_SOURCE):
            original = original or source
            if system and source != original:
                raise InputError("these events are of several systems, which cannot all take one name")
            changes["source" if isinstance(message, SideEvent) else "system"] = system or source
            if isinstance(message, SideEvent) and not isinstance(message, Replace):
                now = max(now, time_of(message) or 0.0)
        if message.run or isinstance(message, SideEvent):
            changes["run"] = new_ids[message.run or (None if source in (REFERENCE_SOURCE, original) else (source,))]
        yield now, [msgspec.structs.replace(message, **changes)]


def play(producer: Producer, sides: Iterable[Iterable[Step]], speed: float) -> Iterator[float]:
    """Send all sides at once, at `speed` times real time. Yields the audio time as it goes."""
    began = time.monotonic()
    for now, messages in heapq.merge(*sides, key=itemgetter(0)):
        if (early := began + now / speed - time.monotonic()) > 0:
            time.sleep(early)
        for message in messages:
            producer.send(message)
            if isinstance(message, Open):
                producer.flush()  # no turn may be scored under settings that were refused
        producer.flush(leaving=2 * BATCH_EVENTS)
        yield now
