"""What `details=True` adds, all read off the tallies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamder.core.mapping import Mapping, best_mapping
from streamder.core.results import Ratios, Score, SpeakerScore, ratio
from streamder.core.rules import PLAIN, Layer, Rules
from streamder.core.speakers import Speakers
from streamder.core.tally import Tallies, Tally
from streamder.core.ticks import SECOND


def diagnose(
    tallies: Tallies,
    rules: Rules,
    mapping: Mapping,
    solve: Callable[[Layer], Mapping],
    reference: Speakers,
    hypothesis: Speakers,
) -> dict[str, Any]:
    """The fields of a result. `solve` gives the mapping for a layer that is scored on its own."""
    scored = tallies[rules.scored]
    ratios = Ratios((scored.misdetected, scored.voiced), *_clustering(tallies[PLAIN], reference, hypothesis))
    return {
        **{layer.regions: Score(*tallies[layer].seconds(solve(layer))) for layer in rules.by_region},
        **ratios.rates(),
        "ratios": ratios,
        "collar_removed": (tallies[rules.without_collar].total - scored.total) / SECOND,
        "speakers": speaker_scores(scored, mapping, reference),
        "shared": shared_seconds(scored, reference, hypothesis),
    }


def _clustering(tally: Tally, reference: Speakers, hypothesis: Speakers) -> list[tuple[float, float]]:
    """Speaker count error, purity, coverage and JER. The unknown speaker is no cluster."""
    rows, columns = reference.in_order()[1], hypothesis.in_order()[1]
    shared = tally.shared.take(rows, 0).take(columns, 1)
    spoken, heard = tally.reference_speech[rows], tally.hypothesis_speech[columns]
    speakers, clusters = int(np.count_nonzero(spoken)), int(np.count_nonzero(heard))

    union = tally.reference_speech[:, None] + tally.hypothesis_speech - tally.shared
    jaccard = tally.shared / np.maximum(union, 1)
    return [
        (abs(speakers - clusters), 1),
        (int(shared.max(0, initial=0).sum()), int(heard.sum())),
        (int(shared.max(1, initial=0).sum()), int(spoken.sum())),
        (speakers - best_mapping(jaccard, reference, hypothesis).matched(jaccard), speakers),
    ]


def speaker_scores(tally: Tally, mapping: Mapping, reference: Speakers) -> dict[str, SpeakerScore]:
    partners = dict(zip(mapping.rows, zip(mapping.labels, mapping.columns, strict=True), strict=True))
    labels, rows = reference.in_order()
    speakers = {}
    for label, row in zip(labels, rows.tolist(), strict=True):
        if not (spoken := tally.reference_speech.item(row)):
            continue
        if row in partners:
            partner, column = partners[row]
            right, heard = tally.shared.item(row, column), tally.hypothesis_speech.item(column)
            speakers[label] = SpeakerScore(spoken / SECOND, partner, right / spoken, ratio(right, heard))
        else:
            speakers[label] = SpeakerScore(spoken / SECOND, None, 0.0, None)
    return speakers


def shared_seconds(tally: Tally, reference: Speakers, hypothesis: Speakers) -> dict[str, dict[str, float]]:
    (reference_labels, row_codes), (hypothesis_labels, column_codes) = reference.in_order(), hypothesis.in_order()
    matrix = tally.shared.take(row_codes, 0).take(column_codes, 1)
    rows, columns = matrix.nonzero()
    shared: dict[str, dict[str, float]] = {}
    for row, column, ticks in zip(rows.tolist(), columns.tolist(), matrix[rows, columns].tolist(), strict=True):
        shared.setdefault(reference_labels[row], {})[hypothesis_labels[column]] = ticks / SECOND
    return shared
