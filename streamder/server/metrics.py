"""Prometheus metrics. No label comes from a client, so their number is bounded."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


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
