"""What a person reading the labels would have seen, and when. docs/latency.md defines the measures."""

from collections.abc import Callable, Iterable
from typing import ClassVar, NamedTuple, Self, TypeAlias

import msgspec
import numpy as np

from streamder.core.model.packed import HYPOTHESIS, TIME_BITS, Ints, TaggedTurn, unpack
from streamder.core.model.percentiles import Histogram
from streamder.core.model.results import Delayed
from streamder.core.model.speakers import Speakers
from streamder.core.model.ticks import FOREVER, SECOND, to_duration
from streamder.core.scoring import kernel
from streamder.core.scoring.batch import SharedPass
from streamder.core.scoring.blocks import split_in_time
from streamder.core.scoring.excerpts import Excerpt
from streamder.core.scoring.mapping import mappings
from streamder.core.scoring.tally import Tally, shape_of

NEVER = 2 * FOREVER
ANYONE = -1

# Part of a hypothesis turn: start, end, tag, when it was shown, and when it was withdrawn. An open one ends FOREVER.
Piece: TypeAlias = tuple[int, int, int, int, int]
# What one event does: it shows a turn, or it withdraws a span, of one speaker's open turn or of ANYONE's turns.
Change: TypeAlias = tuple[bool, int, int, int]


class Chunk(msgspec.Struct, array_like=True):
    """Pieces, packed, and the span in which any of them can be on show."""

    start: int
    end: int
    packed: bytes

    @classmethod
    def of(cls, pieces: list[Piece]) -> Self:
        table = np.array(pieces, "<i8")
        return cls(int(table[:, 0].min()), int(np.minimum(table[:, 1], table[:, 4]).max(initial=0)), table.tobytes())


