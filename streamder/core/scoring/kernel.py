"""The one piece of code that counts: batch, live, window and amendment all come here.

Its cost follows the turns, and the pairs of them that overlap, whatever the frame size.
docs/architecture.md works an example through it.
"""

import numpy as np
from numpy.typing import NDArray

from streamder.core.model.packed import (
    CODES,
    COLLAR,
    HYPOTHESIS,
    REFERENCE,
    TIME_BITS,
    TIME_MASK,
    Edges,
    Ints,
    disjoint,
)
from streamder.core.scoring.rules import Layer, Rules
from streamder.core.scoring.tally import Tallies

_ONE_RECORDING = np.array([0])
_IN_REGIONS = {"nonoverlap": np.less_equal, "single": np.equal, "overlap": np.greater}  # |R| against 1
_LATER_TAGS = np.array([COLLAR, REFERENCE, HYPOTHESIS])

# What each kind of edge adds to each running sum. The columns are the starts of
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
    """Turns as frames: stretches in which nobody starts or stops.

    Frame `i` begins at `times[i]`. Turn `j` is by speaker `codes[j]`, and runs from frame `ranks[0, j]` up to
    `ranks[1, j]`. Turns are cut to [start, end), and the first `references` of them are the reference's.
    """

    def __init__(self, rules: Rules, turns: Edges, start: int, end: int) -> None:
        # Sorted by tag: UEM spans, collars, reference turns, hypothesis turns. Nobody overlaps themselves.
        edges = disjoint(rules.marked(turns, start, end))
        times = edges & TIME_MASK
        np.minimum(np.maximum(times, start, out=times), end, out=times)
        lasting = (times[0] < times[1]).nonzero()[0]
        tags, times = edges[0][lasting], times.take(lasting, 1).ravel()  # all the starts, then all the ends
        first_collar, first_turn, first_hypothesis = tags.searchsorted(_LATER_TAGS).tolist()
        self.references: int = first_hypothesis - first_turn
        self.codes: Ints = (tags[first_turn:] >> TIME_BITS) & (CODES - 1)

        # Edges at one time may sort in any order: the frames between them have no width, so they weigh nothing.
        order = times.argsort()
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        self.ranks: Ints = ranks.reshape(2, -1)[:, first_turn:]
        self.times: Ints = times[order]
        self._order, self._first_turn = order, first_turn

        of_each_kind = [first_collar, first_turn - first_collar, self.references, len(tags) - first_hypothesis]
        table = np.empty((1 + len(_STEPS), len(order)), np.int64)  # one row more, above the running sums
        self._sums = sums = np.add.accumulate(_STEPS.repeat(of_each_kind * 2, 1).take(order, 1), 1, out=table[1:])
        self.talking: Ints = table[:3]  # the lesser of |R| and |H|, |R|, and |H|
        np.minimum(sums[0], sums[1], out=self.talking[0])
        self._in_uem = sums[2] > 0
        self._clear = sums[2] > 1 if rules.scored.collar else self._in_uem

    def scored(self, layer: Layer) -> NDArray[np.bool_]:
        """Which frames the layer scores."""
        scored: NDArray[np.bool_] = self._clear if layer.collar else self._in_uem
        if layer.regions != "all":
            scored = scored & _IN_REGIONS[layer.regions](self.talking[1], 1)
        return scored

    def overlaps(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each two turns of different sides that meet: the earlier, the later, and the frames where they meet and part.

        Of two turns that start together, one still sorts first, so a pair is listed once.
        """
        references, ranks = self.references, self.ranks
        references_begun, hypotheses_begun = self._sums[3], self._sums[4]
        starts, ends = ranks[0].copy(), ranks[1]
        starts[:references].sort()
        starts[references:].sort()
        # In that list, the other side's starts during a turn are one run: from those begun by its start, to those
        # begun by its end. The hypothesis's part of the list follows the reference's.
        in_hypothesis = hypotheses_begun.take(ranks[:, :references]) + references
        runs = np.concatenate((in_hypothesis, references_begun.take(ranks[:, references:])), 1)
        run_ends = runs[1]
        lengths = run_ends - runs[0]
        earlier = np.arange(len(lengths)).repeat(lengths)
        # Number the pairs, and shift each turn's numbers so that they end where its run does.
        shifts = run_ends - np.add.accumulate(lengths)
        meet = starts[np.arange(len(earlier)) + shifts[earlier]]
        later = self._order[meet] - self._first_turn  # the turn whose start begins that frame
        return earlier, later, meet, np.minimum(ends[earlier], ends[later])


def count(
    tallies: Tallies, rules: Rules, turns: Edges, start: int, end: int, sign: int = 1, begins: Ints = _ONE_RECORDING
) -> None:
    """Add what `turns` score over [start, end) to the tallies, or take it out again with `sign=-1`.

    Recordings laid end to end are tallied apart. Each one `begins` at a time, and has a span of the UEM.
    """
    sweep = Sweep(rules, turns, start, end)
    times, talking, codes, references = sweep.times, sweep.talking, sweep.codes, sweep.references
    if not len(times):
        return
    widths = np.zeros(len(times), np.int64)  # the last edge begins no frame
    np.subtract(times[1:], times[:-1], widths[:-1])
    if sign < 0:
        widths = -widths
    first_frames = times.searchsorted(begins)

    # In the flattened `shared`, a pair's cell is where its row begins plus its column. Codes run on from one
    # recording to the next, as the rows do. The columns start again, hence the remainder.
    earlier, later, meet, part = sweep.overlaps()
    columns = tallies[rules.scored].shared.shape[2]
    places = codes * columns
    places[references:] = codes[references:] % columns
    cells = places[earlier] + places[later]

    for layer, tally in tallies.items():
        weights = widths * sweep.scored(layer)
        tally.sums += np.add.reduceat(talking * weights, first_frames, 1)
        scored_before = np.add.accumulate(weights) - weights
        np.add.at(tally.shared.ravel(), cells, scored_before[part] - scored_before[meet])

        if layer in rules.by_speaker:
            lengths = scored_before[sweep.ranks[1]] - scored_before[sweep.ranks[0]]
            np.add.at(tally.reference_speech.ravel(), codes[:references], lengths[:references])
            np.add.at(tally.hypothesis_speech.ravel(), codes[references:], lengths[references:])
            if layer == rules.scored:
                spoken, heard = talking[1:] > 0
                tally.voicing += np.add.reduceat(np.array((spoken, spoken != heard)) * weights, first_frames, 1)
