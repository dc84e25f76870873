"""Where collars sit."""

import numpy as np

from streamder.core import spans
from streamder.core.edges import TIME_MASK, Edges, Ints, Spans


def zones(boundaries: Ints, collar: int) -> Spans:
    return np.array((np.maximum(boundaries - collar, 0), boundaries + collar))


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
