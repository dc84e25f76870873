"""Who takes over from whom, for a stream that has no reference to be scored against."""

from collections.abc import Iterable, Sequence

import msgspec

from streamder.core.model.packed import CODES, TIME_BITS, TaggedTurn


class TurnTaking(msgspec.Struct):
    """Counted as time commits, so later corrections do not alter it. Someone unknown is passed over."""

    until: int = 0
    speakers: set[str] = set()
    latest: str | None = None  # who last began to talk
    changes: int = 0

    def count(self, turns: Iterable[TaggedTurn], labels: Sequence[str | None], until: int) -> None:
        """`turns` are those that touch the new time, or end just as it begins."""
        talks_until: dict[str, int] = {}
        named = [
            (start, label, end)
            for start, end, tag in turns
            if (label := labels[tag >> TIME_BITS & CODES - 1]) is not None
        ]
        for start, label, end in sorted(named):
            if self.until <= start < until and start > talks_until.get(label, -1):
                self.changes += self.latest not in (None, label)
                self.speakers.add(label)
                self.latest = label
            talks_until[label] = max(end, talks_until.get(label, -1))
        self.until = until
