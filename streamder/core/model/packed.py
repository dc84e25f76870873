"""How turns are held: as a (2, n) array of starts and ends, with the speaker above the time in each integer.

One sort then groups a row by side, by speaker and by time, and a turn takes 16 bytes.
"""

import struct
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamder.core.model.ticks import FOREVER

Ints: TypeAlias = NDArray[np.int64]
Edges: TypeAlias = Ints
Spans: TypeAlias = Ints  # (2, n) too, but bare times

TIME_BITS = 47
TIME_MASK = (1 << TIME_BITS) - 1
REFERENCE, HYPOTHESIS = 0, 1 << 62  # the side bit, above the speaker's code
CODES = HYPOTHESIS >> TIME_BITS  # how many speakers a side can hold
UEM, COLLAR = -2 << TIME_BITS, -1 << TIME_BITS  # spans that the kernel sorts in with the turns

# A turn on its own: start, end, and a tag that holds the bits above the time.
TaggedTurn: TypeAlias = tuple[int, int, int]

TURN_BYTES = 16
_pack_edges = struct.Struct("<qq").pack


def unpack(packed: bytes) -> Edges:
    """A read-only view of turns packed end to end."""
    return np.ndarray((2, len(packed) // TURN_BYTES), "<i8", packed, 0, (8, TURN_BYTES))


def pack(turns: Iterable[TaggedTurn]) -> bytes:
    return b"".join([_pack_edges(tag | start, tag | end) for start, end, tag in turns])


def repack(turns: Edges) -> bytes:
    return turns.astype("<i8", copy=False).tobytes("F")


def ordered(spans: Spans) -> Spans:
    """Starts and ends sorted separately. That pairs them differently, but as many spans cover each instant."""
    result = spans.copy()
    result.sort()
    return result


def disjoint(spans: Spans) -> Spans:
    """The same time, covered once and in order. Some spans become empty."""
    result = ordered(spans)
    starts = result[0, 1:]  # each is moved up to the end before it
    np.maximum(starts, result[1, :-1], out=starts)
    return result


def joined(spans: Iterable[tuple[int, int]]) -> list[list[int]]:
    """In order, with spans that overlap or touch made one."""
    result: list[list[int]] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1][1] = max(result[-1][1], end)
        else:
            result.append([start, end])
    return result


def summed_length(spans: Spans) -> int:
    return int(np.sum(spans[1] - spans[0]))


def without(spans: Iterable[tuple[int, int]], holes: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The time in the spans and in none of the holes, in order."""
    ahead, result = joined(holes)[::-1], []
    for start, end in joined(spans):
        while ahead and ahead[-1][0] < end:
            first, last = ahead[-1]
            if start < first:
                result.append((start, first))
            start = max(start, last)
            if last > end:
                break
            ahead.pop()
        if start < end:
            result.append((start, end))
    return result


def widened(spans: Spans, frame: int) -> Spans:
    """Starts moved back and ends moved on to the grid. Speaker bits are kept."""
    starts, ends = spans & TIME_MASK
    return np.add(spans, (-(starts % frame), -ends % frame))  # -x % n is how far x is below the next multiple


def extent(spans: Spans) -> tuple[int, int]:
    """From the first start to the last end. Nothing at all lies at the end of time."""
    starts, ends = spans & TIME_MASK
    return (int(starts.min()), int(ends.max())) if len(starts) else (FOREVER, FOREVER)
