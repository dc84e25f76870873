"""Which time is scored: the settings, turned into ticks and spans."""

from typing import NamedTuple

import numpy as np

from streamder.core import collars, spans
from streamder.core.edges import HYPOTHESIS, NO_SPANS, Edges, Ints, Spans
from streamder.core.settings import Regions, Settings
from streamder.core.ticks import FOREVER

_ALL_TIME = np.array([0, FOREVER])


class Layer(NamedTuple):
    """One way to choose time within the UEM. Each layer gets its own tally."""

    collar: int
    regions: Regions


PLAIN = Layer(0, "all")


class Rules:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.collar = round(settings.collar * 1e6)
        self.frame = round(settings.frame * 1e6) if settings.frame else 1
        self.follows_reference = settings.convention == "md-eval" and settings.uem is None

        self.scored = Layer(self.collar, settings.regions)
        self.layers = [self.scored, self.mapped_on(self.scored)]
        self.by_speaker: tuple[Layer, ...] = ()
        if settings.details:
            self.by_region = [Layer(self.collar, regions) for regions in ("nonoverlap", "single", "overlap")]
            self.without_collar = Layer(0, settings.regions)
            self.by_speaker = (self.scored, PLAIN)
            self.layers += [*self.by_region, self.without_collar, PLAIN]

        # The UEM is held as its outer edges and the holes between its spans: most have none.
        self.first, self.last, self._holes, self._uem_edges = 0, FOREVER, NO_SPANS, _ALL_TIME
        if isinstance(settings.uem, tuple):
            uem = np.rint(np.array(settings.uem).T * 1e6).astype(np.int64)
            edges = _edges(self.on_grid(uem))
            self.first, self.last, self._holes = int(edges[0]), int(edges[-1]), edges[1:-1].reshape(-1, 2).T.copy()
            self._uem_edges = _edges(uem)

    def mapped_on(self, layer: Layer) -> Layer:
        """The layer whose shared time decides the mapping for `layer`."""
        return layer if self.settings.convention == "default" else PLAIN

    def on_grid(self, turns: Edges) -> Edges:
        return turns if self.frame == 1 else spans.widened(turns, self.frame)

    def floor(self, time: int) -> int:
        return time - time % self.frame

    def ceil(self, time: int) -> int:
        return time + -time % self.frame

    def left_out(self, layer: Layer, written: Edges, speech: Spans, start: int, end: int) -> list[Spans]:
        """What `layer` leaves out of [start, end), given the written turns and the reference speech."""
        left_out = []
        if self._holes.size:
            opens, closes = self._holes
            left_out.append(self._holes[:, closes.searchsorted(start) : opens.searchsorted(end)])
        if layer.collar:
            reference = written.compress(written[0] < HYPOTHESIS, axis=1)
            if self.settings.convention == "dscore":
                boundaries = collars.dscore_boundaries(reference, self._uem_edges)
            else:
                boundaries = collars.written_boundaries(reference)
            left_out.append(self.on_grid(collars.zones(boundaries, layer.collar)))
        if layer.regions in ("nonoverlap", "single"):
            left_out.append(spans.doubled(speech))
        if layer.regions == "single":
            left_out.append(spans.gaps(speech))
        if layer.regions == "overlap":
            left_out.append(spans.gaps(spans.doubled(speech)))
        return left_out


def _edges(uem: Spans) -> Ints:
    """Starts and ends by turns, with spans that overlap or touch joined."""
    outside = spans.gaps(uem)
    apart = outside[0] < outside[1]
    apart[0] = True  # even when the first span starts at 0
    return outside.compress(apart, axis=1).T.ravel()[1:-1]