class Pieces(msgspec.Struct):
    """Everything that has been on show. Recent pieces are quick to cut; older ones take little room."""

    most_recent: ClassVar[int] = 128

    recent: list[Piece] = []
    chunks: list[Chunk] = []
    packed_until: int = 0  # no piece in a chunk is still on show after this

    def apply(self, changes: list[Change], now: int) -> None:
        for shows, start, end, tag in changes:
            if shows:
                self.recent.append((start, end, tag, now, NEVER))
            else:
                self._withdraw(start, end, tag, now)
            if len(self.recent) > self.most_recent:
                self._pack()

    def table(self) -> Ints:
        """A column for each piece."""
        packed = b"".join([*[chunk.packed for chunk in self.chunks], np.array(self.recent, "<i8").tobytes()])
        return _unpacked(packed).T

    def forget(self, time: int) -> None:
        self.chunks = [chunk for chunk in self.chunks if chunk.end > time]

    def _withdraw(self, start: int, end: int, tag: int, now: int) -> None:
        self.recent = _cut(self.recent, start, end, tag, now)
        if tag == ANYONE and start < self.packed_until:
            for chunk in self.chunks:
                if chunk.start < end and start < chunk.end:
                    pieces = _cut(_unpacked(chunk.packed).tolist(), start, end, tag, now)
                    chunk.packed = np.array(pieces, "<i8").tobytes()

    def _pack(self) -> None:
        """The older half, but for open turns."""
        older = self.recent[: len(self.recent) // 2]
        if closed := [piece for piece in older if not _is_open(piece)]:
            self.chunks.append(Chunk.of(closed))
            self.packed_until = max([self.packed_until, *[piece[1] for piece in closed if piece[4] == NEVER]])
        self.recent = self.recent[len(older) :] + [piece for piece in older if _is_open(piece)]


class Listener(msgspec.Struct):
    """The listener's clock. It keeps no pieces until the first step, which shows all that the hypothesis then has."""

    shown: int | None = None  # when the last step was
    frontier: int = 0  # how far the earlier steps reached
    reached: int = 0  # the same, with the step that is under way
    earliest: int = FOREVER  # the first instant past the frontier that this step speaks of
    sampled: bool = False  # whether the last step gave a sample
    latency: float | None = None
    latencies: Histogram = msgspec.field(default_factory=Histogram)
    changes: list[Change] = []  # of the step that is under way
    pieces: Pieces = msgspec.field(default_factory=Pieces)

    def add(self, start: int, end: int, tag: int) -> None:
        """A turn, which is open if it ends FOREVER."""
        edge = start if end == FOREVER else end
        if edge > self.frontier or (end == FOREVER and start == self.frontier):
            if start < self.earliest:
                self.earliest = max(start, self.frontier)
            if edge > self.reached:
                self.reached = edge
        if self.shown is not None:
            self.changes.append((True, start, end, tag))

    def stop(self, time: int, tag: int) -> None:
        self.reached = max(self.reached, time)
        self.withdraw(time, FOREVER, tag)

    def withdraw(self, start: int, end: int, tag: int = ANYONE) -> None:
        if self.shown is not None:
            self.changes.append((False, start, end, tag))

    def step(self, audio: int, compute: int, measured: int | None, turns: Callable[[], Iterable[TaggedTurn]]) -> None:
        before = self.shown
        if before is None:
            before, self.changes = -FOREVER, [(True, *turn) for turn in turns()]
        self._show(min(max(audio, before) + compute, FOREVER) if measured is None else max(measured, before))

    def close(self) -> None:
        """What came after the last step is shown with it, and that step still gives one sample at most."""
        if self.shown is not None:
            self.earliest = FOREVER if self.sampled else self.earliest
            self._show(self.shown)

    def forget(self, time: int) -> None:
        self.pieces.forget(time)
        self.changes = [change for change in self.changes if change[2] > time]

    def _show(self, now: int) -> None:
        self.sampled = self.earliest < FOREVER
        if self.sampled:
            self.latency = max(now - self.earliest, 0) / SECOND
            self.latencies.add(self.latency)
        self.pieces.apply(self.changes, now)
        self.shown, self.frontier, self.earliest, self.changes = now, self.reached, FOREVER, []


class RunTiming(NamedTuple):
    """All that the listener's measures need of a run, without its reference."""

    rtf: float | None
    latencies: Histogram
    pieces: Ints
    speakers: Speakers
    end: int

    def at_delay(self, delay: float, reference: Excerpt, speakers: Speakers) -> Delayed:
        """`reference` has the span to score, and the reference's turns alone."""
        rules, ticks, both = reference.rules, to_duration(delay, "delay"), (speakers, self.speakers)
        starts, ends, tags, shown_at, withdrawn_at = self.pieces
        if rules.joined_labels:
            heard, codes = self.speakers.renamed(rules.joined_labels)
            both, tags = (speakers, heard), HYPOTHESIS + (codes[(tags - HYPOTHESIS) >> TIME_BITS] << TIME_BITS)
        # An instant is on show if its piece was shown by `delay` later, and was not withdrawn by then.
        spans = np.array((np.maximum(starts, shown_at - ticks), np.minimum(ends, withdrawn_at - ticks)))
        turns = np.concatenate((unpack(reference.turns), (spans + tags).compress(spans[0] < spans[1], axis=1)), 1)
        tallies = {layer: Tally(shape_of(both)) for layer in {rules.scored, rules.mapped_on(rules.scored)}}
        if reference.start < reference.end:
            for start, end, part in split_in_time(
                rules, turns, reference.start, reference.end, 2 * SharedPass.most_turns
            ):
                kernel.count(tallies, rules, part, start, end)
        [mapping] = mappings(tallies, rules, rules.scored, [both])
        seconds = mapping.seconds(tallies[rules.scored])
        return Delayed(*seconds, settings=rules.settings, delay=float(delay), mapping=mapping.labels)


def _unpacked(packed: bytes) -> Ints:
    return np.frombuffer(packed, "<i8").reshape(-1, 5)


def _is_open(piece: Piece) -> bool:
    return piece[1] == FOREVER and piece[4] == NEVER


def _cut(pieces: list[Piece], start: int, end: int, whose: int, now: int) -> list[Piece]:
    kept = []
    for piece in pieces:
        first, last, tag, shown, withdrawn = piece
        if (
            last <= start
            or first >= end
            or withdrawn != NEVER
            or not (whose == ANYONE or (whose == tag and last == FOREVER))
        ):
            kept.append(piece)
            continue
        if first < start:
            kept.append((first, start, tag, shown, NEVER))
        if shown < now:
            kept.append((max(first, start), min(last, end), tag, shown, now))
        if end < last:
            kept.append((end, last, tag, shown, NEVER))
    return kept
