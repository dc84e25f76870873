"""AssemblyAI's v3 streaming, with speaker labels."""

from itertools import chain
from typing import Any

from msgspec import Struct
from sortedcontainers import SortedSet

from streamder.adapters.messages import opened, read, reason_in
from streamder.adapters.words import Words
from streamder.core.model.events import Sink
from streamder.core.model.turns import Turn


class _Word(Struct):
    start: float
    end: float
    speaker: str | None = None


class _Turn(Struct):
    turn_order: int
    words: list[_Word] = []
    speaker_label: str | None = None
    end_of_turn: bool = True

    def turns(self) -> list[Turn]:
        return [(word.speaker or self.speaker_label, word.start / 1000, word.end / 1000) for word in self.words]


class _Revision(Struct):
    revisions: list[_Turn] = []


class _Silence(Struct):
    end_ms: float


class AssemblyAI(Words):
    """Call it with each message of AssemblyAI's v3 streaming, with speaker labels on."""

    unknown = ("UNKNOWN", "PENDING")

    def __init__(self, side: Sink, *, offset: float = 0.0, gap: float | None = None) -> None:
        super().__init__(side, offset=offset, gap=gap)
        self._revisions: dict[int, _Turn] = {}  # each turn's latest, as its final may come later, or come again
        self._finished: dict[int, list[Turn]] = {}  # all of the call, as any turn may be revised
        self._by_end: SortedSet[tuple[float, int]] = SortedSet()  # a turn's order, under each end that it has had
        self._longest = 0.0

    def __call__(self, message: Any) -> None:
        kind, message = opened(message)
        if kind == "Turn":
            self._hear(read(message, _Turn))
        elif kind == "SpeakerRevision":
            revisions = {turn.turn_order: turn for turn in read(message, _Revision).revisions}
            self._change({order: self._revised(turn) for order, turn in revisions.items() if order in self._finished})
            self._revisions |= revisions
        elif kind == "Silence" and not any(self._partial.values()):  # or the final words would come late
            self.final([], read(message, _Silence).end_ms / 1000)
        elif kind == "Termination":
            self.close()
        elif kind == "Error":
            self.fail(reason_in(message))

    def _hear(self, turn: _Turn) -> None:
        words = turn.turns()
        if revision := self._revisions.get(turn.turn_order):
            labels = {start: label for label, start, _ in revision.turns()}
            words = [(labels.get(start, revision.speaker_label or label), start, end) for label, start, end in words]
        if turn.turn_order in self._finished:
            if turn.end_of_turn:
                self._change({turn.turn_order: words})
        elif turn.end_of_turn:
            self.final(words)
            self._keep(turn.turn_order, words)
        else:
            self.partial(words)

    def _revised(self, turn: _Turn) -> list[Turn]:
        return turn.turns() or [(turn.speaker_label, start, end) for _, start, end in self._finished[turn.turn_order]]

    def _change(self, turns: dict[int, list[Turn]]) -> None:
        changed = {order: words for order, words in turns.items() if words != self._finished[order]}
        if touched := [word for order, words in changed.items() for word in words + self._finished[order]]:
            start, end = min(word[1] for word in touched), max(word[2] for word in touched)
            near = set(changed)
            for first, last in self._bearing_on(start, end):
                near.update(order for _, order in self._by_end.irange((first, 0), (last + self._longest, 0)))
            self._revise(start, end, chain(*[changed.get(order, self._finished[order]) for order in sorted(near)]))
            for order, words in changed.items():
                self._keep(order, words)

    def _keep(self, order: int, words: list[Turn]) -> None:
        self._finished[order] = words
        if words:
            start, end = min(word[1] for word in words), max(word[2] for word in words)
            self._by_end.add((end, order))
            self._longest = max(self._longest, end - start)
