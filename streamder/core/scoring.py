"""From tallies to the fields of a result, and the score of a finished recording."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamder.core import kernel
from streamder.core.diagnostics import diagnose
from streamder.core.edges import HYPOTHESIS
from streamder.core.errors import InputError
from streamder.core.mapping import Mapping, best_mapping, fixed_mapping
from streamder.core.notices import turn_notices
from streamder.core.results import Result
from streamder.core.rules import Layer, Rules
from streamder.core.settings import Settings
from streamder.core.spans import extent
from streamder.core.speakers import UNKNOWN_IN_REFERENCE, Speakers
from streamder.core.tally import Tallies, new_tallies
from streamder.core.ticks import FOREVER
from streamder.core.turns import Turns


class Solution(NamedTuple):
    mapping: Mapping
    diagnostics: dict[str, Any]


def solve(tallies: Tallies, rules: Rules, reference: Speakers, hypothesis: Speakers) -> Solution:
    mapping = mapping_for(tallies, rules, reference, hypothesis, rules.scored)
    if not rules.settings.details:
        return Solution(mapping, {})
    for_layer = partial(mapping_for, tallies, rules, reference, hypothesis)
    return Solution(mapping, diagnose(tallies, rules, mapping, for_layer, reference, hypothesis))


def mapping_for(tallies: Tallies, rules: Rules, reference: Speakers, hypothesis: Speakers, layer: Layer) -> Mapping:
    scored, deciding = tallies[layer].shared, tallies[rules.mapped_on(layer)].shared
    if rules.settings.mapping is not None:
        return fixed_mapping(rules.settings.mapping, deciding, reference, hypothesis)
    if deciding is scored:
        return best_mapping(scored, reference, hypothesis)
    # Tied mappings can score differently here. Scored time, shrunk to under a tick in all, picks the kindest.
    return best_mapping(deciding + scored / (2 * scored.sum() + 1), reference, hypothesis)


def score_turns(reference: Turns, hypothesis: Turns, settings: Settings) -> Result:
    if None in reference.speakers.codes:
        raise InputError(UNKNOWN_IN_REFERENCE)
    rules = Rules(settings)
    tallies = new_tallies(rules, (len(reference.speakers.labels), len(hypothesis.speakers.labels)))
    turns = np.concatenate((reference.edges, hypothesis.edges + HYPOTHESIS), axis=1)
    first, last = extent(reference.edges) if rules.follows_reference else (0, FOREVER)
    kernel.count(tallies, rules, turns, rules.floor(first), rules.ceil(last))
    mapping, diagnostics = solve(tallies, rules, reference.speakers, hypothesis.speakers)
    touching = reference.touching() if rules.collar else 0
    return Result(
        *tallies[rules.scored].seconds(mapping),
        settings=settings,
        mapping=mapping.labels,
        notices=turn_notices("reference", len(reference), reference.empty, reference.cut, touching)
        + turn_notices("hypothesis", len(hypothesis), hypothesis.empty, hypothesis.cut),
        **diagnostics,
    )
