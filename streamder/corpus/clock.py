"""Whether a hypothesis's clock is off, and by how much."""

from functools import cache
from typing import Any

import msgspec

from streamder.core.edges import TIME_BITS, TIME_MASK
from streamder.core.errors import InputError
from streamder.core.ticks import SECOND, to_duration
from streamder.core.turns import Turns
from streamder.corpus.matching import TurnsByRecording, UemByRecording, match
from streamder.corpus.scoring import score_corpus

_COARSE_STEPS = 40  # on each side of 0
_FINEST = SECOND // 1000


class ClockCheck(msgspec.Struct, frozen=True):
    """`offset` is how many seconds late the hypothesis seems, and `der` its DER were that taken off."""

    offset: float
    der: float
    der_as_given: float
    at_limit: bool  # the best offset may lie beyond the range searched

    def __str__(self) -> str:
        return (
            f"the hypothesis seems {'at least ' * self.at_limit}{abs(self.offset):.3f} s "
            f"{'early' if self.offset < 0 else 'late'}; DER would be {self.der:.2%}, not {self.der_as_given:.2%}"
        )


def check_clock(
    reference: TurnsByRecording,
    hypothesis: TurnsByRecording,
    *,
    within: float = 2.0,
    uem: UemByRecording | None = None,
    skip_unmatched: bool = False,
    **settings: Any,
) -> ClockCheck:
    """The one offset, up to `within` seconds either way, that minimises pooled DER. Takes `score_corpus`'s input."""
    reach = to_duration(within, "within")
    settings["details"] = False
    pairs, _ = match(reference, hypothesis, uem, skip_unmatched)
    references = {name: pair.reference for name, pair in pairs.items()}
    spans = None if uem is None else {name: list(pair.uem or ()) for name, pair in pairs.items()}

    @cache
    def der(offset: int) -> float:
        shifted = {name: _earlier(pair.hypothesis, offset) for name, pair in pairs.items()}
        rate = score_corpus(references, shifted, uem=spans, **settings).overall.der
        if rate is None:
            raise InputError("no reference speech is scored, so there is no clock to check against")
        return rate

    best, step, steps = 0, max(reach // _COARSE_STEPS, _FINEST), _COARSE_STEPS
    while True:
        nearby = [offset for index in range(-steps, steps + 1) if abs(offset := best + index * step) <= reach]
        best = min(nearby, key=lambda offset: (der(offset), abs(offset)))
        if step == _FINEST:
            return ClockCheck(best / SECOND, der(best), der(0), at_limit=reach - abs(best) < _FINEST)
        step, steps = max(step // 5, _FINEST), 5


def _earlier(turns: Turns, ticks: int) -> Turns:
    return Turns(turns.speakers, turns.edges[0] >> TIME_BITS, (turns.edges & TIME_MASK) - ticks)
