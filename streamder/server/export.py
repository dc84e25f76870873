"""A stored stream, out of the journal again."""

import sys
from collections.abc import Iterator

import msgspec

from streamder.core.model.errors import InputError, listed, shown
from streamder.core.model.events import REFERENCE_SOURCE, Event
from streamder.core.model.settings import StreamSettings
from streamder.core.model.turns import Turn
from streamder.core.stream.evaluator import Evaluator
from streamder.core.stream.state import Limits
from streamder.live.protocol import Message, Open, decode_message
from streamder.server.journal import Journal


def events(journal: Journal, recording: str, system: str | None) -> Iterator[Message]:
    """The settings, then what was applied of the reference and of one system, or of all."""
    stored = journal.recording(recording)
    if stored is None:
        raise InputError(f"there is no recording {shown(recording)}, only {listed(journal.recordings()) or 'none'}")
    if system is not None and not any(event.source == system for event in _applied(journal, recording)):
        sources = {event.source for event in _applied(journal, recording)}
        raise InputError(
            f"recording {shown(recording)} has no source {shown(system)}, only {listed(sources) or 'none'}"
        )
    yield Open(recording, **msgspec.json.decode(stored[0], type=StreamSettings).to_dict())
    yield from (
        event
        for event in _applied(journal, recording)
        if system in (None, event.source) or event.source == REFERENCE_SOURCE
    )


def turns(journal: Journal, recording: str, source: str) -> list[Turn]:
    """What one source says in the end, however long ago it began."""
    live = Evaluator(history=None, limits=Limits(pending=sys.maxsize))
    side, other = (live.reference, live.hypothesis)[:: 1 if source == REFERENCE_SOURCE else -1]
    other.close()
    for event in events(journal, recording, source):
        if not isinstance(event, Open) and event.source == source:
            event.apply(side)
    side.close()
    return side.turns()


def _applied(journal: Journal, recording: str) -> Iterator[Event]:
    for entry in journal.entries(recording):
        if entry.applied and not isinstance(message := decode_message(entry.message), Open):
            yield message
