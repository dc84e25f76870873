"""Durations that add and subtract. Every score is derived from them."""

from typing import TypeAlias

import numpy as np

from streamder.core.edges import Ints
from streamder.core.rules import Layer, Rules


class Tally:
    """Ticks counted in one layer. `shared[r, h]` is how long those two speakers talk together."""

    __slots__ = ("false_alarm", "miss", "shared", "total")

    def __init__(self, shape: tuple[int, int]) -> None:
        self.total = self.miss = self.false_alarm = 0
        self.shared: Ints = np.zeros(shape, np.int64)

    def make_room(self, shape: tuple[int, int]) -> None:
        """Grow to hold this many reference and hypothesis speakers, with some to spare."""
        rows, columns = (
            0 if have >= need else need + need // 4 - have for have, need in zip(self.shared.shape, shape, strict=True)
        )
        if rows or columns:
            self.shared = np.pad(self.shared, ((0, rows), (0, columns)))


Tallies: TypeAlias = dict[Layer, Tally]


def new_tallies(rules: Rules, shape: tuple[int, int]) -> Tallies:
    return {layer: Tally(shape) for layer in rules.layers}
