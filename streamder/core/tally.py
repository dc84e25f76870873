"""Durations that add and subtract. Every score is derived from them."""

from typing import TypeAlias

import numpy as np

from streamder.core.edges import Ints
from streamder.core.mapping import Mapping
from streamder.core.rules import Layer, Rules
from streamder.core.ticks import SECOND

Seconds: TypeAlias = tuple[float, float, float, float]  # total, miss, false alarm and confusion


class Tally:
    """Ticks counted in one layer. `shared[r, h]` is how long those two speakers talk together.

    `voiced`, `misdetected` and each speaker's speech are counted only where diagnostics need them.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        self.total = self.miss = self.false_alarm = self.voiced = self.misdetected = 0
        self.shared: Ints = np.zeros(shape, np.int64)
        self.reference_speech: Ints = np.zeros(shape[0], np.int64)
        self.hypothesis_speech: Ints = np.zeros(shape[1], np.int64)

    def seconds(self, mapping: Mapping) -> Seconds:
        confusion = self.total - self.miss - mapping.matched(self.shared)
        return self.total / SECOND, self.miss / SECOND, self.false_alarm / SECOND, confusion / SECOND

    def make_room(self, shape: tuple[int, int]) -> None:
        """Grow to hold this many reference and hypothesis speakers, with some to spare."""
        rows, columns = self.shared.shape
        if shape[0] > rows or shape[1] > columns:
            larger = Tally((max(rows, shape[0] * 5 // 4 + 4), max(columns, shape[1] * 5 // 4 + 4)))
            larger.shared[:rows, :columns] = self.shared
            larger.reference_speech[:rows], larger.hypothesis_speech[:columns] = (
                self.reference_speech,
                self.hypothesis_speech,
            )
            self.shared, self.reference_speech, self.hypothesis_speech = (
                larger.shared,
                larger.reference_speech,
                larger.hypothesis_speech,
            )


Tallies: TypeAlias = dict[Layer, Tally]


def new_tallies(rules: Rules, shape: tuple[int, int]) -> Tallies:
    return {layer: Tally(shape) for layer in dict.fromkeys(rules.layers)}
