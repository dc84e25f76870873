"""A recording whose turns are all there."""

from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from streamder.core.model.packed import TIME_BITS, TIME_MASK
from streamder.core.model.settings import Settings
from streamder.core.model.turns import Turns


class FinishedRecording(NamedTuple):
    reference: Turns
    hypothesis: Turns
    settings: Settings  # with its own spans

    def with_hypothesis(self, turns: Turns) -> Self:
        labels = self.settings.joined_labels()
        return self._replace(hypothesis=turns.renamed(labels) if labels else turns)

    def reference_digest(self) -> str:
        """The same for the same turns in any order, and whatever the speakers are called.

        Results store it, to be compared with those of later releases.
        """
        edges = self.reference.edges.take(np.lexsort(self.reference.edges[::-1]), 1)
        speakers = np.split((edges & TIME_MASK).astype("<i8"), np.flatnonzero(np.diff(edges[0] >> TIME_BITS)) + 1, 1)
        return blake2b(b"|".join(sorted(each.tobytes() for each in speakers)), digest_size=8).hexdigest()
