"""Prometheus metrics. Only systems' names come from clients, and only the first few get labels."""

from collections import Counter as Tally
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from operator import add, sub
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from streamder.core.model import percentiles
from streamder.core.stream.evaluator import Evaluator
from streamder.live.protocol import State

MOST_SYSTEMS, OTHERS = 50, "(others)"
LATENCIES = (0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300)
_ERRORS = ("miss", "false_alarm", "confusion")


class Usage:
    """Seconds of speech, of each error, of compute and of audio, and samples of latency. Of one run, or of many."""

    __slots__ = ("latencies", "seconds")

    def __init__(self) -> None:
        self.seconds = [0.0] * 6
        self.latencies: dict[int, int] = {}  # as in a `percentiles.Histogram`

    def update(self, live: Evaluator, score: Mapping[str, Any], system: "Usage | None") -> None:
        """Take a run's present figures, and add what has changed to its system's."""
        compute, audio, latencies = live.work()
        seconds = [score["total"], score["miss"], score["false_alarm"], score["confusion"], compute, audio]
        if system:
            system.seconds = list(map(add, system.seconds, map(sub, seconds, self.seconds)))
            for bucket, count in latencies.items() - self.latencies.items():
                system.latencies[bucket] = system.latencies.get(bucket, 0) + count - self.latencies.get(bucket, 0)
        self.seconds, self.latencies = seconds, latencies.copy()


class Systems(Collector):
    """Gauges, and not counters, because a revision or a better mapping can take error back."""

    def __init__(self) -> None:
        self._usage: dict[str, Usage] = {}
        self.states: Callable[[], Mapping[tuple[str, State], int]] = dict

    def of(self, system: str) -> Usage:
        if system not in self._usage:
            system = system if len(self._usage) < MOST_SYSTEMS else OTHERS
            self._usage.setdefault(system, Usage())
        return self._usage[system]

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"streamder_{name}", meaning, labels=["system", *labels])

        speech, errors = gauge("speech_seconds", "Reference speech scored"), gauge("error_seconds", "Error", "kind")
        compute, audio = gauge("compute_seconds", "Compute reported"), gauge("audio_seconds", "Audio processed")
        streams = gauge("system_streams", "Streams by their health", "state")
        latency = HistogramMetricFamily("streamder_latency_seconds", "How late labels were shown", labels=["system"])
        counts: Tally[tuple[int, State]] = Tally()
        for (system, state), count in self.states().items():
            counts[id(self.of(system)), state] += count
        for system, usage in self._usage.items():
            total, *wrong, spent, fed = (round(seconds, 6) for seconds in usage.seconds)
            for family, value in ((speech, total), (compute, spent), (audio, fed)):
                family.add_metric([system], value)
            for kind, seconds in zip(_ERRORS, wrong, strict=True):
                errors.add_metric([system, kind], seconds)
            for state in get_args(State):
                streams.add_metric([system, state], counts[id(usage), state])
            latency.add_metric([system], *_buckets(usage.latencies))
        yield from (speech, errors, compute, audio, streams, latency)


def _buckets(latencies: Mapping[int, int]) -> tuple[list[tuple[str, float]], float]:
    """Cumulative counts, and the sum, from buckets that are 2% wide."""
    limits, counts = [percentiles.bucket_of(limit) for limit in LATENCIES], [0] * (len(LATENCIES) + 1)
    for bucket, count in latencies.items():
        counts[sum(bucket > limit for limit in limits)] += count
    names = [*[str(float(limit)) for limit in LATENCIES], "+Inf"]
    total = sum(percentiles.middle_of(bucket) * count for bucket, count in latencies.items())
    return list(zip(names, accumulate(counts), strict=True)), total


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.messages = Counter("streamder_messages", "Messages received on /ingest", registry=registry)
        self.refusals = Counter("streamder_refusals", "Events and messages refused", ["code"], registry=registry)
        self.denied = Counter("streamder_denied", "Requests turned away", ["status"], registry=registry)
        self.dropped = Counter("streamder_dropped_peers", "Peers dropped for not reading", registry=registry)
        self.commits = Histogram("streamder_commit_seconds", "Time to write a group to disk", registry=registry)
        self.connections = Gauge("streamder_connections", "Open connections", registry=registry)
        self.streams = Gauge("streamder_streams", "Streams, in memory or not", registry=registry)
        self.resident = Gauge("streamder_resident_recordings", "Recordings in memory", registry=registry)
        self.systems = Systems()
        registry.register(self.systems)
