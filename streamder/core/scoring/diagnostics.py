"""What `details=True` adds, all read off the tallies, for each of their recordings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from streamder.core.model.results import Ratios, Score, SpeakerScore, ratio
from streamder.core.model.speakers import SpeakerPair, Speakers
from streamder.core.model.ticks import SECOND
from streamder.core.scoring.mapping import SpeakerMapping, best_sums, known_columns, mappings, matched
from streamder.core.scoring.rules import PLAIN, Rules
from streamder.core.scoring.tally import Tallies, Tally


def diagnose(
    tallies: Tallies, rules: Rules, mappings: Sequence[SpeakerMapping], speaker_pairs: Sequence[SpeakerPair]
) -> Iterator[dict[str, Any]]:
    """The fields of each result."""
    scored = tallies[rules.scored]
    nonoverlap, single, overlap = [tallies[layer] for layer in rules.by_region]
    # Nothing is shared in silence, so `nonoverlap` matches what `single` does.
    alone, together = [matched(tallies, rules, layer, speaker_pairs) for layer in rules.by_region[1:]]
    removed = ((tallies[rules.without_collar].sums[1] - scored.sums[1]) / SECOND).tolist()
    shared = shared_seconds(scored, speaker_pairs)
    for index, ratios in enumerate(_ratios(scored, tallies[PLAIN], speaker_pairs)):
        yield ratios.rates(rules.settings.convention) | {
            "ratios": ratios,
            "nonoverlap": Score(*nonoverlap.seconds(alone[index], index)),
            "single": Score(*single.seconds(alone[index], index)),
            "overlap": Score(*overlap.seconds(together[index], index)),
            "collar_removed": removed[index],
            "speakers": speaker_scores(scored, mappings[index], speaker_pairs[index][0], index),
            "shared": shared[index],
        }


def _ratios(scored: Tally, plain: Tally, speaker_pairs: Sequence[SpeakerPair]) -> Iterator[Ratios]:
    """The unknown speaker is no cluster."""
    known = known_columns(speaker_pairs, plain.shared.shape[2])
    shared, spoken, heard = plain.shared * known[:, None], plain.reference_speech, plain.hypothesis_speech * known
    speakers, clusters = np.count_nonzero(spoken, 1), np.count_nonzero(heard, 1)
    jaccard = shared / np.maximum(spoken[:, :, None] + heard[:, None] - shared, 1)
    parts_and_wholes: list[Any] = [
        scored.voicing[::-1],
        (abs(speakers - clusters), np.ones_like(speakers)),
        (shared.max(1, initial=0).sum(1), heard.sum(1)),
        (shared.max(2, initial=0).sum(1), spoken.sum(1)),
        (speakers - np.array(best_sums(jaccard, jaccard, speaker_pairs)), speakers),
    ]
    return map(Ratios, *[zip(parts.tolist(), wholes.tolist(), strict=True) for parts, wholes in parts_and_wholes])


def speaker_scores(
    tally: Tally, mapping: SpeakerMapping, reference: Speakers, recording: int = 0
) -> dict[str, SpeakerScore]:
    spoken, heard = tally.reference_speech[recording].tolist(), tally.hypothesis_speech[recording].tolist()
    partners = dict(zip(mapping.labels.values(), zip(mapping.labels, mapping.columns, strict=True), strict=True))
    speakers = {}
    for label in reference.in_order()[0]:
        if not (ticks := spoken[row := reference.codes[label]]):
            continue
        if label in partners:
            partner, column = partners[label]
            right = tally.shared.item(recording, row, column)
            speakers[label] = SpeakerScore(ticks / SECOND, partner, right / ticks, ratio(right, heard[column]))
        else:
            speakers[label] = SpeakerScore(ticks / SECOND, None, 0.0, None)
    return speakers


def shared_seconds(tally: Tally, speaker_pairs: Sequence[SpeakerPair]) -> list[dict[str, dict[str, float]]]:
    found: list[dict[str, dict[str, float]]] = []
    for index, (reference, hypothesis) in enumerate(speaker_pairs):
        (reference_labels, row_codes), (hypothesis_labels, column_codes) = reference.in_order(), hypothesis.in_order()
        matrix = tally.shared[index].take(row_codes, 0).take(column_codes, 1)
        rows, columns = matrix.nonzero()
        shared: dict[str, dict[str, float]] = {}
        found.append(shared)
        for row, column, ticks in zip(rows.tolist(), columns.tolist(), matrix[rows, columns].tolist(), strict=True):
            shared.setdefault(reference_labels[row], {})[hypothesis_labels[column]] = ticks / SECOND
    return found


def solve(
    tallies: Tallies, rules: Rules, speaker_pairs: Sequence[SpeakerPair]
) -> list[tuple[SpeakerMapping, dict[str, Any]]]:
    """Each recording's mapping and diagnostics."""
    found = mappings(tallies, rules, rules.scored, speaker_pairs)
    if not rules.settings.details:
        return [(mapping, {}) for mapping in found]
    return list(zip(found, diagnose(tallies, rules, found, speaker_pairs), strict=True))
