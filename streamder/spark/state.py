"""One recording between micro-batches: its saved bytes, the rows that events give, and when to let go."""

import time
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeAlias

import msgspec

from streamder.core.model.errors import (
    ClosedError,
    InputError,
    InternalError,
    LimitError,
    StreamderError,
    TooLateError,
    require_known_format,
    shown,
)
from streamder.core.model.settings import StreamSettings
from streamder.core.model.ticks import SECOND, to_duration
from streamder.live import protocol, storage
from streamder.live.protocol import Delete, Deleted, encode, is_hypothesis
from streamder.live.recording import Recording
from streamder.live.registry import Registry
from streamder.live.runs import Run, unnamed_run
from streamder.spark.rows import SCORE_COLUMNS

VERSION = 2
COLUMNS = {
    **dict.fromkeys(("type", "recording", "system"), "string"),
    "events": "bigint",
    "finished": "boolean",
    "committed": "double",
    **SCORE_COLUMNS,
    "rtf": "double",
    **dict.fromkeys(("settings", "code", "message", "event", "json", "run"), "string"),
    **dict.fromkeys(("failed", "other_reference"), "boolean"),
    "since": "double",
}
_FROM_SNAPSHOT = ("system", "run", "finished", "failed", "other_reference", "committed", "rtf", *SCORE_COLUMNS)
Row: TypeAlias = dict[str, Any]


class Line(NamedTuple):
    event: bytes
    producer: str
    has_order: bool


class Timeouts(NamedTuple):
    """Seconds without events for which a finished recording, an unfinished one, and a freed one's name are kept."""

    linger: float
    idle: float
    remember: float

    @classmethod
    def of(cls, *seconds: float) -> Self:
        return cls(*[to_duration(value, name) / SECOND for name, value in zip(cls._fields, seconds, strict=True)])


class _Saved(msgspec.Struct):
    recording: bytes | None = None
    events: int = 0
    since: float = msgspec.field(default_factory=time.time)  # when that count began
    quiet: bool = False  # half of the idle wait has passed
    freed: bool = False  # only the scores are kept
    expired: bool = False  # it was freed unfinished, so events that name no run could be only the later part of one
    deleted: set[bytes] = set()


class _Saved1(msgspec.Struct):
    settings: bytes
    recording: bytes | None  # None once it was freed
    events: int
    quiet: bool
    expired: bool
    done: list[str]  # the systems that had finished when it was freed


