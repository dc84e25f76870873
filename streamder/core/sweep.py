"""A block of turns as frames: stretches in which nobody starts or stops."""

import numpy as np
from numpy.typing import NDArray

from streamder.core import spans
from streamder.core.edges import CODES, COLLAR, HYPOTHESIS, REFERENCE, TIME_BITS, TIME_MASK, Edges, Ints
from streamder.core.rules import Layer, Rules

# As arrays, because numpy converts a Python integer anew in every call.
_TIME_BITS, _TIME_MASK, _CODE_MASK = map(np.array, (TIME_BITS, TIME_MASK, CODES - 1))
_ZERO, _ONE = np.array(0), np.array(1)
_IN_REGIONS = {"nonoverlap": np.less_equal, "single": np.equal, "overlap": np.greater}  # |R| against 1
_LATER_TAGS = np.array([COLLAR, REFERENCE, HYPOTHESIS])

# What each kind of edge adds to each level. The kinds are the starts of
# UEM spans, collars, reference turns and hypothesis turns, and then their ends.
_STEPS = np.array(
    [
        [0, 0, 1, 0, 0, 0, -1, 0],  # |R|
        [0, 0, 0, 1, 0, 0, 0, -1],  # |H|
        [2, -1, 0, 0, -2, 1, 0, 0],  # above 0 inside the UEM, and above 1 if also clear of collars
        [0, 0, 1, 0, 0, 0, 0, 0],  # reference turns begun
        [0, 0, 0, 1, 0, 0, 0, 0],  # hypothesis turns begun
    ]
)


class Sweep:
    """Frame `i` begins at `times[i]`, and `talking[:, i]` holds its |R|, its |H| and the lesser of the two.

    Turn `j` is by speaker `codes[j]`, and runs from frame `ranks[0, j]` up to `ranks[1, j]`. Turns are cut to
    [start, end), nobody overlaps themselves, and the first `references` of them are the reference's.
    """

    def __init__(self, rules: Rules, turns: Edges, start: int, end: int) -> None:
        edges = spans.disjoint(rules.marked(turns, start, end))
        times = edges & _TIME_MASK
        np.minimum(np.maximum(times, start, out=times), end, out=times)
        lasting = (times[0] < times[1]).nonzero()[0]
        tags, times = edges[0][lasting], times.take(lasting, 1).ravel()
        uem, marks, hypothesis = tags.searchsorted(_LATER_TAGS).tolist()
        self.references: int = hypothesis - marks
        self.codes: Ints = (tags[marks:] >> _TIME_BITS) & _CODE_MASK

        order = times.argsort()
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        self.ranks: Ints = ranks.reshape(2, -1)[:, marks:]
        self.times: Ints = times[order]

        sizes = [uem, marks - uem, self.references, len(tags) - hypothesis]
        levels = _STEPS.repeat(sizes * 2, 1).take(order, 1)
        self._levels = np.add.accumulate(levels, 1, out=levels)
        self._marks, self._order, third = marks, order, levels[2]
        self._in_uem = third > _ZERO
        self._clear = third > _ONE if rules.collar else self._in_uem
        np.minimum(levels[0], levels[1], out=third)
        self.talking: Ints = levels[:3]

    def scored(self, layer: Layer) -> NDArray[np.bool_]:
        """Which frames the layer scores."""
        scored: NDArray[np.bool_] = self._clear if layer.collar else self._in_uem
        if layer.regions != "all":
            scored = scored & _IN_REGIONS[layer.regions](self.talking[0], _ONE)
        return scored

    def overlaps(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each two turns of different sides that meet: the earlier, the later, and where they meet and part."""
        references, ranks = self.references, self.ranks
        # With starts listed by side and then by time, those of the other side that fall during a turn are one run.
        starts, ends = ranks[0].copy(), ranks[1]
        starts[:references].sort()
        starts[references:].sort()
        of_hypothesis = self._levels[4].take(ranks[:, :references]) + references
        runs = np.concatenate((of_hypothesis, self._levels[3].take(ranks[:, references:])), 1)
        after = runs[1]
        lengths = after - runs[0]
        earlier = np.arange(len(lengths)).repeat(lengths)
        meet = starts[np.arange(len(earlier)) + (after - np.add.accumulate(lengths))[earlier]]
        later = self._order[meet] - self._marks
        return earlier, later, meet, np.minimum(ends[earlier], ends[later])
