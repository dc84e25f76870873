"""Turns that are already complete, to a side."""

from operator import itemgetter
from os import PathLike
from typing import Any

from streamder.core.model.errors import InputError, listed, shown
from streamder.core.model.events import Sink
from streamder.core.model.ticks import SECOND
from streamder.formats.columns import NOSCORE
from streamder.formats.objects import AnyTurns, as_turns, holds_turns
from streamder.formats.reading import read_turns
from streamder.formats.recordings import Corpus


def send_turns(side: Sink, turns: AnyTurns, *, recording: str | None = None, close: bool = True) -> None:
    """Send a whole list, table or file of turns to a local or remote side, in time order, and close the side.

    Of a file with several recordings, `recording` is sent. On a connection, that defaults to the connection's own.
    """
    is_read = isinstance(turns, Corpus) or not (isinstance(turns, str | PathLike) or holds_turns(turns))
    given: Any = turns if is_read else read_turns(turns)
    if isinstance(given, Corpus) and (recording or len(given) > 1):
        name = recording or str(getattr(side, "recording", ""))
        if name not in given:
            raise InputError(f"these are the turns of {listed(given)}: choose one with recording=")
        given = given[name]
    if NOSCORE in (found := as_turns(given)).marks:
        spans = (found.marks[NOSCORE].T / SECOND).tolist()
        raise InputError(
            f"these turns mark {shown(spans)} as not to be scored, which a side cannot be told: open the stream with "
            "those spans as ignored=, and send list(read_turns(file)[recording])"
        )
    ordered = sorted(found, key=itemgetter(1))
    for turn in ordered:
        side.add(*turn)
    if close and not ordered:
        side.advance(0.0)  # a bare `close` would mean the recording's latest reference, and not an empty one
    if close:
        side.close()
