"""Which time is scored: the settings, turned into ticks and spans."""

from typing import NamedTuple

import numpy as np

from streamder.core import spans
from streamder.core.edges import HYPOTHESIS, NO_SPANS, TIME_MASK, Edges, Spans
from streamder.core.settings import Regions, Settings
from streamder.core.ticks import FOREVER


class Layer(NamedTuple):
    """One way to choose time within the UEM. Each layer gets its own tally."""

    collar: int
    regions: Regions


class Rules:
    def __init__(self, settings: Settings) -> None:
        self.collar = round(settings.collar * 1e6)
        self.frame = round(settings.frame * 1e6) if settings.frame else 1
        self.scored = Layer(self.collar, settings.regions)
        self.layers = [self.scored]

        # The UEM is held as its outer edges and the holes between its spans: most have none.
        self.first, self.last, self._holes = 0, FOREVER, NO_SPANS
        if isinstance(settings.uem, tuple):
            uem = np.rint(np.array(settings.uem).T * 1e6).astype(np.int64)
            outside = spans.gaps(self.on_grid(uem))
            self.first, self.last = int(outside[1, 0]), int(outside[0, -1])
            holes = outside[:, 1:-1]
            self._holes = holes[:, holes[0] < holes[1]]

    def on_grid(self, turns: Edges) -> Edges:
        return turns if self.frame == 1 else spans.widened(turns, self.frame)

    def floor(self, time: int) -> int:
        return time - time % self.frame

    def ceil(self, time: int) -> int:
        return time + -time % self.frame

    def left_out(self, layer: Layer, written: Edges, reference: Spans, start: int, end: int) -> list[Spans]:
        """What `layer` leaves out of [start, end), given the written turns and the reference speech."""
        left_out = []
        if self._holes.size:
            opens, closes = self._holes
            left_out.append(self._holes[:, closes.searchsorted(start) : opens.searchsorted(end)])
        if layer.collar:
            boundaries = written.compress(written[0] < HYPOTHESIS, axis=1).ravel() & TIME_MASK
            zones = np.array((np.maximum(boundaries - layer.collar, 0), boundaries + layer.collar))
            left_out.append(self.on_grid(zones))
        if layer.regions in ("nonoverlap", "single"):
            left_out.append(spans.doubled(reference))
        if layer.regions == "single":
            left_out.append(spans.gaps(reference))
        if layer.regions == "overlap":
            left_out.append(spans.gaps(spans.doubled(reference)))
        return left_out
