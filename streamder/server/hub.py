"""Every recording that a server has, in memory or only in the journal. No sockets."""

import asyncio
import logging
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from streamder.core.model.errors import (
    InternalError,
    LimitError,
    StorageError,
    StreamderError,
    TooLateError,
    UnnamedRunError,
)
from streamder.core.model.events import REFERENCE_SOURCE
from streamder.core.model.settings import StreamSettings
from streamder.core.stream.evaluator import Evaluator
from streamder.live import protocol, storage
from streamder.live.protocol import Delete, Message, Open, StreamKey
from streamder.live.recording import Recording
from streamder.live.registry import Registry
from streamder.live.runs import Run
from streamder.server.health import Connected, Monitor
from streamder.server.journal import Entry, Journal, run_rows
from streamder.server.limits import ServerLimits
from streamder.server.writer import JournalWriter

log = logging.getLogger(__name__)


class _Pace:
    """Wall time over audio time, between the first and the latest snapshot that found a stream further on."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None
        self._latest = (0.0, 0.0)

    def at(self, wall: float, committed: float) -> float | None:
        if committed > self._latest[1]:
            self._latest = wall, committed
            self._first = self._first or self._latest
        if self._first is None or self._first == self._latest:
            return None
        return (self._latest[0] - self._first[0]) / (self._latest[1] - self._first[1])


@dataclass(slots=True)
class _Resident:
    recording: Recording
    heard: float
    unsaved: int = 0
    saved: int = 0
    paces: defaultdict[str, _Pace] = field(default_factory=lambda: defaultdict(_Pace))  # by run


class Hub:
    def __init__(
        self,
        defaults: StreamSettings,
        limits: ServerLimits,
        writer: JournalWriter,
        on_change: Callable[[StreamKey], None],
    ) -> None:
        self._limits, self._writer, self._on_change = limits, writer, on_change
        self._registry = Registry(lambda _: defaults)
        self._names: set[str] = set()
        self._loading = asyncio.Lock()
        self.resident: OrderedDict[str, _Resident] = OrderedDict()  # the longest unheard of first
        self.streams: dict[StreamKey, bytes] = {}  # every stream, with its snapshot when last saved
        self._monitor = Monitor()

    async def restore(self) -> None:
        """Load only what has events after its checkpoint. The rest is loaded when it is next written to."""
        recordings = await self._writer.read(Journal.recordings)
        self._names, self.streams = set(recordings), await self._writer.read(Journal.snapshots)
        await self.forget_old_producers()
        for name in [name for name, unsaved in recordings.items() if unsaved]:
            with suppress(StreamderError):  # logged; the other recordings need not suffer
                await self.load(name)
        log.info("restored %d streams of %d recordings", len(self.streams), len(self._names))

    async def forget_old_producers(self) -> None:
        async with self._loading:  # as deleting takes it, so that no new mark is missed
            with suppress(StorageError):
                await self._writer.flush()
                await self._writer.read(Journal.forget_old_producers)
            self._registry.deleted = await self._writer.read(Journal.deleted_marks) | (
                self._registry.deleted if self._writer.fault else set()
            )

    def needs_loading(self, name: str) -> bool:
        return name not in self.resident and name in self._names

    async def load(self, name: str) -> None:
        async with self._loading:
            await self._load(name)

    async def _load(self, name: str) -> None:
        if not self.needs_loading(name):
            return
        await self._writer.flush()
        try:
            recording, unsaved = await self._writer.read(lambda journal: journal.restore(name))
        except InternalError:
            log.exception("cannot load recording %r; its stored scores are kept", name)
            raise
        self._admit(recording).unsaved = unsaved
        self._changed(name, recording.streams.values())

    async def loaded(self, name: str) -> Recording | None:
        while self.needs_loading(name):
            await self.load(name)
        return self._registry.recordings.get(name)

    async def evaluator(self, key: StreamKey) -> Evaluator | None:
        recording = await self.loaded(key[0]) if key in self.streams else None
        run = recording.streams.get(key[1]) if recording else None
        return run.evaluator if run else None

    async def runs(self, name: str) -> list[bytes]:
        """The snapshots of all a recording's runs, the replaced ones too."""
        if resident := self.resident.get(name):
            return [self._encoded(resident, run) for run in resident.recording.runs.values()]
        await self._writer.flush()
        return await self._writer.read(lambda journal: journal.run_snapshots(name))

    async def delete(self, message: Delete, sender: str) -> None:
        name, whole = message.recording, message.system is None and message.run is None
        async with self._loading:
            try:
                await self._load(name)
            except InternalError:
                if not whole:
                    raise
                self._registry.recordings[name] = Recording(name, StreamSettings())  # it can still be deleted
            gone, changed, marks = self._registry.delete(message, sender)
            self._writer.change(name).marks |= marks
            if whole:
                self._names.remove(name)
                self._drop(name)
                self._writer.delete(name)
            else:
                self._writer.change(name).deleted_runs |= {run.id for run in gone}
            systems = [key[1] for key in self.streams if key[0] == name] if whole else []
            for key in {(name, system) for system in systems + [run.system for run in gone if not run.replaced]}:
                del self.streams[key]
                self._monitor.forget(key)
                self._on_change(key)
            if not whole:
                self._changed(name, changed)
                self._checkpoint(self.resident[name])  # as the journal can no longer be replayed from before it
            log.info("deleted %s", message)

    async def require_not_deleted(self, message: Message, sender: str) -> None:
        await self.loaded(message.recording)
        self._registry.require_not_deleted(message, sender)

    def apply(self, message: Message, raw: bytes, sender: str, connection: Connected) -> None:
        """Its recording must not need loading."""
        name, resident, now = message.recording, self.resident.get(message.recording), time.time()
        system = None if isinstance(message, Open) or message.source == REFERENCE_SOURCE else message.source
        if resident is None or (system and system not in resident.recording.streams):
            self._require_room(name, system)
        try:
            changed = self._registry.apply(message, sender, now)
        except (TooLateError, UnnamedRunError):  # these leave a mark
            if resident:
                self._record(resident, Entry(sender, raw, False, now), resident.recording.streams.values())
            raise
        except InternalError:
            self._drop(name)  # the journal has it as it was
            raise
        if resident is None:
            resident = self._admit(self._registry.recordings[name])
            self._names.add(name)
            self._writer.change(name).settings = protocol.encode(resident.recording.settings)
        entry = Entry(sender, raw, True, now)
        if system and changed:
            entry.run = None if message.run else changed[0].id
            self._monitor.connect((name, system), changed[0].id, connection)
        elif isinstance(message, Open) and (resumed := resident.recording.runs.get(message.run or "")):
            self._monitor.connect((name, resumed.system), resumed.id, connection)
            changed = [resumed]
        elif isinstance(message, Open) and message.system:
            self._monitor.announce((name, message.system), connection)
        self._record(resident, entry, changed)

    def _require_room(self, name: str, new_system: str | None) -> None:
        most = self._limits.streams
        if (name not in self._names and len(self._names) >= most) or (new_system and len(self.streams) >= most):
            raise LimitError(f"the server is at its limit of {most:,} streams or recordings: delete some")

    def disconnect(self, connection: Connected) -> None:
        for key in self._monitor.disconnect(connection):
            self._on_change(key)

    def not_begun(self) -> list[dict[str, object]]:
        """Runs that have been announced but have said nothing, and recordings that have no run at all."""
        announced = {key: since for key, (since, _) in self._monitor.announced.items() if key[0] in self._names}
        idle = sorted(self._names - {name for name, _ in (*self.streams, *announced)})
        rows = [(*key, since) for key, since in announced.items()], [(name, None, None) for name in idle]
        return [{"recording": name, "system": system, "since": since} for name, system, since in chain(*rows)]

    def encoded_snapshot(self, key: StreamKey) -> bytes | None:
        """None for a stream that was deleted, and empty for one that has no score to show."""
        snapshot, resident = self.streams.get(key), self.resident.get(key[0])
        if resident and snapshot is not None:
            with self._dropped_on_fault(key[0]):
                snapshot = self._encoded(resident, resident.recording.streams[key[1]])
        return snapshot and self._monitor.with_health(key, snapshot)

    def _encoded(self, resident: _Resident, run: Run) -> bytes:
        pace = resident.paces[run.id].at(resident.heard, run.evaluator.committed) if run.evaluator else None
        return protocol.encode(resident.recording.snapshot(run, pace))

    @contextmanager
    def _dropped_on_fault(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            log.exception("failed on a snapshot of recording %r", name)
            self._drop(name)

    async def sweep(self, everything: bool = False) -> None:
        """Move finished and idle recordings out of memory."""
        for name in list(self.resident):
            if resident := self.resident.get(name):
                quiet = time.monotonic() - resident.heard
                if (
                    everything
                    or quiet > self._limits.idle_seconds
                    or (quiet > self._limits.finished_seconds and resident.recording.finished)
                ):
                    self._evict(resident)
                    await asyncio.sleep(0)
        with suppress(StorageError):  # the writer has logged it, and keeps what it could not write
            await self._writer.flush()

    def _admit(self, recording: Recording) -> _Resident:
        if len(self.resident) >= self._limits.resident:
            self._evict(next(iter(self.resident.values())))
        self._registry.recordings[recording.name] = recording
        self.resident[recording.name] = resident = _Resident(recording, time.monotonic())
        return resident

    def _evict(self, resident: _Resident) -> None:
        if resident.unsaved:
            self._checkpoint(resident)
        self._drop(resident.recording.name)

    def _drop(self, name: str) -> None:
        self.resident.pop(name, None)
        self._registry.recordings.pop(name, None)

    def _record(self, resident: _Resident, entry: Entry, runs: Iterable[Run]) -> None:
        name = resident.recording.name
        self._writer.change(name).entries.append(entry)
        self.resident.move_to_end(name)
        resident.heard = time.monotonic()
        resident.unsaved += len(entry.message)
        self._changed(name, runs)
        if resident.unsaved > self._limits.checkpoint_bytes and resident.unsaved > resident.saved:
            self._checkpoint(resident)

    def _changed(self, name: str, runs: Iterable[Run]) -> None:
        for run in runs:
            self.streams.setdefault(key := (name, run.system), b"")
            self._on_change(key)

    def _checkpoint(self, resident: _Resident) -> None:
        name = resident.recording.name
        with self._dropped_on_fault(name):
            rows, state = (
                run_rows(resident.recording, partial(self._encoded, resident)),
                storage.dump(resident.recording),
            )
            change = self._writer.change(name)
            change.before_checkpoint += change.entries
            change.checkpoint, change.runs, change.entries = state, rows, []
            self.streams.update({(name, row.system): row.snapshot for row in rows if not row.replaced})
            resident.unsaved, resident.saved = 0, len(state)
