"""From tallies to the fields of a result, and the scores of finished recordings."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from streamder.core.diagnostics import diagnose
from streamder.core.group import Finished, grouped
from streamder.core.mapping import Mapping, mappings
from streamder.core.notices import turn_notices
from streamder.core.results import Result
from streamder.core.rules import Rules
from streamder.core.settings import Settings
from streamder.core.speakers import Cast
from streamder.core.tally import Tallies


def solve(tallies: Tallies, rules: Rules, casts: Sequence[Cast]) -> list[tuple[Mapping, dict[str, Any]]]:
    """Each recording's mapping and diagnostics."""
    found = mappings(tallies, rules, rules.scored, casts)
    if not rules.settings.details:
        return [(mapping, {}) for mapping in found]
    return list(zip(found, diagnose(tallies, rules, found, casts), strict=True))


def score_finished(recordings: Iterable[Finished], settings: Settings) -> Iterator[Result]:
    """The recordings share `settings`, but for their UEMs."""
    for group in grouped(recordings, settings):
        rules, tallies = group.rules, group.count()
        tally = tallies[rules.scored]
        casts = [(reference.speakers, hypothesis.speakers) for reference, hypothesis, _ in group.recordings]
        for index, (mapping, diagnostics) in enumerate(solve(tallies, rules, casts)):
            recording = group.recordings[index]
            seconds = mapping.seconds(tally, index)
            notices = _notices(recording, seconds[0], mapping)
            yield Result(*seconds, settings=recording.settings, mapping=mapping.labels, notices=notices, **diagnostics)


def _notices(recording: Finished, total: float, mapping: Mapping) -> tuple[str, ...]:
    reference, hypothesis, settings = recording
    touching = reference.touching() if settings.collar else 0
    notices = turn_notices("reference", len(reference), reference.empty, reference.cut, touching)
    notices += turn_notices("hypothesis", len(hypothesis), hypothesis.empty, hypothesis.cut)
    if not total and len(reference) and settings.regions == "all":
        notices += ("no reference speech is left to score: check the UEM, and that the collar is in seconds",)
    elif (
        isinstance(settings.mapping, dict) and not mapping.labels and settings.mapping.keys() & reference.speakers.codes
    ):
        notices += ("the mapping matches nobody: write it from hypothesis label to reference label",)
    return notices
