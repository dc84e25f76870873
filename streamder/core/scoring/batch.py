"""Finished recordings, laid end to end so that one pass of the kernel counts many."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from streamder.core.model.explanation import Explanation
from streamder.core.model.finished import FinishedRecording
from streamder.core.model.packed import HYPOTHESIS, TIME_BITS, Edges, extent
from streamder.core.model.results import Result
from streamder.core.model.settings import Settings
from streamder.core.model.ticks import FOREVER
from streamder.core.model.turns import turn_notices
from streamder.core.scoring import explaining, kernel
from streamder.core.scoring.blocks import split_in_time
from streamder.core.scoring.diagnostics import solve
from streamder.core.scoring.excerpts import ScoredRecording
from streamder.core.scoring.mapping import SpeakerMapping
from streamder.core.scoring.rules import Rules, in_ticks
from streamder.core.scoring.tally import Shape, Tallies, new_tallies


class SharedPass:
    """Recordings that one pass counts. Each gets an equal slot of time, and of speaker codes on each side."""

    # A larger pass would save little more of numpy's cost per call, and would outgrow the processor's cache.
    most_turns = 6000
    most_cells = 30_000  # of shared time; this also keeps speaker codes below CODES

    def __init__(self, settings: Settings) -> None:
        self.rules = Rules(settings)
        self.recordings: list[FinishedRecording] = []
        self._uems: list[list[tuple[int, int]]] = []
        self._turns = self._slot = 0
        self._shape: Shape = (0, 1, 1)

    def take(self, recording: FinishedRecording) -> bool:
        """Add the recording if there is room, as there always is for the first."""
        reference, hypothesis, settings = recording
        rules, (count, rows, columns) = self.rules, self._shape
        end = rules.ceil(max(reference.end, hypothesis.end))
        if rules.follows_reference:
            uem = [extent(reference.edges) if len(reference) else (end, end + 1)]
        else:
            uem = in_ticks(settings.uem) or [(0, end + 1)]
        # Room for a collar and the grid, so that nothing reaches from one slot into the UEM of another.
        slot = max(self._slot, rules.ceil(max(end, *[last for _, last in uem]) + rules.collar) + 2 * rules.frame)
        count, turns = count + 1, self._turns + len(reference) + len(hypothesis)
        rows, columns = max(rows, len(reference.speakers.labels)), max(columns, len(hypothesis.speakers.labels))
        if count > 1 and (
            turns > self.most_turns or count * rows * columns > self.most_cells or count * slot > FOREVER
        ):
            return False
        self.recordings.append(recording)
        self._uems.append(uem)
        self._turns, self._slot, self._shape = turns, slot, (count, rows, columns)
        return True

    def count(self) -> Tallies:
        if self._turns > 1000:
            _keep_freed_memory()
        slot, (count, rows, columns) = self._slot, self._shape
        turns, uem = [], []
        for index, (reference, hypothesis, _) in enumerate(self.recordings):
            begin = index * slot  # moves the times; the shifted terms move the speaker codes above them
            turns.append(reference.edges + (begin + (index * rows << TIME_BITS)))
            turns.append(hypothesis.edges + (begin + (index * columns << TIME_BITS) + HYPOTHESIS))
            uem += [(begin + first, begin + last) for first, last in self._uems[index]]
        self.rules.confine(uem)
        self._edges: Edges = np.concatenate(turns, 1)
        tallies = new_tallies(self.rules, self._shape)
        begins = np.arange(0, count * slot, slot)
        # Only a recording that is alone in its pass can be long enough to be halved.
        for start, end, part in split_in_time(self.rules, self._edges, 0, FOREVER, 2 * self.most_turns):
            kernel.count(tallies, self.rules, part, start, end, begins=begins)
        return tallies

    def explain(self, mappings: list[SpeakerMapping]) -> list[Explanation]:
        """After `count`."""
        speakers = [recording.reference.speakers for recording in self.recordings]
        return explaining.explain(
            self.rules, self._edges, (0, FOREVER), mappings, speakers, self._shape[1:], self._slot
        )


def _passes(recordings: Iterable[FinishedRecording], settings: Settings) -> Iterator[SharedPass]:
    together, sharing = SharedPass(settings), True
    for recording in recordings:
        alone = recording.settings.ignored or recording.settings.non_lexical  # as it needs rules of its own
        if alone or not sharing or not together.take(recording):
            if together.recordings:
                yield together
            together, sharing = SharedPass(recording.settings if alone else settings), not alone
            together.take(recording)
    if together.recordings:
        yield together


def score_finished(
    recordings: Iterable[FinishedRecording], settings: Settings, explain: bool = False
) -> Iterator[Result]:
    """The recordings share `settings`, but for their spans."""
    for together in _passes(recordings, settings):
        rules, tallies = together.rules, together.count()
        tally = tallies[rules.scored]
        speaker_pairs = [(reference.speakers, hypothesis.speakers) for reference, hypothesis, _ in together.recordings]
        solved = solve(tallies, rules, speaker_pairs)
        explanations = together.explain([mapping for mapping, _ in solved]) if explain else None
        for index, (mapping, diagnostics) in enumerate(solved):
            recording = together.recordings[index]
            seconds = mapping.seconds(tally, index)
            notices = _notices(recording, seconds[0], mapping)
            yield Result(
                *seconds,
                settings=recording.settings,
                mapping=mapping.labels,
                notices=notices,
                explanation=explanations[index] if explanations else None,
                scored=ScoredRecording(recording, mapping),
                **diagnostics,
            )


def _notices(recording: FinishedRecording, total: float, mapping: SpeakerMapping) -> tuple[str, ...]:
    reference, hypothesis, settings = recording
    touching = reference.touching() if settings.collar else 0
    notices = turn_notices("reference", len(reference), reference.empty, reference.cut, touching)
    notices += turn_notices("hypothesis", len(hypothesis), hypothesis.empty, hypothesis.cut)
    if reference.notices or hypothesis.notices:
        notices += (*[f"reference: {each}" for each in reference.notices],)
        notices += (*[f"hypothesis: {each}" for each in hypothesis.notices],)
    if not total and len(reference) and settings.regions == "all":
        notices += ("no reference speech is left to score: check the UEM, and that the collar is in seconds",)
    elif (
        isinstance(settings.mapping, dict) and not mapping.labels and settings.mapping.keys() & reference.speakers.codes
    ):
        notices += ("the mapping matches nobody: write it from hypothesis label to reference label",)
    return notices


@cache
def _keep_freed_memory() -> None:
    """Until it has seen a block this large freed, glibc hands memory back after each pass, which slows it by half."""
    np.empty(4 << 20, np.uint8)
