"""The one piece of code that counts: batch, live, window and amendment all come here.

It never builds a speakers-by-frames table, so its cost follows the number of turns,
whatever the number of speakers or the frame size. docs/architecture.md explains the method.
"""

import numpy as np

from streamder.core import spans
from streamder.core.edges import HYPOTHESIS, TIME_BITS, TIME_MASK, Edges, Ints, Spans
from streamder.core.rules import Rules
from streamder.core.tally import Tallies

# As arrays, because numpy converts a Python integer anew in every call.
_TIME_BITS, _TIME_MASK = np.array(TIME_BITS), np.array(TIME_MASK)
_HYPOTHESIS, _CODE_MASK = np.array(HYPOTHESIS), np.array((HYPOTHESIS >> TIME_BITS) - 1)


def count(tallies: Tallies, rules: Rules, turns: Edges, start: int, end: int, sign: int = 1) -> None:
    """Add what `turns` score over [start, end) to the tallies, or take it out again with `sign=-1`."""
    start, end = max(start, rules.first), min(end, rules.last)
    if start >= end:
        return
    codes, times, references = speech(rules, turns, start, end)
    earlier, later = _overlapping_pairs(times, references)
    # Reference turns come first, so the lower index of a pair is its reference turn.
    rows, columns = codes[np.minimum(earlier, later)], codes[np.maximum(earlier, later)]

    for layer, tally in tallies.items():
        # On a clock that stands still in unscored time, everything left is scored.
        left_out = rules.left_out(layer, turns, times[:, :references], start, end)
        scored = spans.elapsed(spans.gaps(*left_out), times) if left_out else times
        starts, ends = scored[0], scored[1]
        lengths = ends - starts

        # |R| − |H| rises where a reference turn starts or a hypothesis turn ends, and falls at the other
        # edges. From the k-th rise to the k-th fall one speaker is missed; the other way round, one is false.
        steps = np.concatenate((scored[:, :references], scored[::-1, references:]), axis=1)
        steps.sort()
        miss = int(np.add.reduce(np.maximum(steps[0], steps[1]) - steps[0]))
        total = int(np.add.reduce(lengths[:references]))
        tally.total += sign * total
        tally.miss += sign * miss
        tally.false_alarm += sign * (int(np.add.reduce(lengths[references:])) - total + miss)

        together = np.minimum(ends[earlier], ends[later]) - starts[later]
        accumulate = np.add.at if sign > 0 else np.subtract.at
        accumulate(tally.shared.ravel(), rows * tally.shared.shape[1] + columns, together)

        if layer in rules.by_speaker:
            accumulate(tally.reference_speech, codes[:references], lengths[:references])
            accumulate(tally.hypothesis_speech, codes[references:], lengths[references:])
        if rules.by_speaker and layer == rules.scored:
            voiced, heard = spans.length(scored[:, :references]), spans.length(scored[:, references:])
            tally.voiced += sign * voiced
            tally.misdetected += sign * (2 * spans.length(scored) - voiced - heard)


def speech(rules: Rules, turns: Edges, start: int, end: int) -> tuple[Ints, Spans, int]:
    """Speaker codes, times within [start, end), and how many come first that are the reference's.

    No speaker overlaps themselves in the result.
    """
    edges = spans.disjoint(rules.on_grid(turns))
    times = edges & _TIME_MASK
    np.minimum(np.maximum(times, start, out=times), end, out=times)
    return (edges[0] >> _TIME_BITS) & _CODE_MASK, times, int(edges[0].searchsorted(_HYPOTHESIS))


def _overlapping_pairs(times: Spans, references: int) -> tuple[Ints, Ints]:
    """Indices of each turn, and of each turn of the other side that starts during it."""
    # Starts are filed by side, and each turn searches the other side's. The extra tick
    # keeps two turns that start together from both finding each other.
    filed, searched = times[0].copy(), times.copy()
    filed[references:] += _HYPOTHESIS
    searched[:, :references] += HYPOTHESIS + 1
    order = filed.argsort()
    found = filed[order].searchsorted(searched.take(order, 1))  # in order, searches go much faster
    matches = found[1] - found[0]
    earlier = order.repeat(matches)
    later = np.arange(len(earlier)) + (found[1] - np.add.accumulate(matches)).repeat(matches)
    return earlier, order[later]
