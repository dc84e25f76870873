"""Delivers messages to `/ingest` exactly once, from a thread of its own."""

import threading
import time
from collections import deque
from contextlib import suppress
from types import TracebackType
from typing import Self
from uuid import uuid4

from msgspec import Raw
from websockets.sync.client import ClientConnection, connect

from streamder.client import transport
from streamder.core.model.errors import (
    BufferFullError,
    LimitError,
    ServerError,
    StorageError,
    StreamderError,
    error_from_code,
)
from streamder.live import protocol
from streamder.live.protocol import Batch, Error, Request

BATCH_EVENTS = 1000
BATCH_BYTES = protocol.MAX_MESSAGE_BYTES - 10_000  # leaves room for the envelope and its commas
ACK_DEADLINE = 30.0
PARTING_TIMEOUT = 2.0
LINGER = 0.002  # lets the events of one step travel together


class Producer:
    """`send` only queues. One batch is in flight at a time, and is sent again until it is acknowledged."""

    def __init__(self, url: str, *, token: str | None = None, queue: int = 100_000, timeout: float = 60.0) -> None:
        self._address = transport.endpoint(url, "/ingest")
        self._options = transport.options(token)
        self._capacity, self._timeout = queue, timeout
        self._id, self._seq = uuid4().hex, 1
        self._queue: deque[bytes] = deque()  # everything not yet acknowledged
        self._in_flight: list[bytes] = []
        self._refusals: list[StreamderError] = []
        self._fatal: StreamderError | None = None
        self._trouble = "no answer"
        self._connected = self._stopped = False
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, name="streamder producer", daemon=True).start()
        with self._changed:
            self._changed.wait_for(lambda: self._connected or self._fatal)
            self._raise_refusals()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        try:
            if kind is None:
                self.flush()
            else:
                with suppress(StreamderError):  # deliver what can be, without hiding the caller's own error
                    self.flush(timeout=PARTING_TIMEOUT)
        finally:
            with self._changed:
                self._stopped = True
                self._changed.notify_all()

    def send(self, message: Request) -> None:
        """Queue a message, then raise any refusal of an earlier one."""
        encoded = protocol.encode(message)
        if len(encoded) > BATCH_BYTES:
            raise LimitError(
                f"an event of {len(encoded):,} bytes is past the limit of {BATCH_BYTES:,}: send it in parts"
            )
        with self._changed:
            if self._stopped or not self._connected:
                raise ServerError("the connection is not open: use it inside its `with` block")
            if len(self._queue) >= self._capacity and not self._fatal:
                raise BufferFullError(f"the queue is full: {self._backlog()}")
            self._queue.append(encoded)
            if len(self._queue) == 1:
                self._changed.notify_all()
            self._raise_refusals()

    def flush(self, leaving: int = 0, timeout: float | None = None) -> None:
        """Wait until at most `leaving` messages are unacknowledged, and raise any refusal."""
        with self._changed:
            while len(self._queue) > leaving and not self._fatal:
                if not self._changed.wait(timeout or self._timeout):
                    raise ServerError(f"gave up after {self._timeout:g} s: {self._backlog()}")
            self._raise_refusals()

    def _backlog(self) -> str:
        return f"{len(self._queue):,} events wait for {self._address} ({self._trouble})"

    def _raise_refusals(self) -> None:
        if self._fatal:
            raise self._fatal
        if self._refusals:
            first, *others = self._refusals
            self._refusals = []
            raise type(first)(f"{first} (and {len(others):,} more refused)") if others else first

    def _run(self) -> None:
        try:
            self._deliver_forever()
        except Exception as error:  # whatever it is, the caller must hear of it rather than wait
            with self._changed:
                self._fatal = error if isinstance(error, StreamderError) else ServerError(repr(error))
                self._changed.notify_all()

    def _deliver_forever(self) -> None:
        delays, seq = transport.backoff(), self._seq
        while not self._stopped:
            try:
                with connect(self._address, **self._options) as connection:
                    self._deliver(connection)
            except transport.NETWORK_FAULTS as fault:
                transport.give_up_if_hopeless(fault, self._address, self._connected)
                self._trouble = str(fault) or "no answer"
                if self._seq > seq:
                    delays, seq = transport.backoff(), self._seq
                time.sleep(next(delays))

    def _deliver(self, connection: ClientConnection) -> None:
        if not self._connected:
            with self._changed:
                self._connected = True
                self._changed.notify_all()
        while self._in_flight or self._fill_batch():
            connection.send(protocol.encode(Batch(self._id, self._seq, list(map(Raw, self._in_flight)))), text=True)
            reply = protocol.decode_reply(connection.recv(ACK_DEADLINE, decode=False))
            if isinstance(reply, Error):
                if reply.code == StorageError.code:
                    raise OSError(reply.message)  # passes, like a fault of the network
                raise error_from_code(reply.code, reply.message)
            with self._changed:
                for refusal in reply.errors:
                    event = protocol.excerpt(self._in_flight[refusal.index])
                    self._refusals.append(error_from_code(refusal.code, f"{refusal.message}, in {event}"))
                for _ in self._in_flight:
                    self._queue.popleft()
                self._in_flight, self._seq = [], self._seq + 1
                self._changed.notify_all()

    def _fill_batch(self) -> bool:
        """Wait for something to send. False once stopped."""
        if not self._queue:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._stopped)
            time.sleep(LINGER)
        with self._changed:
            size = 0
            for encoded in self._queue:
                size += len(encoded)
                if size > BATCH_BYTES or len(self._in_flight) == BATCH_EVENTS:
                    break
                self._in_flight.append(encoded)
            return not self._stopped
