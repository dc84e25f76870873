"""Score speaker diarization while it runs.

Each name loads on first use, so that scoring does not pay for websockets, and the command can prepare for numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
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
    from streamder.live.client import Connection, connect
    from streamder.live.subscription import FeedSnapshot, subscribe
else:
    _HOMES = {
        "adapters.stopwatch": "timed",
        "core.errors": (
            "BufferFullError ClosedError ConflictError InputError LimitError ServerError StreamderError TooLateError"
        ),
        "core.evaluator": "Evaluator",
        "core.mistakes": "ErrorSpan",
        "core.results": "Result Score",
        "core.settings": "Settings",
        "core.snapshot": "Snapshot",
        "core.stream": "Limits",
        "corpus.clock": "ClockCheck check_clock",
        "corpus.leaderboard": "Standing compare",
        "corpus.report": "Report",
        "corpus.scoring": "score score_corpus",
        "formats.reading": "read_turns",
        "formats.uem": "read_uem",
        "live.client": "Connection connect",
        "live.subscription": "FeedSnapshot subscribe",
    }

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(f"streamder.{module}"), name))
        raise AttributeError(f"module 'streamder' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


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
