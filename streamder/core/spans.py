"""Sets of time spans.

Everything here rests on one fact: sorting the starts and the ends separately
pairs them differently, but leaves unchanged how many spans cover each instant.
"""

import numpy as np

from streamder.core.edges import TIME_MASK, Ints, Spans
from streamder.core.ticks import FOREVER

_ALL_TIME = np.array([[0], [FOREVER]])


def ordered(spans: Spans) -> Spans:
    result = spans.copy()
    result.sort()
    return result


def disjoint(spans: Spans) -> Spans:
    """The same time, covered once and in order. Some spans become empty."""
    result = ordered(spans)
    starts = result[0, 1:]
    np.maximum(starts, result[1, :-1], out=starts)
    return result


def gaps(*covers: Spans) -> Spans:
    """The time that no span covers, in order, among empty spans."""
    result = np.concatenate([_ALL_TIME, *[spans[::-1] for spans in covers]], axis=1)
    result.sort()
    np.maximum(result[0], result[1], out=result[1])
    return result


def doubled(spans: Spans) -> Spans:
    """The time that two or more spans cover, among empty spans."""
    starts, ends = ordered(spans)
    return np.array((starts[1:], np.maximum(starts[1:], ends[:-1])))


def widened(spans: Spans, frame: int) -> Spans:
    """Starts moved back and ends moved on to the grid. Speaker bits are kept."""
    starts, ends = spans & TIME_MASK
    return np.add(spans, (-(starts % frame), -ends % frame))


def elapsed(spans: Spans, times: Ints) -> Ints:
    """How much of the `spans`, as `gaps` gives them, lies before each time."""
    starts, ends = spans
    skipped = ends - np.add.accumulate(ends - starts)
    span = starts[1:].searchsorted(times, "right")
    passed: Ints = np.minimum(times, ends[span]) - skipped[span]
    return passed


def extent(spans: Spans) -> tuple[int, int]:
    """From the first start to the last end. Nothing at all lies at the end of time."""
    starts, ends = spans & TIME_MASK
    return (int(starts.min()), int(ends.max())) if len(starts) else (FOREVER, FOREVER)


def length(spans: Spans) -> int:
    """The time that any span covers."""
    starts, ends = disjoint(spans)
    return int(np.add.reduce(ends - starts))
