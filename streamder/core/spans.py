"""Sets of time spans.

Sorting the starts and the ends separately
pairs them differently, but leaves unchanged how many spans cover each instant.
"""

from collections.abc import Iterable

import numpy as np

from streamder.core.edges import TIME_MASK, Spans
from streamder.core.ticks import FOREVER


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


def joined(spans: Iterable[tuple[int, int]]) -> list[list[int]]:
    """In order, with spans that overlap or touch made one."""
    result: list[list[int]] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1][1] = max(result[-1][1], end)
        else:
            result.append([start, end])
    return result


def widened(spans: Spans, frame: int) -> Spans:
    """Starts moved back and ends moved on to the grid. Speaker bits are kept."""
    starts, ends = spans & TIME_MASK
    return np.add(spans, (-(starts % frame), -ends % frame))


def extent(spans: Spans) -> tuple[int, int]:
    """From the first start to the last end. Nothing at all lies at the end of time."""
    starts, ends = spans & TIME_MASK
    return (int(starts.min()), int(ends.max())) if len(starts) else (FOREVER, FOREVER)
