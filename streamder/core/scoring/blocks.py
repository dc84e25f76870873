"""Turns in small blocks of time, so that a span can be counted without looking at the rest."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable

import numpy as np

from streamder.core.model.packed import HYPOTHESIS, TIME_MASK, TURN_BYTES, Edges, TaggedTurn, pack, repack, unpack
from streamder.core.scoring.rules import Rules

_SIDE_AND_TIME = HYPOTHESIS | TIME_MASK


class Blocks:
    """Block `i` runs from `starts[i]` to the next block's start; the last has no end.

    A block holds every turn that bears on its time, whole, so it can be counted alone. A turn
    may thus be in several, which is harmless when they are joined: a repeated turn counts once.
    """

    most_turns = 96

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.starts = [0]
        self.packed = [b""]

    def touching(self, start: int, end: int) -> range:
        return range(bisect_right(self.starts, start, 1) - 1, bisect_left(self.starts, end))

    def between(self, start: int, end: int) -> bytes:
        """All the turns that bear on [start, end), among others."""
        if start >= self.starts[-1]:
            return self.packed[-1]
        touched = self.touching(start, end)
        return b"".join(self.packed[touched.start : touched.stop])

    def overlapping(self, side: int, start: int, end: int) -> set[TaggedTurn]:
        turns = unpack(self.between(start, end))
        firsts, lasts = turns[0], turns[1]
        # The side bit outweighs any time, so a turn of the other side fails one of the two tests.
        found = ((firsts & _SIDE_AND_TIME < side + end) & (lasts & _SIDE_AND_TIME > side + start)).nonzero()[0]
        return {
            (first & TIME_MASK, last & TIME_MASK, first & ~TIME_MASK)
            for first, last in zip(firsts[found].tolist(), lasts[found].tolist(), strict=True)
        }

    def insert(self, turns: Iterable[TaggedTurn], reach: int) -> Iterable[int]:
        """File turns that bear on `reach` ticks beyond each edge. Returns the blocks that they went into."""
        added: dict[int, list[TaggedTurn]] = {}
        for turn in turns:
            for index in self.touching(turn[0] - reach, turn[1] + reach):
                added.setdefault(index, []).append(turn)
        for index, own in added.items():
            self.packed[index] += pack(own)
        return added

    def remove(self, turns: Collection[TaggedTurn], reach: int) -> None:
        gone = set(_records(pack(turns)))
        for index in self.touching(min(turns)[0] - reach, max([turn[1] for turn in turns]) + reach):
            self.packed[index] = b"".join([turn for turn in _records(self.packed[index]) if turn not in gone])

    def is_large(self, index: int) -> bool:
        return len(self.packed[index]) > self.most_turns * TURN_BYTES

    def split(self, index: int, committed: int) -> None:
        """Halve a block until its parts are small, so that counting one again stays cheap."""
        if not self.is_large(index):
            return
        end = self.starts[index + 1] if index + 1 < len(self.starts) else committed + 1
        distinct = b"".join(dict.fromkeys(_records(self.packed[index])))
        parts = split_in_time(self._rules, unpack(distinct), self.starts[index], end, self.most_turns)
        self.starts[index : index + 1] = [start for start, _, _ in parts]
        self.packed[index : index + 1] = [repack(turns) for _, _, turns in parts]

    def forget(self, count: int) -> None:
        del self.starts[:count], self.packed[:count]


def _records(packed: bytes) -> list[bytes]:
    records: list[bytes] = np.frombuffer(packed, f"V{TURN_BYTES}").tolist()
    return records


def split_in_time(rules: Rules, turns: Edges, start: int, end: int, most: int) -> list[tuple[int, int, Edges]]:
    """[start, end) in parts that each have about `most` turns or fewer, with all the turns that bear on them."""
    size = turns.shape[1]
    if size > most:
        middle = rules.floor(int(np.partition(turns[0] & TIME_MASK, size // 2)[size // 2]))
        before, after = cut_at(rules, turns, middle)
        # Where most turns run across the middle, halving would only copy them.
        if start < middle < end and before.shape[1] + after.shape[1] < size * 1.5:
            return split_in_time(rules, before, start, middle, most) + split_in_time(rules, after, middle, end, most)
    return [(start, end, turns)]


def cut_at(rules: Rules, turns: Edges, time: int) -> tuple[Edges, Edges]:
    """The turns that bear on what is before a time on the grid, and those that bear on what is after it."""
    starts, ends = turns & TIME_MASK
    reach = rules.collar * (turns[0] < HYPOTHESIS)
    return turns.compress(starts - reach < time, axis=1), turns.compress(ends + reach > time, axis=1)
