"""Score speaker diarization while it runs."""

from streamder.core.errors import (
    BufferFullError,
    ClosedError,
    ConflictError,
    InputError,
    LimitError,
    StreamderError,
    TooLateError,
)
from streamder.core.evaluator import Evaluator
from streamder.core.mistakes import ErrorSpan
from streamder.core.results import Result, Score
from streamder.core.settings import Settings
from streamder.core.snapshot import Snapshot
from streamder.core.stream import Limits
from streamder.corpus.leaderboard import Standing, compare
from streamder.corpus.report import Report
from streamder.corpus.scoring import score, score_corpus
from streamder.formats.reading import read_turns
from streamder.formats.uem import read_uem

__all__ = [
    "BufferFullError",
    "ClosedError",
    "ConflictError",
    "ErrorSpan",
    "Evaluator",
    "InputError",
    "LimitError",
    "Limits",
    "Report",
    "Result",
    "Score",
    "Settings",
    "Snapshot",
    "Standing",
    "StreamderError",
    "TooLateError",
    "compare",
    "read_turns",
    "read_uem",
    "score",
    "score_corpus",
]
