"""Whether a hypothesis's clock is off, and by how much."""

from functools import cache
from typing import Any

import msgspec

from streamder.core.model.errors import InputError
from streamder.core.model.packed import TIME_BITS, TIME_MASK
from streamder.core.model.results import Score
from streamder.core.model.settings import Settings
from streamder.core.model.ticks import SECOND, to_duration
from streamder.core.model.turns import Turns
from streamder.core.scoring.batch import score_finished
from streamder.corpus.matching import Matched, TurnsByRecording, UemByRecording, match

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
    settings: Settings | None = None,
    *,
    within: float = 2.0,
    uem: UemByRecording | None = None,
    skip_unmatched: bool = False,
    **changes: Any,
) -> ClockCheck:
    """The one offset, up to `within` seconds either way, that minimises pooled DER. Takes `score_corpus`'s input."""
    return clock_offset(match(reference, hypothesis, Settings.of(settings, **changes), uem, skip_unmatched), within)


def clock_offset(matched: Matched, within: float) -> ClockCheck:
    reach, settings = to_duration(within, "within"), Settings.of(matched.settings, details=False)

    @cache
    def der(offset: int) -> float:
        shifted = [each._replace(hypothesis=_earlier(each.hypothesis, offset)) for each in matched.recordings.values()]
        rate = Score.pooled(list(score_finished(shifted, settings))).der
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
