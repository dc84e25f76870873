"""From tallies to scores, and the score of a finished recording."""

import numpy as np

from streamder.core import kernel
from streamder.core.edges import HYPOTHESIS
from streamder.core.errors import InputError
from streamder.core.mapping import Mapping, best_mapping
from streamder.core.notices import turn_notices
from streamder.core.results import Result
from streamder.core.rules import Rules
from streamder.core.settings import Settings
from streamder.core.speakers import UNKNOWN_IN_REFERENCE
from streamder.core.tally import Tally, new_tallies
from streamder.core.ticks import FOREVER, SECOND
from streamder.core.turns import Turns


def seconds(tally: Tally, mapping: Mapping) -> tuple[float, float, float, float]:
    """Total, miss, false alarm and confusion under a mapping."""
    confusion = tally.total - tally.miss - mapping.matched(tally.shared)
    return tally.total / SECOND, tally.miss / SECOND, tally.false_alarm / SECOND, confusion / SECOND


def score_turns(reference: Turns, hypothesis: Turns, settings: Settings) -> Result:
    if None in reference.speakers.codes:
        raise InputError(UNKNOWN_IN_REFERENCE)
    rules = Rules(settings)
    tallies = new_tallies(rules, (len(reference.speakers.labels), len(hypothesis.speakers.labels)))
    kernel.count(tallies, rules, np.concatenate((reference.edges, hypothesis.edges + HYPOTHESIS), axis=1), 0, FOREVER)
    tally = tallies[rules.scored]
    mapping = best_mapping(tally.shared, reference.speakers, hypothesis.speakers)
    touching = reference.touching() if rules.collar else 0
    return Result(
        *seconds(tally, mapping),
        settings=settings,
        mapping=mapping.labels,
        notices=turn_notices("reference", len(reference), reference.empty, reference.cut, touching)
        + turn_notices("hypothesis", len(hypothesis), hypothesis.empty, hypothesis.cut),
    )
