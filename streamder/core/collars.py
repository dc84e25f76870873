"""Where collars sit."""

from functools import lru_cache

import numpy as np

from streamder.core import spans
from streamder.core.edges import COLLAR, TIME_MASK, Edges, Ints

_EARLIEST = np.array(COLLAR)


def zones(boundaries: Ints, collar: int) -> Edges:
    tagged: Edges = np.maximum(boundaries + _reach(collar), _EARLIEST)
    return tagged


@lru_cache
def _reach(collar: int) -> Edges:
    return np.array([[COLLAR - collar], [COLLAR + collar]])


def written_boundaries(reference: Edges) -> Ints:
    return reference.ravel() & TIME_MASK


def dscore_boundaries(reference: Edges, uem_edges: Ints) -> Ints:
    """What is left after joining each speaker's overlapping turns and cutting them to the UEM.

    `uem_edges` are the UEM's starts and ends by turns, in order.
    """
    starts, ends = spans.ordered(reference)
    apart = np.ones(len(starts) + 1, bool)
    apart[1:-1] = starts[1:] >= ends[:-1]
    starts, ends = np.sort(starts[apart[:-1]] & TIME_MASK), np.sort(ends[apart[1:]] & TIME_MASK)
    cutting = starts.searchsorted(uem_edges) > ends.searchsorted(uem_edges, "right")
    starts_inside, ends_inside = uem_edges.searchsorted(starts, "right") % 2, uem_edges.searchsorted(ends) % 2
    return np.concatenate((starts[starts_inside == 1], ends[ends_inside == 1], uem_edges[cutting]))
