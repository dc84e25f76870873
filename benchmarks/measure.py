"""Timing on a noisy machine: rivals take turns, and each keeps its best round."""

import time
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    ours: float
    yardstick: float
    against: str
    target: float | None  # the least yardstick / ours
    in_bytes: bool = False

    def __str__(self):
        ratio = self.yardstick / self.ours
        shown = (lambda size: f"{size / 1e6:.1f} MB") if self.in_bytes else duration
        verdict = "" if self.target is None else f"{self.target:.3g}× {'met' if ratio >= self.target else 'MISSED'}"
        cells = [self.work, shown(self.ours), f"{shown(self.yardstick)} {self.against}", f"{ratio:.3g}×", verdict]
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | streamder | Yardstick | Ratio | Target |\n|---|--:|---|--:|---|"


def duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"


def best(*rivals, rounds=7, calls=1):
    """Seconds a call, for each function."""
    times = [[] for _ in rivals]
    for _ in range(rounds):
        for rival, taken in zip(rivals, times, strict=True):
            began = time.perf_counter()
            for _ in range(calls):
                rival()
            taken.append((time.perf_counter() - began) / calls)
    return [min(taken) for taken in times]
