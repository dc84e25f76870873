"""One recording between micro-batches: its saved bytes, the rows that events give, and when to let go."""

from collections.abc import Sequence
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
from streamder.live import protocol
from streamder.live.recording import Recording
from streamder.live.registry import Registry
from streamder.spark.rows import SCORE_COLUMNS, score_cells

VERSION = 1
COLUMNS = {
    **dict.fromkeys(("type", "recording", "system"), "string"),
    "events": "bigint",
    "finished": "boolean",
    "committed": "double",
    **SCORE_COLUMNS,
    "rtf": "double",
    **dict.fromkeys(("settings", "code", "message", "event", "json"), "string"),
}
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
    settings: bytes
    recording: bytes | None  # None once only its name is kept
    events: int
    quiet: bool
    expired: bool
    done: list[str]


class RecordingState:
    _expired: bool  # it was dropped unfinished, so a new start would score only its later part
    _done: list[str]  # the systems that had finished when it was freed, which must not be scored twice
    _events: int
    _quiet: bool

    def __init__(self, name: str, saved: bytes | None, defaults: StreamSettings, timeouts: Timeouts) -> None:
        self._name, self._registry, self._timeouts = name, Registry(lambda _: defaults), timeouts
        self._load(saved)

    @property
    def _recording(self) -> Recording | None:
        return self._registry.recordings.get(self._name)

    def hear(self, lines: Sequence[Line]) -> list[Row]:
        """Apply a micro-batch's events in order. Returns the refusals, and a snapshot of each stream that changed."""
        faults: dict[int, InternalError] = {}
        while True:
            self._quiet = False
            rows: list[Row] = []
            changed: set[str] = set()
            for index, line in enumerate(lines):
                self._events += 1
                try:
                    if index in faults:
                        rows.append(self._refusal(faults[index], line.event))
                        continue
                    self._apply(line, rows, changed)
                except InternalError as fault:
                    faults[index] = fault
                    self._load(self._saved)  # and go through the micro-batch again, without that event
                    break
                except StreamderError as error:
                    rows.append(self._refusal(error, line.event))
            else:
                return rows + [self._snapshot(system) for system in sorted(changed)]

    def time_out(self) -> list[Row]:
        recording = self._recording
        if recording is None or recording.finished:
            self._done = [*self._done, *recording.streams] if recording else []
            self._registry.recordings, self._expired = {}, False
            return []
        if not self._quiet:
            # The wait is in two halves, so that the time for which a query was stopped can use up only one.
            self._quiet = True
            return []
        rows = [self._snapshot(system) for system, stream in recording.streams.items() if stream.waiting_for]
        self._registry.recordings, self._expired = {}, True
        return [row | {"type": "expired"} for row in rows or [self._row("expired", None)]]

    def kept(self) -> tuple[bytes, float] | None:
        """The bytes to keep, if any, and the seconds after which to time out."""
        recording, timeouts = self._recording, self._timeouts
        if recording:
            settings, checkpoint = protocol.encode(recording.settings), recording.to_bytes()
            seconds = timeouts.linger if recording.finished else timeouts.idle / 2
        elif self._expired or self._done:
            settings, checkpoint, seconds = b"", None, timeouts.remember
        else:
            return None
        saved = _Saved(settings, checkpoint, self._events, self._quiet, self._expired, self._done)
        return bytes([VERSION]) + msgspec.msgpack.encode(saved), seconds

    def _load(self, data: bytes | None) -> None:
        saved = _Saved(b"", None, 0, False, False, [])
        if data:
            require_known_format("this checkpoint", data[0], VERSION)
            saved = msgspec.msgpack.decode(data[1:], type=_Saved)
        self._saved, self._expired, self._done = data, saved.expired, saved.done
        self._events, self._quiet = saved.events, saved.quiet
        if saved.recording:
            self._registry.recordings[self._name] = Recording.restored(self._name, saved.settings, saved.recording)

    def _apply(self, line: Line, rows: list[Row], changed: set[str]) -> None:
        if len(line.event) > protocol.MAX_MESSAGE_BYTES:
            raise LimitError(f"the event is past the limit of {protocol.MAX_MESSAGE_BYTES:,} bytes")
        message = protocol.decode_request(line.event)
        if not line.has_order:
            raise InputError("the event's place in the order is null")
        if message.recording != self._name:
            raise InputError("the event names its recording more than once")
        if isinstance(message, protocol.Delete):
            rows += [self._snapshot(system) for system in sorted(changed)]
            for system in self._recording.streams if self._recording else ():
                rows.append(self._row("deleted", protocol.encode(protocol.Deleted(self._name, system)), system=system))
            self._registry.recordings, self._expired, self._done = {}, False, []
            changed.clear()
            return
        if self._expired:
            raise ClosedError(f"recording {shown(self._name)} was idle and has expired: delete it, and send it anew")
        if (source := getattr(message, "source", None)) in self._done:
            raise ClosedError(f"system {shown(source)} has finished on recording {shown(self._name)}")
        streams = self._recording.streams if self._recording else {}
        finished = {system for system, stream in streams.items() if not stream.waiting_for}
        try:
            # A close that is sent again must not give a second final row, which would be pooled twice.
            changed.update(set(self._registry.apply(message, line.producer) or ()) - finished)
        except TooLateError:
            changed.update(streams.keys() - finished)  # they count such events
            raise

    def _snapshot(self, system: str) -> Row:
        assert self._recording
        now = self._recording.streams[system].snapshot()
        cells = score_cells(now) | {"finished": now.finished, "committed": now.committed, "rtf": now.rtf}
        return self._row("snapshot", protocol.encode_snapshot(self._name, system, now), system=system, **cells)

    def _refusal(self, error: StreamderError, event: bytes) -> Row:
        cells = {"code": error.code, "message": str(error), "event": protocol.excerpt(event)}
        return self._row("error", protocol.encode(protocol.Error.of(error)), **cells)

    def _row(self, kind: str, json: bytes | None, **cells: Any) -> Row:
        known = {"type": kind, "recording": self._name, "events": self._events, "json": json and json.decode()}
        return dict.fromkeys(COLUMNS) | known | cells
