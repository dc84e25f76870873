"""Durations that add and subtract. Every score is derived from them."""

from typing import TypeAlias

import numpy as np

from streamder.core.model.packed import Ints
from streamder.core.model.speakers import SpeakerPair
from streamder.core.model.ticks import SECOND
from streamder.core.scoring.rules import Layer, Rules

Seconds: TypeAlias = tuple[float, float, float, float]  # total, miss, false alarm and confusion
Shape: TypeAlias = tuple[int, int, int]  # recordings, and the most reference and hypothesis speakers in one


class Tally:
    """Ticks counted in one layer. `shared[k, r, h]` is how long those two speakers of recording `k` talk together.

    A stream is recording 0. `voicing` and each speaker's speech are counted only where diagnostics need them.
    """

    def __init__(self, shape: Shape) -> None:
        recordings, rows, columns = shape
        self.sums: Ints = np.zeros((3, recordings), np.int64)  # of the lesser of |R| and |H|, of |R|, and of |H|
        self.voicing: Ints = np.zeros((2, recordings), np.int64)  # any reference speech; speech on one side only
        self.shared: Ints = np.zeros(shape, np.int64)
        self.reference_speech: Ints = np.zeros((recordings, rows), np.int64)
        self.hypothesis_speech: Ints = np.zeros((recordings, columns), np.int64)

    def seconds(self, matched: float, recording: int) -> Seconds:
        """`matched` is the time that mapped speakers share."""
        paired, total, heard = self.sums[:, recording].tolist()
        return total / SECOND, (total - paired) / SECOND, (heard - paired) / SECOND, (paired - matched) / SECOND

    def copy(self) -> "Tally":
        copied = Tally.__new__(Tally)
        copied.sums, copied.voicing, copied.shared = self.sums.copy(), self.voicing.copy(), self.shared.copy()
        copied.reference_speech, copied.hypothesis_speech = self.reference_speech.copy(), self.hypothesis_speech.copy()
        return copied

    def make_room(self, shape: Shape) -> None:
        """Grow to hold this many speakers, with some to spare."""
        recordings, rows, columns = self.shared.shape
        if shape[1] > rows or shape[2] > columns:
            larger = Tally((recordings, max(rows, shape[1] * 5 // 4 + 8), max(columns, shape[2] * 5 // 4 + 8)))
            larger.shared[:, :rows, :columns] = self.shared
            larger.reference_speech[:, :rows] = self.reference_speech
            larger.hypothesis_speech[:, :columns] = self.hypothesis_speech
            self.shared = larger.shared
            self.reference_speech, self.hypothesis_speech = larger.reference_speech, larger.hypothesis_speech


Tallies: TypeAlias = dict[Layer, Tally]


def new_tallies(rules: Rules, shape: Shape) -> Tallies:
    return {layer: Tally(shape) for layer in rules.layers}


def shape_of(speakers: SpeakerPair) -> Shape:
    return 1, len(speakers[0].labels), len(speakers[1].labels)
