"""Every recording that a server has, in memory or only in the journal. No sockets."""

import asyncio
import logging
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from streamder.core.model.errors import (
    InputError,
    InternalError,
    LimitError,
    StorageError,
    StreamderError,
    TooLateError,
    shown,
)
from streamder.core.model.events import REFERENCE_SOURCE
from streamder.core.model.settings import StreamSettings
from streamder.core.stream.evaluator import Evaluator
from streamder.live import protocol
from streamder.live.protocol import Delete, Message, Open, StreamKey
from streamder.live.recording import Recording
from streamder.live.registry import Registry
from streamder.server.journal import Entry, Journal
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
    paces: defaultdict[str, _Pace] = field(default_factory=lambda: defaultdict(_Pace))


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

    async def restore(self) -> None:
        """Load only what has events after its checkpoint. The rest is loaded when it is next written to."""
        recordings = await self._writer.read(Journal.recordings)
        self._names, self.streams = set(recordings), await self._writer.read(Journal.snapshots)
        for name in [name for name, unsaved in recordings.items() if unsaved]:
            with suppress(StreamderError):  # logged; the other recordings need not suffer
                await self.load(name)
        log.info("restored %d streams of %d recordings", len(self.streams), len(self._names))

    def needs_loading(self, name: str) -> bool:
        return name not in self.resident and name in self._names

    async def load(self, name: str) -> None:
        async with self._loading:
            if not self.needs_loading(name):
                return
            await self._writer.flush()
            try:
                recording, unsaved = await self._writer.read(partial(_restored, name))
            except Exception as fault:
                log.exception("cannot load recording %r", name)
                raise InternalError(f"recording {shown(name)} cannot be loaded: {fault}") from None
            self._admit(recording).unsaved = unsaved
            self._changed(name, list(recording.streams))

    async def evaluator(self, key: StreamKey) -> Evaluator | None:
        name, system = key
        while key in self.streams and self.needs_loading(name):
            await self.load(name)
        return self.resident[name].recording.streams[system] if key in self.streams else None

    async def delete(self, message: Delete) -> None:
        name = message.recording
        async with self._loading:
            if name not in self._names:
                raise InputError(f"there is no recording {shown(name)}")
            self._names.remove(name)
            self._drop(name)
            self._writer.delete(name)
            for key in [key for key in self.streams if key[0] == name]:
                del self.streams[key]
                self._on_change(key)
            log.info("deleted recording %r", name)

    def apply(self, message: Message, raw: bytes, sender: str) -> None:
        """Its recording must not need loading."""
        name, resident = message.recording, self.resident.get(message.recording)
        source = REFERENCE_SOURCE if isinstance(message, Open) else message.source
        if (resident is None and len(self._names) >= self._limits.streams) or (
            len(self.streams) >= self._limits.streams
            and source != REFERENCE_SOURCE
            and (name, source) not in self.streams
        ):
            raise LimitError(
                f"the server is at its limit of {self._limits.streams:,} streams or recordings: delete some"
            )
        try:
            systems = self._registry.apply(message, sender)
        except TooLateError:
            if resident:
                self._record(resident, Entry(sender, raw, False), list(resident.recording.streams))
            raise
        except InternalError:
            self._drop(name)  # the journal has it as it was
            raise
        if resident is None:
            resident = self._admit(self._registry.recordings[name])
            self._names.add(name)
            self._writer.change(name).settings = protocol.encode(resident.recording.settings)
        self._record(resident, Entry(sender, raw, systems is not None), systems or [])

    def encoded_snapshot(self, key: StreamKey) -> bytes | None:
        """None for a stream that was deleted."""
        resident = self.resident.get(key[0])
        if resident is None or key not in self.streams:
            return self.streams.get(key)
        try:
            now = resident.recording.streams[key[1]].snapshot()
            return protocol.encode_snapshot(*key, now, resident.paces[key[1]].at(resident.heard, now.committed))
        except Exception:
            log.exception("failed on a snapshot of %r", key)
            self._drop(key[0])
            return self.streams[key]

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

    def _record(self, resident: _Resident, entry: Entry, systems: list[str]) -> None:
        name = resident.recording.name
        self._writer.change(name).entries.append(entry)
        self.resident.move_to_end(name)
        resident.heard = time.monotonic()
        resident.unsaved += len(entry.message)
        self._changed(name, systems)
        if resident.unsaved > self._limits.checkpoint_bytes and resident.unsaved > resident.saved:
            self._checkpoint(resident)

    def _changed(self, name: str, systems: list[str]) -> None:
        for system in systems:
            self.streams.setdefault(key := (name, system), b"")
            self._on_change(key)

    def _checkpoint(self, resident: _Resident) -> None:
        recording, name = resident.recording, resident.recording.name
        snapshots = {system: self.encoded_snapshot((name, system)) or b"" for system in recording.streams}
        if name not in self.resident:  # a snapshot failed
            return
        change = self._writer.change(name)
        change.before_checkpoint += change.entries
        change.checkpoint, change.snapshots, change.entries = recording.to_bytes(), snapshots, []
        self.streams.update({(name, system): snapshot for system, snapshot in snapshots.items()})
        resident.unsaved, resident.saved = 0, len(change.checkpoint)


def _restored(name: str, journal: Journal) -> tuple[Recording, int]:
    """The checkpoint with the later events played onto it, and their size."""
    stored = journal.recording(name)
    assert stored
    settings, checkpoint, covered = stored
    recording, unsaved = Recording.restored(name, settings, checkpoint), 0
    for entry in journal.entries(name, after=covered):
        with suppress(TooLateError):
            recording.apply(protocol.decode_message(entry.message), entry.sender)
        unsaved += len(entry.message)
    return recording, unsaved
