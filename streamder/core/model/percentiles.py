"""Percentiles of any number of durations, in bounded memory."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cache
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
        bucket = bucket_of(seconds)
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
        p50, p95 = (buckets[bisect_left(reached, percent * reached[-1] / 100)] for percent in (50, 95))
        largest, last = self.largest, buckets[-1]
        return Percentiles(
            largest if p50 == last else middle_of(p50), largest if p95 == last else middle_of(p95), largest
        )


def bucket_of(seconds: float) -> int:
    return round(log(seconds + 1e-12) * _BUCKETS_PER_E)


@cache
def middle_of(bucket: int) -> float:
    return round(exp(bucket / _BUCKETS_PER_E), 9)
