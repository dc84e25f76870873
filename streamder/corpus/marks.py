"""The time that a reference's own records leave out, as settings."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from streamder.core.model.packed import TIME_MASK, Spans, extent, joined, without
from streamder.core.model.settings import Settings
from streamder.core.model.ticks import MAX_SECONDS, SECOND
from streamder.core.model.turns import Turns
from streamder.core.scoring.rules import in_ticks
from streamder.formats.columns import LEXEME, NON_LEX, NOSCORE

REACH = 0.5  # md-eval leaves out so many seconds around a non-lexical sound, up to the nearest word or turn edge

Span: TypeAlias = tuple[float, float]
AnySettings = TypeVar("AnySettings", bound=Settings)


def with_marks(settings: AnySettings, reference: Turns) -> AnySettings:
    marks, changes = reference.marks, dict[str, Any]()
    ignored: list[Span] = (marks[NOSCORE].T / SECOND).tolist() if NOSCORE in marks else []
    if settings.convention == "md-eval" and len(reference):
        turns = reference.edges & TIME_MASK
        scope = extent(np.hstack([turns, *[np.maximum(marks[kind], 0) for kind in marks.keys() - {NOSCORE}]]))
        if settings.uem is None and scope != extent(turns):
            changes["uem"] = [(scope[0] / SECOND, scope[1] / SECOND)]
        transcript = _Transcript(turns, marks)
        ignored += transcript.open_ended(NOSCORE)
        starts = [start / SECOND for start, _ in in_ticks(settings.uem) or [scope]]
        if sounds := transcript.around_sounds(None if settings.collar else starts):
            changes["non_lexical"] = [*(settings.non_lexical or ()), *sounds]
    if ignored:
        changes["ignored"] = _in_seconds(joined(_in_ticks(chain(settings.ignored or (), ignored))))
    return settings.of(settings, **changes) if changes else settings


class _Edge(NamedTuple):
    """Sorts as md-eval meets edges, which decides what stops a zone. It has no fixed order for beginnings that tie."""

    time: float
    begins: bool
    middle: float  # of its record


class _Transcript:
    """The records as md-eval sees them. It adds onset and duration as floats, so that is done here too."""

    def __init__(self, turns: Spans, marks: Mapping[str, Spans]) -> None:
        self._records = {kind: list(_edges(spans)) for kind, spans in marks.items()}
        words = self._records.get(LEXEME, [])
        self._word_begins, self._word_ends = (sorted(word[edge] for word in words) for edge in (0, 1))
        self._stops = sorted(chain(*words, *_edges(turns)))

    def open_ended(self, kind: str) -> list[Span]:
        """md-eval ends a zone at a later word or turn edge. With none to come, it scores nothing more."""
        last = max([end for _, end in self._records.get(kind, [])], default=None)
        return [(last.time, MAX_SECONDS)] if last and last > self._stops[-1] else []

    def around_sounds(self, scoring_starts: list[float] | None) -> list[Span]:
        """`scoring_starts` are where the UEM's spans begin, or None under a collar."""
        sounds = sorted(self._records.get(NON_LEX, []))
        zones = [(self._reach(begin, -1), self._reach(end, 1)) for begin, end in sounds]
        # md-eval misses a zone's start if scored time starts at that very instant, and scores up to the sound.
        begins, ends = sorted(begin.time for begin, _ in sounds), sorted(end.time + 1e-8 for _, end in sounds)
        resumed = {last for _, last in zones if bisect(begins, last) == bisect(ends, last)}  # in no sound
        missed, leads = set() if scoring_starts is None else {*scoring_starts, *resumed}, dict[float, float]()
        for (first, _), (begin, _) in zip(zones, sounds, strict=True):
            if first in missed:
                leads.setdefault(first, begin.time)
        return _in_seconds(without(_in_ticks(zones + self.open_ended(NON_LEX)), _in_ticks(leads.items())))

    def _reach(self, edge: _Edge, direction: int) -> float:
        if bisect(self._word_begins, edge) > bisect(self._word_ends, edge):
            return edge.time
        index, furthest = bisect(self._stops, edge) - (direction < 0), edge.time + direction * REACH
        if not 0 <= index < len(self._stops):
            return furthest
        return (max if direction < 0 else min)(furthest, self._stops[index].time)


def _edges(spans: Spans) -> Iterator[tuple[_Edge, _Edge]]:
    for start, end in spans.T.tolist():
        if start < end:
            onset, duration = start / SECOND, (end - start) / SECOND
            middle = onset + duration / 2
            yield _Edge(onset, True, middle), _Edge(onset + duration, False, middle)


def _in_ticks(spans: Iterable[Span]) -> list[tuple[int, int]]:
    return [(round(start * SECOND), round(min(end, MAX_SECONDS) * SECOND)) for start, end in spans if start < end]


def _in_seconds(spans: Iterable[Sequence[int]]) -> list[Span]:
    return [(start / SECOND, end / SECOND) for start, end in spans]
