"""Which time is scored: the settings, turned into ticks and spans."""

from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

import numpy as np

from streamder.core.model.packed import (
    COLLAR,
    HYPOTHESIS,
    TIME_MASK,
    UEM,
    Edges,
    Ints,
    extent,
    joined,
    ordered,
    widened,
    without,
)
from streamder.core.model.settings import BY_REGION, Regions, Settings, TimeSpans
from streamder.core.model.ticks import FOREVER, to_span, to_ticks

_ALL_TIME = np.array([[UEM], [UEM + FOREVER]])


class Layer(NamedTuple):
    """One way to choose time within the UEM. Each layer gets its own tally."""

    collar: bool  # whether it leaves out collars, and non-lexical sounds with them
    regions: Regions


PLAIN = Layer(False, "all")


class Rules:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.collar = to_ticks(settings.collar, "collar")
        self.frame = to_ticks(settings.frame, "frame") if settings.frame else 1
        self.follows_reference = settings.convention == "md-eval" and settings.uem is None
        self.joined_labels = settings.joined_labels()

        self.scored = Layer(bool(self.collar or settings.non_lexical), settings.regions)
        layers = [self.scored, self.mapped_on(self.scored)]
        self.by_speaker: tuple[Layer, ...] = ()
        if settings.details:
            self.by_region = [Layer(self.scored.collar, regions) for regions in BY_REGION]
            self.without_collar = Layer(False, settings.regions)
            self.by_speaker = (self.scored, PLAIN)
            layers += [*self.by_region, self.without_collar, PLAIN]
        self.layers = list(dict.fromkeys(layers))

        self._collar_edges = np.array([[COLLAR - self.collar], [COLLAR + self.collar]]) if self.collar else None
        self._non_lexical = _tagged(joined(in_ticks(settings.non_lexical)), COLLAR) if settings.non_lexical else None
        self._uem: Edges = _ALL_TIME
        if settings.ignored or isinstance(settings.uem, tuple):
            self.confine(in_ticks(settings.uem) or [(0, FOREVER)])

    def confine(self, uem: list[tuple[int, int]]) -> None:
        """Score only these spans, less any that the settings ignore."""
        ignored = self.settings.ignored
        self._uem = _tagged(without(uem, in_ticks(ignored)) if ignored else joined(uem), UEM)

    def mapped_on(self, layer: Layer) -> Layer:
        """The layer whose shared time decides the mapping for `layer`."""
        return layer if self.settings.convention == "default" else PLAIN

    def floor(self, time: int) -> int:
        return time - time % self.frame

    def ceil(self, time: int) -> int:
        return time + -time % self.frame

    def scope(self, reference: Edges, end: int) -> tuple[int, int]:
        """The span of a finished recording in which time may be scored."""
        first, last = extent(reference) if self.follows_reference else (0, end)
        return self.floor(first), self.ceil(last)

    def marked(self, turns: Edges, start: int, end: int) -> Edges:
        """The turns with their collars and the UEM's spans about [start, end), all on the grid."""
        uem = self._uem
        parts = [self._reaching(uem, UEM + start, UEM + end) if uem.shape[1] > 1 else uem, turns]
        if self._non_lexical is not None:
            parts.append(self._reaching(self._non_lexical, COLLAR + start, COLLAR + end))
        if self._collar_edges is not None:
            reference = turns.compress(turns[0] < HYPOTHESIS, axis=1)
            if self.settings.convention == "dscore":
                boundaries = _dscore_boundaries(reference, self._uem.ravel("F") - UEM)
            else:
                boundaries = reference.ravel() & TIME_MASK
            parts.append(np.maximum(boundaries + self._collar_edges, COLLAR))  # none starts before time 0
        marked = np.concatenate(parts, 1)
        return marked if self.frame == 1 else widened(marked, self.frame)

    def _reaching(self, spans: Edges, start: int, end: int) -> Edges:
        return spans[:, spans[1].searchsorted(start - self.frame) : spans[0].searchsorted(end + self.frame)]


def in_ticks(spans: TimeSpans | str | None) -> list[tuple[int, int]]:
    """A setting's spans, if it has any."""
    return list(starmap(to_span, spans)) if isinstance(spans, tuple) else []


def _tagged(spans: Sequence[Sequence[int]], tag: int) -> Edges:
    return np.array(spans, np.int64).reshape(-1, 2).T.copy() + tag


def _dscore_boundaries(reference: Edges, uem_edges: Ints) -> Ints:
    """What is left after joining each speaker's overlapping turns and cutting them to the UEM.

    `uem_edges` are the UEM's starts and ends by turns, in order.
    """
    starts, ends = ordered(reference)
    apart = np.ones(len(starts) + 1, bool)  # whether turn i - 1 is over when turn i starts
    apart[1:-1] = starts[1:] >= ends[:-1]
    starts, ends = np.sort(starts[apart[:-1]] & TIME_MASK), np.sort(ends[apart[1:]] & TIME_MASK)
    # A UEM edge cuts a turn if more have started than ended. A time is inside the UEM after an odd number of edges.
    cutting = starts.searchsorted(uem_edges) > ends.searchsorted(uem_edges, "right")
    starts_inside, ends_inside = uem_edges.searchsorted(starts, "right") % 2, uem_edges.searchsorted(ends) % 2
    return np.concatenate((starts[starts_inside == 1], ends[ends_inside == 1], uem_edges[cutting]))
