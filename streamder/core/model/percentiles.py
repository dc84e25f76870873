"""Percentiles of any number of durations, in bounded memory."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import exp, log
from typing import Self

import msgspec

_BUCKETS_PER_E = 50  # a bucket is 2% wide, so its middle is within 1% of all that it holds


class Percentiles(msgspec.Struct, frozen=True):
    """Seconds. `max` is exact, and the others are within 1%."""

    p50: float
    p95: float
    max: float


class Histogram(msgspec.Struct):
    counts: dict[int, int] = {}
    largest: float = 0.0

    def add(self, seconds: float) -> None:
        bucket = round(log(seconds + 1e-12) * _BUCKETS_PER_E)
        self.counts[bucket] = self.counts.get(bucket, 0) + 1
        if seconds > self.largest:
            self.largest = seconds

    def copy(self) -> "Histogram":
        return Histogram(self.counts.copy(), self.largest)

    @classmethod
    def pooled(cls, histograms: Sequence[Self]) -> Self:
        counts: Counter[int] = Counter()
        for histogram in histograms:
            counts.update(histogram.counts)
        return cls(dict(counts), max([histogram.largest for histogram in histograms], default=0.0))

    def percentiles(self) -> Percentiles | None:
        if not self.counts:
            return None
        buckets = sorted(self.counts)
        reached = list(accumulate(map(self.counts.__getitem__, buckets)))

        def value_at(percent: int) -> float:
            bucket = next(b for b, count in zip(buckets, reached, strict=True) if 100 * count >= percent * reached[-1])
            return self.largest if bucket == buckets[-1] else round(exp(bucket / _BUCKETS_PER_E), 9)

        return Percentiles(value_at(50), value_at(95), self.largest)
