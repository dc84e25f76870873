"""Turns that are already complete, to a side."""

from operator import itemgetter
from os import PathLike
from typing import Any

from streamder.core.model.errors import InputError, listed
from streamder.core.model.events import Sink
from streamder.formats.columns import Corpus
from streamder.formats.objects import AnyTurns, as_turns
from streamder.formats.reading import read_turns


def send_turns(side: Sink, turns: AnyTurns, *, recording: str | None = None, close: bool = True) -> None:
    """Send a whole list, table or file of turns to a local or remote side, in time order, and close the side.

    Of a file with several recordings, `recording` is sent. On a connection, that defaults to the connection's own.
    """
    given: Any = read_turns(turns) if isinstance(turns, str | PathLike) else turns
    if isinstance(given, Corpus) and (recording or len(given) > 1):
        name = recording or str(getattr(side, "recording", ""))
        if name not in given:
            raise InputError(f"these are the turns of {listed(given)}: choose one with recording=")
        given = given[name]
    ordered = sorted(as_turns(given), key=itemgetter(1))
    for turn in ordered:
        side.add(*turn)
    if close and not ordered:
        side.advance(0.0)  # a bare `close` would mean the recording's latest reference, and not an empty one
    if close:
        side.close()
