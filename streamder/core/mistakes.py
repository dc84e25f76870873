"""Where a hypothesis is wrong, and about whom."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from streamder.core import kernel, spans
from streamder.core.edges import Edges, Spans
from streamder.core.mapping import Mapping
from streamder.core.rules import Rules
from streamder.core.speakers import Speakers
from streamder.core.ticks import SECOND

Kind: TypeAlias = Literal["miss", "false_alarm", "confusion"]
_Verdict: TypeAlias = tuple[Kind, tuple[str, ...], tuple[str | None, ...], int]


class ErrorSpan(NamedTuple):
    """A stretch with one kind of error, and the speakers who talk in it without their mapped partner."""

    start: float
    end: float
    kind: Kind
    reference: tuple[str, ...]
    hypothesis: tuple[str | None, ...]
    weight: int  # how many speakers are wrong in this way

    @property
    def seconds(self) -> float:
        """What the stretch adds to the score."""
        return round((self.end - self.start) * self.weight, 6)


def error_spans(
    rules: Rules,
    turns: Edges,
    start: int,
    end: int,
    mapping: Mapping,
    reference: Speakers,
    hypothesis: Speakers,
) -> list[ErrorSpan]:
    found: list[ErrorSpan] = []
    latest: dict[_Verdict, int] = {}
    partner = dict(zip(mapping.columns, mapping.rows, strict=True))
    for first, last, rows, columns in _frames(rules, turns, max(start, rules.first), min(end, rules.last)):
        unheard = tuple(sorted([str(reference.labels[row]) for row in rows - set(map(partner.get, columns))]))
        unfounded = [hypothesis.labels[column] for column in columns if partner.get(column) not in rows]
        for verdict in _verdicts(unheard, tuple(sorted(unfounded, key=str))):
            index = latest.get(verdict)
            if index is not None and found[index].end == first / SECOND:
                found[index] = found[index]._replace(end=last / SECOND)
            else:
                latest[verdict] = len(found)
                found.append(ErrorSpan(first / SECOND, last / SECOND, *verdict))
    return found


def unscored_spans(rules: Rules, turns: Edges, start: int, end: int) -> list[tuple[float, float]]:
    """What collars, the UEM and `regions` leave out of [start, end)."""
    _, times, references = kernel.speech(rules, turns, start, end)
    scored = np.clip(_scored(rules, turns, times[:, :references], start, end), rules.first, rules.last)
    gaps = np.clip(spans.gaps(scored[:, scored[0] < scored[1]]), start, max(start, end))
    return [(first / SECOND, last / SECOND) for first, last in gaps.T.tolist() if first < last]


def _scored(rules: Rules, turns: Edges, speech: Spans, start: int, end: int) -> Spans:
    return spans.gaps(*rules.left_out(rules.scored, turns, speech, start, end))


def _verdicts(unheard: tuple[str, ...], unfounded: tuple[str | None, ...]) -> Iterator[_Verdict]:
    surplus = len(unfounded) - len(unheard)
    if surplus:
        yield "false_alarm" if surplus > 0 else "miss", unheard, unfounded, abs(surplus)
    if unheard and unfounded:
        yield "confusion", unheard, unfounded, min(len(unheard), len(unfounded))


def _frames(rules: Rules, turns: Edges, start: int, end: int) -> Iterator[tuple[int, int, set[int], set[int]]]:
    """Each scored stretch in which nobody starts or stops, with the codes of those who talk."""
    if start >= end:
        return
    codes, times, references = kernel.speech(rules, turns, start, end)
    scored = _scored(rules, turns, times[:, :references], start, end)
    owners = [(int(index >= references), code) for index, code in enumerate(codes.tolist())]
    owners += [(2, 0)] * scored.shape[1]
    edges = sorted(
        (time, is_start, owner)
        for (first, last), owner in zip(np.hstack((times, scored)).T.tolist(), owners, strict=True)
        if first < last
        for time, is_start in ((first, True), (last, False))
    )
    active: tuple[set[int], ...] = (set(), set(), set())  # reference, hypothesis, scored time
    for (time, is_start, (group, code)), (following, _, _) in pairwise(edges):
        (active[group].add if is_start else active[group].remove)(code)
        if time < following and active[2]:
            yield time, following, active[0], active[1]
