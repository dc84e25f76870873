"""Finished recordings, laid end to end so that one pass of the kernel counts many."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streamder.core import kernel
from streamder.core.edges import HYPOTHESIS, TIME_BITS
from streamder.core.halving import halves
from streamder.core.rules import Rules, uem_ticks
from streamder.core.settings import Settings
from streamder.core.spans import extent
from streamder.core.tally import Shape, Tallies, new_tallies
from streamder.core.ticks import FOREVER
from streamder.core.turns import Turns

# A larger group would save little more of numpy's cost per call, and would outgrow the processor's cache.
MOST_TURNS = 6000
MOST_CELLS = 30_000  # of shared time; this also keeps speaker codes below CODES


class Finished(NamedTuple):
    reference: Turns
    hypothesis: Turns
    settings: Settings  # with its own UEM


class Group:
    """Each recording gets an equal slot of time, and of speaker codes on each side."""

    def __init__(self, settings: Settings) -> None:
        self.rules = Rules(settings)
        self.recordings: list[Finished] = []
        self._uems: list[list[tuple[int, int]]] = []
        self._turns = self._slot = 0
        self._shape: Shape = (0, 1, 1)

    def take(self, recording: Finished) -> bool:
        """Add the recording if there is room, as there always is for the first."""
        reference, hypothesis, settings = recording
        rules, (count, rows, columns) = self.rules, self._shape
        end = rules.ceil(max(reference.end, hypothesis.end))
        if rules.follows_reference:
            uem = [extent(reference.edges) if len(reference) else (end, end + 1)]
        else:
            uem = uem_ticks(settings) or [(0, end + 1)]
        # Room for a collar and the grid, so that nothing reaches from one slot into the UEM of another.
        slot = max(self._slot, rules.ceil(max(end, *[last for _, last in uem]) + rules.collar) + 2 * rules.frame)
        count, turns = count + 1, self._turns + len(reference) + len(hypothesis)
        rows, columns = max(rows, len(reference.speakers.labels)), max(columns, len(hypothesis.speakers.labels))
        if count > 1 and (turns > MOST_TURNS or count * rows * columns > MOST_CELLS or count * slot > FOREVER):
            return False
        self.recordings.append(recording)
        self._uems.append(uem)
        self._turns, self._slot, self._shape = turns, slot, (count, rows, columns)
        return True

    def count(self) -> Tallies:
        slot, (count, rows, columns) = self._slot, self._shape
        turns, uem = [], []
        for index, (reference, hypothesis, _) in enumerate(self.recordings):
            begin = index * slot
            turns.append(reference.edges + (begin + (index * rows << TIME_BITS)))
            turns.append(hypothesis.edges + (begin + (index * columns << TIME_BITS) + HYPOTHESIS))
            uem += [(begin + first, begin + last) for first, last in self._uems[index]]
        self.rules.confine(uem)
        tallies = new_tallies(self.rules, self._shape)
        begins = np.arange(0, count * slot, slot)
        # Only a recording that is alone in its group can be long enough to be halved.
        for start, end, part in halves(self.rules, np.concatenate(turns, 1), 0, FOREVER, 2 * MOST_TURNS):
            kernel.count(tallies, self.rules, part, start, end, begins=begins)
        return tallies


def grouped(recordings: Iterable[Finished], settings: Settings) -> Iterator[Group]:
    group = Group(settings)
    for recording in recordings:
        while not group.take(recording):
            yield group
            group = Group(settings)
    if group.recordings:
        yield group
