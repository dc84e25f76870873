"""Turns as users give them, checked; and notices about those that were mended."""

import struct
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from copy import copy
from operator import itemgetter
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from streamder.core.model.errors import InputError, counted, shown
from streamder.core.model.packed import TIME_BITS, TIME_MASK, Edges, Ints, Spans, ordered
from streamder.core.model.speakers import Speaker, Speakers, to_label
from streamder.core.model.ticks import MAX_SECONDS, SECOND, to_span

Turn: TypeAlias = tuple[Speaker, float, float]

MANY_TOUCHING = 10


class Turns:
    """Iterates as (speaker, start, end). `empty` and `cut` count the turns that were dropped or cut at 0."""

    # What a reader has to add.
    notices: tuple[str, ...] = ()
    marks: Mapping[str, Spans] = {}  # spans that are no turns, by their kind
    guessed: Container[str] = ()  # of "unit" and "speaker", those that the user has not stated

    def __init__(self, speakers: Speakers, codes: Ints, times: Spans, bounds: tuple[int, int] | None = None) -> None:
        """`bounds` are the least and the greatest time, if they are known already."""
        self.speakers = speakers
        self.cut = 0
        first, last = bounds or _range(times)
        self.end: int = max(last, 0)  # no turn ends later
        if first < 0:
            self.cut = int(np.count_nonzero(times[0] < 0))
            times = np.maximum(times, 0)
        self.edges: Edges = times + (codes << TIME_BITS)
        lasting = times[0] < times[1]
        self._count = int(np.count_nonzero(lasting))
        self.empty = len(lasting) - self._count
        if self.empty:
            self.edges = self.edges[:, lasting]

    @classmethod
    def from_tuples(cls, turns: Iterable[Turn]) -> Self:
        rows = _listed(turns)
        try:
            names, starts, ends = zip(*rows, strict=True) if rows else ((), (), ())
        except (TypeError, ValueError):
            _refuse(rows)
        return cls.from_columns(names, starts, ends)

    @classmethod
    def from_columns(cls, names: Sequence[Speaker], starts: Sequence[float], ends: Sequence[float]) -> Self:
        count = len(names)
        try:
            distinct = set(names)
            speakers = Speakers(map(to_label, distinct))
            code_of: dict[Any, int] = speakers.codes
            if code_of.keys() != distinct:  # some are numbers
                code_of = {name: code_of[to_label(name)] for name in distinct}
            # itemgetter, struct and `_range` are quicker than the plain calls, by a tenth of a corpus score together.
            codes = itemgetter(*names)(code_of) if count > 1 else [0] * count  # it gives no tuple for one
            column = struct.Struct(f"{count}d").pack  # unlike numpy, it takes no text for a number
            seconds: Any = np.ndarray((2, count), np.float64, column(*starts) + column(*ends))
            first, last = _range(seconds)
            if first >= -MAX_SECONDS and last <= MAX_SECONDS:
                times = np.rint(seconds * 1e6).astype(np.int64)
                coded = np.frombuffer(struct.Struct(f"{count}q").pack(*codes), np.int64)
                turns = cls(speakers, coded, times, (round(first * 1e6), round(last * 1e6)))
                if not (turns.empty and (times[1] < times[0]).any()):
                    return turns
        except (TypeError, ValueError, struct.error):
            pass
        _refuse(list(zip(names, starts, ends, strict=True)))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[tuple[str | None, float, float]]:
        labels = self.speakers.labels
        starts, ends = ((self.edges & TIME_MASK) / SECOND).tolist()
        return zip([labels[code] for code in (self.edges[0] >> TIME_BITS).tolist()], starts, ends, strict=True)

    def __repr__(self) -> str:
        return f"<{len(self)} turns of {len(self.speakers.labels)} speakers>"

    def renamed(self, names: Mapping[str, str]) -> Self:
        turns = copy(self)
        turns.speakers, codes = self.speakers.renamed(names)
        turns.edges = (self.edges & TIME_MASK) + (codes[self.edges[0] >> TIME_BITS] << TIME_BITS)
        return turns

    def speech(self) -> int:
        """The turns' lengths summed, in ticks."""
        return int(np.sum(self.edges[1] - self.edges[0], dtype=np.float64))

    def touching(self) -> int:
        """How many turns begin just as the same speaker's last one ends."""
        starts, ends = ordered(self.edges)
        return int(np.count_nonzero(starts[1:] == ends[:-1]))


def check_turns(turns: Iterable[Turn]) -> list[tuple[str | None, int, int]]:
    """Each turn's label and ticks, or a refusal that names the first bad one."""
    checked = []
    for number, turn in enumerate(_listed(turns), 1):
        try:
            speaker, start, end = turn
            checked.append((to_label(speaker), *to_span(start, end)))
        except InputError as error:
            raise InputError(f"turn {number}: {error}") from None
        except (TypeError, ValueError):
            raise InputError(f"turn {number} must be (speaker, start, end), not {shown(turn)}") from None
    return checked


def _range(values: Any) -> tuple[Any, Any]:
    """The least and the greatest, or NaN if there is one."""
    return (values.item(values.argmin()), values.item(values.argmax())) if values.size else (0, 0)


def _listed(turns: Iterable[Turn]) -> list[Turn]:
    if isinstance(turns, list):
        return turns
    if not isinstance(turns, Iterable):
        raise InputError(f"turns must be a list of (speaker, start, end), not {shown(turns)}")
    return list(turns)


def _refuse(rows: list[Turn]) -> NoReturn:
    check_turns(rows)
    raise InputError(f"turns must be (speaker, start, end) tuples, not {shown(rows[0])}")


def turn_notices(side: str, turns: int, empty: int, cut: int, touching: int = 0) -> tuple[str, ...]:
    """`touching` counts reference turns under a collar that begin where the same speaker's last one ends."""
    notices = []
    if empty:
        notices.append(f"{side}: {counted(empty, 'empty turn')} dropped")
    if cut:
        notices.append(f"{side}: {counted(cut, 'turn')} starting before 0 cut at 0")
    if touching >= MANY_TOUCHING and 2 * touching >= turns:
        notices.append(
            f"{side}: {touching} of {turns} turns touch the speaker's previous one, and each gets its own "
            "collars; join fragments into whole turns"
        )
    return tuple(notices)
