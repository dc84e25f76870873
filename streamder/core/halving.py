"""Many turns as several stretches of time that can each be counted alone."""

import numpy as np

from streamder.core.edges import HYPOTHESIS, TIME_MASK, Edges
from streamder.core.rules import Rules


def halves(rules: Rules, turns: Edges, start: int, end: int, most: int) -> list[tuple[int, int, Edges]]:
    """[start, end) in parts that each have about `most` turns or fewer, with all the turns that bear on them."""
    size = turns.shape[1]
    if size > most:
        starts, ends = turns & TIME_MASK
        middle = rules.floor(int(np.partition(starts, size // 2)[size // 2]))
        reach = rules.collar * (turns[0] < HYPOTHESIS)
        before, after = turns.compress(starts - reach < middle, axis=1), turns.compress(ends + reach > middle, axis=1)
        # Where most turns run across the middle, halving would only copy them.
        if start < middle < end and before.shape[1] + after.shape[1] < size * 1.5:
            return halves(rules, before, start, middle, most) + halves(rules, after, middle, end, most)
    return [(start, end, turns)]
