"""One side of a finished recording, checked and held in columns."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from streamder.core.edges import TIME_BITS, TIME_MASK, Edges, Ints, Spans
from streamder.core.errors import InputError, shown
from streamder.core.speakers import Speaker, Speakers, to_label
from streamder.core.ticks import MAX_SECONDS, SECOND, to_span

Turn: TypeAlias = tuple[Speaker, float, float]


class Turns:
    """Iterates as (speaker, start, end). `empty` and `cut` count the turns that were dropped or cut at 0."""

    def __init__(self, speakers: Speakers, codes: Ints, times: Spans) -> None:
        self.speakers = speakers
        self.empty = self.cut = 0
        if np.count_nonzero(times[0] < 0):
            self.cut = int(np.count_nonzero(times[0] < 0))
            times = np.maximum(times, 0)
        self.edges: Edges = times + (codes << TIME_BITS)
        lasting = times[0] < times[1]
        self.empty = len(lasting) - int(np.count_nonzero(lasting))
        if self.empty:
            self.edges = self.edges[:, lasting]

    @classmethod
    def from_tuples(cls, turns: Iterable[Turn]) -> Self:
        rows = _listed(turns)
        count = len(rows)
        try:
            names = [speaker for speaker, _, _ in rows]
            labels = {name: to_label(name) for name in set(names)}
            speakers = Speakers(labels.values())
            code_of = {name: speakers.codes[label] for name, label in labels.items()}
            # struct is the quickest way from Python numbers to an array, and takes no text for a number.
            codes = np.frombuffer(struct.pack(f"{count}q", *[code_of[name] for name in names]), np.int64)
            column = struct.Struct(f"{count}d").pack
            packed = column(*[row[1] for row in rows]) + column(*[row[2] for row in rows])
        except (TypeError, ValueError, LookupError, struct.error):
            _refuse(rows)
        seconds: Any = np.ndarray((2, count), np.float64, packed)
        if np.count_nonzero(np.abs(seconds) <= MAX_SECONDS) < 2 * count:
            _refuse(rows)
        times = np.rint(seconds * 1e6).astype(np.int64)
        if np.count_nonzero(times[1] < times[0]):
            _refuse(rows)
        return cls(speakers, codes, times)

    def __len__(self) -> int:
        return len(self.edges[0])

    def __iter__(self) -> Iterator[tuple[str | None, float, float]]:
        labels = self.speakers.labels
        starts, ends = ((self.edges & TIME_MASK) / SECOND).tolist()
        return zip([labels[code] for code in (self.edges[0] >> TIME_BITS).tolist()], starts, ends, strict=True)

    def __repr__(self) -> str:
        return f"<{len(self)} turns of {len(self.speakers.labels)} speakers>"

    def touching(self) -> int:
        """How many turns begin just as the same speaker's last one ends."""
        starts, ends = np.sort(self.edges)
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


def _listed(turns: Iterable[Turn]) -> list[Turn]:
    if not isinstance(turns, Iterable):
        raise InputError(f"turns must be a list of (speaker, start, end), not {shown(turns)}")
    return turns if isinstance(turns, list) else list(turns)


def _refuse(rows: list[Turn]) -> NoReturn:
    check_turns(rows)
    raise InputError(f"turns must be (speaker, start, end) tuples, not {shown(rows[0])}")
