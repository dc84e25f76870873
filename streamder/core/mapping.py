"""The one-to-one mapping of speakers that maximises shared time."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamder.core.edges import Ints
from streamder.core.settings import FixedMapping
from streamder.core.speakers import Speakers

LOGGED_CHANGES = 50


class Mapping(NamedTuple):
    """Mapped pairs: hypothesis label to reference label, and as cells of a shared-time matrix."""

    labels: dict[str, str]
    rows: list[int]
    columns: list[int]

    def matched(self, gain: Any) -> float:
        matched: float = sum(map(gain.item, self.rows, self.columns))
        return matched

    def add(self, hypothesis: str, reference: str, row: int, column: int) -> None:
        self.labels[hypothesis] = reference
        self.rows.append(row)
        self.columns.append(column)


class MappingChange(msgspec.Struct, frozen=True):
    """At committed `time`, a hypothesis speaker was found mapped to `new` instead of `old`."""

    time: float
    speaker: str
    old: str
    new: str | None


class MappingLog(msgspec.Struct):
    """A speaker's first mapping is no change."""

    current: dict[str, str] = {}
    count: int = 0
    latest: tuple[MappingChange, ...] = ()

    def note(self, labels: dict[str, str], time: float) -> None:
        if labels != self.current:
            changes = [
                MappingChange(time, speaker, old, labels.get(speaker))
                for speaker, old in self.current.items()
                if labels.get(speaker) != old
            ]
            self.current, self.count = labels, self.count + len(changes)
            self.latest = (*self.latest, *changes)[-LOGGED_CHANGES:]


def best_mapping(gain: Any, reference: Speakers, hypothesis: Speakers) -> Mapping:
    """The Hungarian solution for a matrix of gains by speaker code. Pairs that gain nothing are left out.

    The solver sees only speakers with something to gain, sorted by label, so that
    ties break the same way in whatever order the turns arrived.
    """
    (reference_labels, row_codes), (hypothesis_labels, column_codes) = (
        reference.in_order(),
        hypothesis.in_order(),
    )
    gain = gain.take(row_codes, 0).take(column_codes, 1)
    rows, columns = np.add.reduce(gain, 1).nonzero()[0], np.add.reduce(gain, 0).nonzero()[0]
    chosen_rows, chosen_columns = _solver()(gain.take(rows, 0).take(columns, 1), True)
    mapping = Mapping({}, [], [])
    for row, column in zip(rows[chosen_rows].tolist(), columns[chosen_columns].tolist(), strict=True):
        if gain.item(row, column):
            mapping.add(
                hypothesis_labels[column], reference_labels[row], row_codes.item(row), column_codes.item(column)
            )
    return mapping


def fixed_mapping(fixed: FixedMapping, shared: Ints, reference: Speakers, hypothesis: Speakers) -> Mapping:
    """The user's pairs, less those that share no time."""
    mapping = Mapping({}, [], [])
    for label in hypothesis.in_order()[0]:
        partner = fixed.get(label) if isinstance(fixed, dict) else label
        if partner is not None and partner in reference.codes:
            row, column = reference.codes[partner], hypothesis.codes[label]
            if shared.item(row, column):
                mapping.add(label, partner, row, column)
    return mapping


@cache
def _solver() -> Callable[[Any, bool], tuple[Ints, Ints]]:
    from scipy.optimize import linear_sum_assignment  # takes 0.3 s, so not before it is needed

    return linear_sum_assignment
