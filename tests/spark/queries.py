"""Files in, and rows out, of a streaming query with a checkpoint."""

import json
import os
from contextlib import contextmanager
from itertools import count

from servers import eventually


class Pipeline:
    def __init__(self, spark, folder):
        self.spark, self.folder, self._numbers = spark, folder, count()
        self.inbox = folder / "events"
        self.inbox.mkdir()

    def send(self, *events, written=None):
        """As one file, which appears whole and by default later than the one before."""
        lines = [event if isinstance(event, bytes) else json.dumps(event).encode() for event in events]
        number, draft = next(self._numbers), self.folder / "draft"
        draft.write_bytes(b"\n".join(lines))
        os.utime(draft, (written or 1e9 + number,) * 2)
        draft.rename(self.inbox / f"{-number}.jsonl")

    @contextmanager
    def running(self, events=None, **options):
        from streamder import spark

        events = events or spark.event_files(self.spark, str(self.inbox), maxFilesPerTrigger=options.pop("files", 100))
        writer = spark.snapshots(events, **options).writeStream.trigger(processingTime="200 milliseconds")
        self.query = writer.start(str(self.folder / "out"), "json", checkpointLocation=str(self.folder / "checkpoint"))
        try:
            yield self
        finally:
            self.query.stop()

    def rows(self, kind):
        """Those of committed micro-batches, by the sink's own log."""
        assert self.query.exception() is None
        logs = (self.folder / "out/_spark_metadata").glob("[0-9]*")
        files = {json.loads(line)["path"] for log in logs for line in log.read_text().splitlines()[1:]}
        paths = [self.folder / "out" / file.rpartition("/")[2] for file in files]
        rows = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
        return sorted([row for row in rows if row["type"] == kind], key=lambda row: row["events"])

    def until(self, kind, number=1, **wanted):
        """Wait for so many rows of a kind that have the wanted values."""

        def found():
            rows = [row for row in self.rows(kind) if wanted.items() <= row.items()]
            return rows if len(rows) >= number else None

        return eventually(found, 120, every=0.1)

    def wait_for_state(self, rows):
        eventually(lambda: (progress := self.query.lastProgress) and progress.stateOperators[0].numRowsTotal == rows)
