"""JSON Lines of protocol events, as `streamder run` and `streamder export` write them."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple, Self

import msgspec

from streamder.core.model.errors import InputError, StreamderError, shown
from streamder.core.model.events import REFERENCE_SOURCE, Event, Fail
from streamder.core.model.turns import Turn, Turns
from streamder.core.stream.evaluator import Evaluator
from streamder.core.stream.listener import RunTiming
from streamder.core.stream.state import Limits

_EVENT = re.compile(r'\s*\{.*"type"\s*:\s*"(open|turn|start|stop|replace|advance|close|fail)"')


class _Open(msgspec.Struct, tag_field="type", tag="open"):
    """Its settings are not read: a score uses, and states, its own."""

    recording: str
    tags: dict[str, str] | list[str] | None = None


class StoredRun(NamedTuple):
    """One system's run on one recording."""

    turns: Turns
    timing: RunTiming | None
    failure: str | None  # why it is not to be scored
    tags: dict[str, str]

    @classmethod
    def of(cls, live: Evaluator, tags: dict[str, str]) -> Self:
        side = live.hypothesis
        failure = side.failure or (None if side.closed else f"it stops at {side.watermark:g} s, with no close")
        return cls(Turns.from_tuples(side.turns()), live.timing(), failure, tags)


_decode = msgspec.json.Decoder(_Open | Event).decode


def holds_events(head: list[str]) -> bool:
    first = next((line for line in head if line.strip()), "")
    return '"recording"' in first and bool(_EVENT.match(first))


def read_runs(lines: Iterable[str]) -> dict[str, StoredRun]:
    """By recording. The reference's events are passed over."""
    streams: dict[str, tuple[tuple[str, str | None], Evaluator]] = {}
    tags: dict[str, dict[str, str]] = {}
    for number, message in _messages(lines):
        if isinstance(message, _Open):
            tags[message.recording] = message.tags if isinstance(message.tags, dict) else {}
        elif message.source != REFERENCE_SOURCE:
            if message.recording not in streams:
                streams[message.recording] = (message.source, message.run), _unlimited(reference=False)
            whose, live = streams[message.recording]
            try:
                if whose != (message.source, message.run):
                    raise InputError("a second system or run on one recording: export one at a time, with --system")
                message.apply(live.hypothesis)
            except StreamderError as error:
                raise InputError(f"line {number}: {error}") from None
    runs = {name: StoredRun.of(live, tags.get(name, {})) for name, (_, live) in streams.items()}
    return runs | {name: StoredRun.of(_unlimited(), tags[name]) for name in tags.keys() - runs.keys()}


def read_references(lines: Iterable[str]) -> dict[str, Turns]:
    """By recording. Several runs may each have brought the same one."""
    events: defaultdict[tuple[str, str | None], list[Event]] = defaultdict(list)
    for _, message in _messages(lines):
        if not isinstance(message, _Open) and message.source == REFERENCE_SOURCE:
            events[message.recording, message.run].append(message)
    references: dict[str, list[Turn]] = {}
    for (name, _), own in events.items():
        turns = sorted(final_turns(own, is_reference=True), key=itemgetter(1, 2, 0))
        if references.setdefault(name, turns) != turns:
            raise InputError(f"its runs have different references for {shown(name)}: export one of them")
    return {name: Turns.from_tuples(turns) for name, turns in references.items()}


def final_turns(events: Iterable[Event], is_reference: bool) -> list[Turn]:
    """What one side's events say in the end, however long ago they began."""
    live = _unlimited()
    side, other = (live.shared_reference, live.hypothesis) if is_reference else (live.hypothesis, live.reference)
    other.close()
    for event in events:
        if not isinstance(event, Fail):
            event.apply(side)
    side.close()
    return side.turns()


def _unlimited(reference: bool = True) -> Evaluator:
    return Evaluator(history=None, reference=reference, limits=Limits(pending=sys.maxsize))


def _messages(lines: Iterable[str]) -> Iterator[tuple[int, _Open | Event]]:
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield number, _decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            # A run that was killed may leave half a line, and is then known by its missing close.
            if line.endswith("\n") or isinstance(error, msgspec.ValidationError):
                raise InputError(f"line {number}: not a protocol event: {error}") from None
