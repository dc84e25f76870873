"""Questions about a span of a recording, under the whole recording's mapping."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from streamder.core.model.packed import HYPOTHESIS, repack, unpack
from streamder.core.model.results import Result, SpeakerScore
from streamder.core.model.settings import Settings
from streamder.core.model.speakers import SpeakerPair
from streamder.core.model.ticks import SECOND, to_open_span
from streamder.core.scoring import kernel
from streamder.core.scoring.batch import FinishedRecording
from streamder.core.scoring.blocks import Blocks
from streamder.core.scoring.diagnostics import shared_seconds, speaker_scores
from streamder.core.scoring.error_spans import ErrorSpan, error_spans, unscored_spans
from streamder.core.scoring.mapping import SpeakerMapping
from streamder.core.scoring.rules import Rules
from streamder.core.scoring.tally import Shape, Tally, shape_of


class Excerpt(NamedTuple):
    """A span in ticks, and the packed turns that bear on it."""

    rules: Rules
    turns: bytes
    start: int
    end: int

    def tally(self, shape: Shape) -> Tally:
        tally = Tally(shape)
        kernel.count({self.rules.scored: tally}, self.rules, unpack(self.turns), self.start, self.end)
        return tally


class Scored(ABC):
    """A recording that has a mapping, whether it is a stream or finished."""

    settings: Settings
    _speakers: SpeakerPair
    _mapping: SpeakerMapping

    @abstractmethod
    def _excerpt(self, start: float, end: float | None) -> Excerpt: ...

    def window(self, start: float, end: float | None = None) -> Result:
        """The score of the committed part of [start, end), under the whole recording's mapping."""
        tally = self._excerpt(start, end).tally(shape_of(self._speakers))
        return Result(*self._mapping.seconds(tally), settings=self.settings, mapping=self._mapping.labels.copy())

    def errors(self, start: float = 0.0, end: float | None = None) -> list[ErrorSpan]:
        """The stretches that make up `window(start, end)`'s errors, in time order."""
        rules, turns, first, last = self._excerpt(start, end)
        return error_spans(rules, unpack(turns), first, last, self._mapping, *self._speakers)

    def unscored(self, start: float = 0.0, end: float | None = None) -> list[tuple[float, float]]:
        """The committed time in a span that collars, the UEM and `regions` leave out."""
        rules, turns, first, last = self._excerpt(start, end)
        return unscored_spans(rules, unpack(turns), first, last)

    def speakers(
        self, start: float = 0.0, end: float | None = None
    ) -> tuple[dict[str, SpeakerScore], dict[str, dict[str, float]]]:
        """A window's `speakers` and `shared`, whether or not `details` is on."""
        detailed = self._excerpt(start, end)._replace(rules=Rules(Settings.of(self.settings, details=True)))
        tally = detailed.tally(shape_of(self._speakers))
        return speaker_scores(tally, self._mapping, self._speakers[0]), shared_seconds(tally, [self._speakers])[0]


class ScoredRecording(Scored):
    """A finished recording with the mapping of its result."""

    def __init__(self, recording: FinishedRecording, result: Result) -> None:
        reference, hypothesis, self.settings = recording
        self._rules, self._speakers = Rules(self.settings), (reference.speakers, hypothesis.speakers)
        self._mapping = SpeakerMapping.of(result.mapping, self._speakers)
        self._blocks, end = Blocks(self._rules), self._rules.ceil(max(reference.end, hypothesis.end))
        self._blocks.packed = [repack(reference.edges) + repack(hypothesis.edges + HYPOTHESIS)]
        self._blocks.split(0, end)
        self._scope = self._rules.scope(reference.edges, end)
        self.end = end / SECOND

    def _excerpt(self, start: float, end: float | None) -> Excerpt:
        first, last = to_open_span(start, end)
        first, last = self._rules.floor(max(first, self._scope[0])), self._rules.ceil(min(last, self._scope[1]))
        return Excerpt(self._rules, self._blocks.between(first, last), first, last)
