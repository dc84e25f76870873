"""A stream as plain data for the front end, at a size that does not grow with its length."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil
from operator import itemgetter
from typing import Any

import numpy as np

from streamder.core.model.results import Score
from streamder.core.model.turns import Turn
from streamder.core.scoring.excerpts import Scored
from streamder.core.stream.evaluator import Evaluator

PARTS = ("miss", "false_alarm", "confusion")
CURVE_POINTS, SHORTEST_STRETCH, WORST = 120, 5.0, 8
EXACT_SECONDS, PIXELS, ERROR_BINS = 1800.0, 2000, 300


def stream_history(live: Evaluator) -> dict[str, Any]:
    now = live.snapshot()
    return history(live, now, now.committed, live.oldest, live.samples()) | {"speed": live.speed_samples()}


def stream_timeline(live: Evaluator, start: float, end: float) -> dict[str, Any]:
    start = max(start, live.oldest)
    end = max(start, end)
    sides = live.reference.turns(start, end), live.hypothesis.turns(start, end)
    return timeline(live, *sides, start, end, exact=end - start <= EXACT_SECONDS) | {"committed": live.committed}


def history(
    live: Scored, now: Score, committed: float, since: float = 0.0, samples: Sequence[tuple[float, ...]] = ()
) -> dict[str, Any]:
    """Curves over the whole stream; speakers and worst stretches over what is still kept, from `since` on."""
    count = min(CURVE_POINTS, ceil((committed - since) / SHORTEST_STRETCH))
    stretches = [(start, end, live.window(start, end)) for start, end in _cut(since, committed, count)]

    # Counted back from the present, as what came before the kept time is known only as a sum.
    curve, later = [], Score(0, 0, 0, 0)
    for _, end, score in reversed(stretches):
        so_far = [round(getattr(now, part) - getattr(later, part), 6) for part in ("total", *PARTS)]
        recent = live.window(max(end - 60, since), end)
        curve.append([end, *so_far, recent.total, *[getattr(recent, part) for part in PARTS]])
        later += score
    older = [[*sample, *np.subtract(sample, before)[1:].tolist()] for before, sample in pairwise([(0,) * 5, *samples])]
    speakers, shared = live.speakers(since)
    worst = sorted([stretch for stretch in stretches if stretch[2].error], key=lambda stretch: -stretch[2].error)
    return {
        "since": since,
        "curve": [point for point in older if point[0] <= since] + curve[::-1],
        "speed": [],
        "speakers": list(speakers.items()),
        "shared": [[speaker, list(row.items())] for speaker, row in shared.items()],
        "worst": [_stretch(live, *stretch) for stretch in worst[:WORST]],
    }


def timeline(
    live: Scored, reference: Iterable[Turn], hypothesis: Iterable[Turn], start: float, end: float, exact: bool
) -> dict[str, Any]:
    """Turns, errors and unscored time in a span. They are coarsened unless they must be `exact`."""
    blur = 0.0 if exact else (end - start) / PIXELS
    errors: list[list[Any]]
    if exact:
        errors = [[e.start, e.end, e.kind, e.reference, e.hypothesis] for e in live.errors(start, end)]
    else:
        bins = [(a, b, live.window(a, b)) for a, b in _cut(start, end, ERROR_BINS)]
        errors = [  # each bin filled as far as that error fills it
            [a, a + min(getattr(score, part), b - a), part, [], []]
            for a, b, score in bins
            for part in PARTS
            if getattr(score, part)
        ]
    return {
        "mapping": live.window(start, start).mapping,
        "reference": _lanes(reference, blur),
        "hypothesis": _lanes(hypothesis, blur),
        "errors": errors,
        "unscored": [span for span in live.unscored(start, end) if span[1] - span[0] >= blur],
    }


def _cut(start: float, end: float, count: int) -> Iterable[tuple[float, float]]:
    return pairwise(np.linspace(start, end, count + 1).round(6).tolist())


def _stretch(live: Scored, start: float, end: float, score: Score) -> dict[str, Any]:
    kind = max(PARTS, key=lambda part: getattr(score, part))
    blame: Counter[str | None] = Counter()
    for span in live.errors(start, end):
        if span.kind == kind:
            for speaker in span.hypothesis if kind == "false_alarm" else span.reference:
                blame[speaker] += round(1000 * span.seconds)
    return {"start": start, "end": end, "error": score.error, "kind": kind, "who": max(blame, key=blame.__getitem__)}


def _lanes(turns: Iterable[Turn], blur: float) -> list[tuple[Any, list[list[float]]]]:
    lanes: dict[Any, list[list[float]]] = {}
    for speaker, first, last in sorted(turns, key=itemgetter(1)):
        spans = lanes.setdefault(speaker, [])
        if spans and first <= spans[-1][1] + blur:
            spans[-1][1] = max(spans[-1][1], last)
        else:
            spans.append([first, last])
    return list(lanes.items())
