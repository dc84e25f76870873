"""Turns that wait for time to commit."""

from sortedcontainers import SortedList

from streamder.core.edges import TaggedTurn


class Buffer:
    """One side's pending turns, in order of their starts."""

    def __init__(self) -> None:
        self.turns: SortedList[TaggedTurn] = SortedList()
        self.size = 0
        self._longest = 0  # bounds how far back a search must look

    def add(self, turn: TaggedTurn) -> None:
        self.turns.add(turn)
        self.size += 1
        if turn[1] - turn[0] > self._longest:
            self._longest = turn[1] - turn[0]

    def remove(self, turn: TaggedTurn) -> None:
        self.turns.remove(turn)
        self.size -= 1

    def pop_before(self, time: int) -> list[TaggedTurn]:
        """Take out the turns that start before `time`."""
        if not self.size:
            return []
        if self.turns[-1][0] < time:  # the usual case, and far cheaper than popping each
            turns = list(self.turns)
            self.turns.clear()
            self.size = self._longest = 0
            return turns
        count = self.turns.bisect_left((time, 0, 0))
        self.size -= count
        return [self.turns.pop(0) for _ in range(count)]

    def overlapping(self, start: int, end: int) -> list[TaggedTurn]:
        return [turn for turn in self.turns.irange((start - self._longest, 0, 0), (end, 0, 0)) if turn[1] > start]
