"""Every recording that a server holds, and the messages that change them. No sockets."""

from collections.abc import Callable
from hashlib import blake2b
from typing import TypeAlias

import msgspec

from streamder.adapters.diart import RttmText
from streamder.core.errors import ConflictError, InputError, StreamderError
from streamder.core.events import Name
from streamder.core.settings import StreamSettings
from streamder.formats.source import reading
from streamder.live import protocol
from streamder.live.protocol import Ack, Batch, Error, Message, Refusal
from streamder.live.recording import Recording
from streamder.live.remote import RemoteSide

StreamKey: TypeAlias = tuple[str, str]  # recording and system

REMEMBERED_BATCHES = 64


class _RttmTarget(msgspec.Struct, forbid_unknown_fields=True):
    recording: Name
    source: Name
    offset: float = 0.0
    gap: float = 0.0


class Hub:
    def __init__(self, defaults: StreamSettings, on_change: Callable[[StreamKey], None]) -> None:
        self.recordings: dict[str, Recording] = {}
        self._defaults = defaults
        self._on_change = on_change
        self._receipts: dict[str, dict[int, tuple[bytes, Ack]]] = {}

    def receive(self, data: bytes, connection: str, rttm: RttmText | None = None) -> Ack | Error | None:
        """Apply a message from the wire, and return the answer, if it gets one."""
        batch = None
        try:
            if rttm and not data.lstrip().startswith(b"{"):
                with reading("the message"):
                    rttm(data.decode("utf-8-sig"))
                return None
            if batch := protocol.decode_batch(data):
                return self._receive_batch(batch)
            self._apply(protocol.decode_message(data), connection)
        except StreamderError as error:
            return Error.of(error, batch.seq if batch else None)
        return None

    def rttm_reader(self, query: dict[str, str], connection: str) -> RttmText | None:
        """For a connection whose address names a side, and which may so send RTTM text."""
        if not query:
            return None
        try:
            target = msgspec.convert(query, _RttmTarget, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"bad query: {error}") from None
        side = RemoteSide(lambda event: self._apply(event, connection), target.recording, target.source)
        return RttmText(side, offset=target.offset, gap=target.gap)

    def encoded_snapshot(self, key: StreamKey) -> bytes:
        recording, system = key
        return protocol.encode_snapshot(*key, self.recordings[recording].streams[system].snapshot())

    def _receive_batch(self, batch: Batch) -> Ack:
        receipts = self._receipts.get(batch.producer, {})
        digest, expected = blake2b(b"".join(batch.events)).digest(), max(receipts, default=0) + 1
        if batch.seq in receipts:
            if receipts[batch.seq][0] != digest:
                raise ConflictError(f"batch {batch.seq} came before with other events")
            return receipts[batch.seq][1]
        if batch.seq != expected:
            raise ConflictError(f"batch {batch.seq} is out of sequence: expected {expected}")
        ack = Ack(batch.seq, [])
        for index, raw in enumerate(batch.events):
            try:
                self._apply(protocol.decode_message(raw), batch.producer)
            except StreamderError as error:
                ack.errors.append(Refusal(index, error.code, str(error)))
        receipts.pop(batch.seq - REMEMBERED_BATCHES, None)
        self._receipts[batch.producer] = receipts | {batch.seq: (digest, ack)}
        return ack

    def _apply(self, message: Message, sender: str) -> None:
        recording = self.recordings.get(message.recording) or Recording.begun_by(message, self._defaults)
        systems = recording.apply(message, sender)
        self.recordings[recording.name] = recording
        for system in systems or ():
            self._on_change((recording.name, system))
