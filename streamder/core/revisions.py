"""How much a revision changes."""

from streamder.core import kernel
from streamder.core.edges import HYPOTHESIS, REFERENCE, TIME_BITS, TaggedTurn, pack, unpack
from streamder.core.rules import Rules
from streamder.core.settings import Settings
from streamder.core.tally import Tally

_ALL_TIME = Rules(Settings())


def relabelled(old: list[TaggedTurn], new: list[TaggedTurn], start: int, end: int) -> int:
    """Ticks of speech in [start, end) that went to another speaker: the new turns' confusion with the old."""
    codes = {tag: code for code, tag in enumerate({tag for _, _, tag in old + new})}
    if not old or not new or len(codes) == 1:
        return 0
    turns = pack(
        (first, last, side | codes[tag] << TIME_BITS)
        for side, version in ((REFERENCE, old), (HYPOTHESIS, new))
        for first, last, tag in version
    )
    tally = Tally((1, len(codes), len(codes)))
    kernel.count({_ALL_TIME.scored: tally}, _ALL_TIME, unpack(turns), start, end)
    return int(tally.sums[2, 0] - tally.shared[0].trace())
