"""How sure a corpus score is, by resampling its recordings."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 10_000
_AT_ONCE = 250  # bounds memory for a corpus of any size


def intervals(errors: NDArray[np.float64], totals: NDArray[np.float64], seed: int) -> list[tuple[float, float] | None]:
    """Each system's 95% bootstrap interval of pooled DER, from its row of error seconds by recording."""
    if np.count_nonzero(totals) < 2:
        return [None] * len(errors)
    rates = []
    for draws in _draws(len(totals), len(totals), seed):
        speech = totals[draws].sum(1)
        rates.append([row[draws].sum(1)[speech > 0] / speech[speech > 0] for row in errors])
    return [(low, high) for low, high in np.percentile(np.hstack(rates), [2.5, 97.5], axis=1).T.tolist()]


def p_value(differences: NDArray[np.float64], seed: int) -> float:
    """The chance of so large a pooled difference, had each recording's two scores been assigned by a coin."""
    observed = abs(differences.sum()) - 1e-7  # less than a tick, so that equal sums count as equal
    as_large = sum(
        int(np.count_nonzero(np.abs((2.0 * coins - 1) @ differences) >= observed))
        for coins in _draws(2, len(differences), seed)
    )
    return (as_large + 1) / (RESAMPLES + 1)


def _draws(below: int, width: int, seed: int) -> Iterator[NDArray[np.int64]]:
    rng = np.random.default_rng(seed)
    for _ in range(RESAMPLES // _AT_ONCE):
        yield rng.integers(below, size=(_AT_ONCE, width))
