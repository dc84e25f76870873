"""The one piece of code that counts: batch, live, window and amendment all come here.

It never builds a speakers-by-frames table: its cost follows the turns, and the pairs of them that
overlap, whatever the frame size. docs/architecture.md explains the method.
"""

import numpy as np

from streamder.core.edges import Edges, Ints
from streamder.core.rules import Rules
from streamder.core.sweep import Sweep
from streamder.core.tally import Tallies

_ONE_RECORDING = np.array([0])

# glibc hands freed memory back until it has seen a larger block freed. Faulting it in again would slow a pass by half.
np.empty(4 << 20, np.uint8)


def count(
    tallies: Tallies, rules: Rules, turns: Edges, start: int, end: int, sign: int = 1, begins: Ints = _ONE_RECORDING
) -> None:
    """Add what `turns` score over [start, end) to the tallies, or take it out again with `sign=-1`.

    Recordings laid end to end are tallied apart. Each one `begins` at a time, and has a span of the UEM.
    """
    sweep = Sweep(rules, turns, start, end)
    times, talking = sweep.times, sweep.talking
    if not len(times):
        return
    widths = np.zeros(len(times), np.int64)
    np.subtract(times[1:], times[:-1], widths[:-1])
    if sign < 0:
        widths = -widths
    first_frames = times.searchsorted(begins)
    earlier, later, meet, part = sweep.overlaps()
    codes, references, width = sweep.codes, sweep.references, np.array(tallies[rules.scored].shared.shape[2])
    places = codes * width  # a cell of `shared` is its row's place plus its column's
    places[references:] = codes[references:] % width
    cells = places[earlier] + places[later]

    for layer, tally in tallies.items():
        weights = widths * sweep.scored(layer)
        tally.sums += np.add.reduceat(talking * weights, first_frames, 1)
        clock = np.add.accumulate(weights) - weights  # stands still in unscored time
        np.add.at(tally.shared.ravel(), cells, clock[part] - clock[meet])

        if layer in rules.by_speaker:
            lengths = clock[sweep.ranks[1]] - clock[sweep.ranks[0]]
            np.add.at(tally.reference_speech.ravel(), codes[:references], lengths[:references])
            np.add.at(tally.hypothesis_speech.ravel(), codes[references:], lengths[references:])
            if layer == rules.scored:
                spoken, heard = talking[:2] > 0
                tally.voicing += np.add.reduceat(np.array((spoken, spoken != heard)) * weights, first_frames, 1)