class RecordingState:
    _registry: Registry
    _saved: _Saved

    def __init__(self, name: str, saved: bytes | None, defaults: StreamSettings, timeouts: Timeouts) -> None:
        self._name, self._defaults, self._timeouts, self._bytes = name, defaults, timeouts, saved
        self._now = time.time()
        self._load()

    @property
    def _recording(self) -> Recording | None:
        return self._registry.recordings.get(self._name)

    def hear(self, lines: Sequence[Line]) -> list[Row]:
        """Apply a micro-batch's events in order. Returns the refusals, and a snapshot of each stream that changed."""
        faults: dict[int, InternalError] = {}
        while True:
            self._saved.quiet = False
            rows: list[Row] = []
            changed: dict[str, Run] = {}
            for index, line in enumerate(lines):
                self._saved.events += 1
                try:
                    if index in faults:
                        rows.append(self._refusal(faults[index], line.event))
                    else:
                        self._apply(line, rows, changed)
                except InternalError as fault:
                    faults[index] = fault
                    self._load()  # and go through the micro-batch again, without that event
                    break
                except StreamderError as error:
                    rows.append(self._refusal(error, line.event))
            else:
                return rows + self._snapshots("snapshot", changed.values())

    def time_out(self) -> list[Row]:
        recording, saved, rows = self._recording, self._saved, []
        if recording is None or saved.freed:
            self._registry = Registry(lambda _: self._defaults)
            saved.expired = False
        elif recording.finished or saved.quiet:
            if not recording.finished:
                unfinished = [run for run in recording.streams.values() if run.evaluator and run.evaluator.waiting_for]
                rows, saved.expired = self._snapshots("expired", unfinished) or [self._row("expired", None)], True
            recording.release()
            saved.freed = True
        else:
            saved.quiet = True  # the wait is in two halves, so that a query's being stopped can use up only one
        return rows

    def kept(self) -> tuple[bytes, float] | None:
        """The bytes to keep, if any, and the seconds after which to time out."""
        recording, saved, timeouts = self._recording, self._saved, self._timeouts
        saved.recording, saved.deleted = storage.dump(recording) if recording else None, self._registry.deleted
        if recording and not saved.freed:
            seconds = timeouts.linger if recording.finished else timeouts.idle / 2
        elif recording or saved.expired or saved.deleted:
            seconds = timeouts.remember
        else:
            return None
        return bytes([VERSION]) + msgspec.msgpack.encode(saved), seconds

    def _load(self) -> None:
        self._registry, self._saved, data = Registry(lambda _: self._defaults), _Saved(), self._bytes
        if not data:
            return
        require_known_format("this checkpoint", data[0], VERSION)
        self._saved = self._from_format_1(data[1:]) if data[0] == 1 else msgspec.msgpack.decode(data[1:], type=_Saved)
        self._registry.deleted = self._saved.deleted
        if self._saved.recording:
            self._registry.recordings[self._name] = storage.load(self._saved.recording)

    def _from_format_1(self, data: bytes) -> _Saved:
        old = msgspec.msgpack.decode(data, type=_Saved1)
        recording = Recording(self._name, self._defaults)
        if old.recording:
            recording = storage.load_format_1(self._name, old.settings, old.recording, self._now)
        for system in old.done:  # their scores were not kept
            recording.runs[unnamed_run(system)] = Run(
                unnamed_run(system), system, None, 0, self._now, self._now, {}, None
            )
        state = storage.dump(recording) if old.recording or old.done else None
        return _Saved(state, old.events, quiet=old.quiet, freed=not old.recording, expired=old.expired)

    def _apply(self, line: Line, rows: list[Row], changed: dict[str, Run]) -> None:
        if len(line.event) > protocol.MAX_MESSAGE_BYTES:
            raise LimitError(f"the event is past the limit of {protocol.MAX_MESSAGE_BYTES:,} bytes")
        message = protocol.decode_request(line.event)
        if not line.has_order:
            raise InputError("the event's place in the order is null")
        if message.recording != self._name:
            raise InputError("the event names its recording more than once")
        if isinstance(message, Delete):
            rows += self._snapshots("snapshot", changed.values())
            changed.clear()
            rows += self._delete(message, line.producer)
            return
        if self._saved.expired and not message.run:
            raise ClosedError(f"recording {shown(self._name)} was idle and has expired: delete it, and send it anew")
        before = dict(self._recording.streams) if self._recording else {}
        try:
            runs = self._registry.apply(message, line.producer, self._now)
        except TooLateError:
            changed |= {system: run for system, run in before.items() if run.evaluator and not run.closed}  # it counts
            raise
        self._saved.freed = self._saved.freed and not (runs or message.run or not is_hypothesis(message))
        for run in runs:
            if (old := before.get(run.system, run)) is not run:
                rows += self._snapshots("replaced", [old])
            changed[run.system] = run

    def _delete(self, message: Delete, sender: str) -> list[Row]:
        whole = message.system is None and message.run is None
        if whole:
            self._saved.expired = self._saved.freed = False
            if self._recording is None:
                return []
        gone, changed, _ = self._registry.delete(message, sender)
        # Deleting a whole recording is how its state is freed, and leaves its score in the pool.
        return [
            self._row("deleted", encode(Deleted(self._name, run.system)), system=run.system, run=run.id)
            | {"finished": None if whole else run.closed}
            for run in gone
            if not run.replaced
        ] + self._snapshots("snapshot", changed)

    def _snapshots(self, kind: str, runs: Iterable[Run]) -> list[Row]:
        rows = []
        for run in sorted(runs, key=attrgetter("system")):
            assert self._recording
            now = self._recording.snapshot(run)
            cells = {name: now.get(name) for name in _FROM_SNAPSHOT} | {"settings": str(self._recording.settings)}
            cells["finished"] = now.get("finished", True)
            rows.append(self._row(kind, encode(now), **cells))
        return rows

    def _refusal(self, error: StreamderError, event: bytes) -> Row:
        cells = {"code": error.code, "message": str(error), "event": protocol.excerpt(event)}
        return self._row("error", encode(protocol.Error.of(error)), **cells)

    def _row(self, kind: str, json: bytes | None, **cells: Any) -> Row:
        known = {"type": kind, "recording": self._name, "events": self._saved.events, "since": self._saved.since}
        return dict.fromkeys(COLUMNS) | known | {"json": json and json.decode()} | cells
