"""Turns that wait for time to commit."""

from sortedcontainers import SortedList

from streamder.core.model.packed import TaggedTurn
from streamder.core.model.ticks import FOREVER, SECOND


class Buffer:
    """One side's pending turns. Most leave at the next commit, so only those that stay are sorted.

    That takes a third off the cost of adding turns.
    """

    long = 60 * SECOND  # a search looks this far back, and through the few turns that are longer

    def __init__(self) -> None:
        self.size = 0
        self._arrived: list[TaggedTurn] = []
        self._sorted: SortedList[TaggedTurn] = SortedList()
        self._long_turns: list[TaggedTurn] = []

    @property
    def turns(self) -> "SortedList[TaggedTurn]":
        """In order of their starts."""
        if self._arrived:
            self._sort_in(self._arrived)
            self._arrived = []
        return self._sorted

    def listed(self) -> list[TaggedTurn]:
        """In no order."""
        return [*self._sorted, *self._arrived]

    def clear(self) -> None:
        self.pop_before(FOREVER)

    def add(self, turn: TaggedTurn) -> None:
        self._arrived.append(turn)
        self.size += 1

    def remove(self, turn: TaggedTurn) -> None:
        self.turns.remove(turn)
        self.size -= 1
        if turn[1] - turn[0] > self.long:
            self._long_turns.remove(turn)

    def pop_before(self, time: int) -> list[TaggedTurn]:
        """Take out the turns that start before `time`."""
        due, self._arrived = self._arrived, []
        if due and max(due)[0] >= time:
            self._sort_in([turn for turn in due if turn[0] >= time])
            due = [turn for turn in due if turn[0] < time]
        if self.size > len(due):
            due += [self._sorted.pop(0) for _ in range(self._sorted.bisect_left((time, 0, 0)))]
        self.size -= len(due)
        if self._long_turns:
            self._long_turns = [turn for turn in self._long_turns if turn[0] >= time]
        return due

    def overlapping(self, start: int, end: int) -> list[TaggedTurn]:
        near = self.turns.irange((start - self.long, 0, 0), (end, 0, 0))
        return [
            turn
            for turn in (*[turn for turn in self._long_turns if turn[0] < start - self.long], *near)
            if turn[1] > start
        ]

    def _sort_in(self, turns: list[TaggedTurn]) -> None:
        self._sorted.update(turns)
        self._long_turns += [turn for turn in turns if turn[1] - turn[0] > self.long]
