"""Score speaker diarization while it runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamder.adapters.stopwatch import timed
from streamder.core.errors import (
    BufferFullError,
    ClosedError,
    ConflictError,
    InputError,
    LimitError,
    ServerError,
    StreamderError,
    TooLateError,
)
from streamder.core.evaluator import Evaluator
from streamder.core.mistakes import ErrorSpan
from streamder.core.results import Result, Score
from streamder.core.settings import Settings
from streamder.core.snapshot import Snapshot
from streamder.core.stream import Limits
from streamder.corpus.clock import ClockCheck, check_clock
from streamder.corpus.leaderboard import Standing, compare
from streamder.corpus.report import Report
from streamder.corpus.scoring import score, score_corpus
from streamder.formats.reading import read_turns
from streamder.formats.uem import read_uem

if TYPE_CHECKING:
    from streamder.live.client import Connection, connect
    from streamder.live.subscription import FeedSnapshot, subscribe
else:
    _NETWORKED = {
        "connect": "client",
        "Connection": "client",
        "subscribe": "subscription",
        "FeedSnapshot": "subscription",
    }

    def __getattr__(name: str) -> Any:
        """The client loads on first use, so that scoring alone does not pay for websockets."""
        if name not in _NETWORKED:
            raise AttributeError(f"module 'streamder' has no attribute {name!r}")
        return getattr(import_module(f"streamder.live.{_NETWORKED[name]}"), name)


__all__ = [
    "BufferFullError",
    "ClockCheck",
    "ClosedError",
    "ConflictError",
    "Connection",
    "ErrorSpan",
    "Evaluator",
    "FeedSnapshot",
    "InputError",
    "LimitError",
    "Limits",
    "Report",
    "Result",
    "Score",
    "ServerError",
    "Settings",
    "Snapshot",
    "Standing",
    "StreamderError",
    "TooLateError",
    "check_clock",
    "compare",
    "connect",
    "read_turns",
    "read_uem",
    "score",
    "score_corpus",
    "subscribe",
    "timed",
]
