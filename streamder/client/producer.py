"""Delivers messages to `/ingest` exactly once, from a thread of its own."""

import atexit
import logging
import os
import threading
import time
from collections import deque
from secrets import token_hex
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
    counted,
    error_from_code,
)
from streamder.core.model.events import REFERENCE_SOURCE, Close, Fail, SideEvent, to_reason
from streamder.live import protocol
from streamder.live.protocol import Batch, Error, Request

BATCH_EVENTS = 1000
BATCH_BYTES = protocol.MAX_MESSAGE_BYTES - 10_000  # leaves room for the envelope and its commas
ACK_DEADLINE = 30.0
PARTING_TIMEOUT = 2.0
LINGER = 0.002  # lets the events of one step travel together

log = logging.getLogger("streamder")


class Producer:
    """`send` queues. One batch is in flight at a time, and is sent again until it is acknowledged."""

    def __init__(self, url: str, *, token: str | None = None, queue: int = 100_000, timeout: float = 60.0) -> None:
        self._address = transport.endpoint(url, "/ingest")
        self._options = transport.socket_options(self._address, token)
        self._capacity, self._timeout = queue, timeout
        self._id, self._seq = uuid4().hex, 1
        self._queue: deque[bytes] = deque()  # everything not yet acknowledged
        self._in_flight: list[bytes] = []
        self._refusals: list[StreamderError] = []
        self._fatal: StreamderError | None = None
        self._trouble: str | None = None  # why the server is not taking events, while it is not
        self._unfinished: set[tuple[str, str, str | None]] = set()  # each run's recording, system and id
        self._process = os.getpid()
        self._connected = self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="streamder producer", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._connected or self._fatal)
            self._raise_refusals()
        atexit.register(self._leave)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """An exception marks the runs that are still being written as failed."""
        if os.getpid() != self._process:
            return
        try:
            if error is None:
                self.flush()
        except BaseException as raised:
            error = raised
            raise
        finally:
            atexit.unregister(self._leave)
            try:
                if error is not None:
                    self._leave(error)
            finally:
                with self._changed:
                    self._stopped = True
                    self._changed.notify_all()
        self._thread.join(0 if error else PARTING_TIMEOUT)  # so that the server knows that it has gone

    def send(self, message: Request) -> None:
        """Queue a message, then raise any refusal of an earlier one."""
        encoded = protocol.encode(message)
        if len(encoded) > BATCH_BYTES:
            raise LimitError(
                f"an event of {len(encoded):,} bytes is past the limit of {BATCH_BYTES:,}: send it in parts"
            )
        self._require_own_process()
        with self._changed:
            if self._stopped or not self._connected:
                raise ServerError("the connection is not open: use it inside its `with` block")
            while len(self._queue) >= self._capacity and not self._fatal:
                # A healthy server soon makes room. One that is known to be down must not stall the diarizer.
                if self._trouble or not self._wait_for_ack(self._timeout, or_trouble=True):
                    raise BufferFullError(f"the queue is full: {self._backlog()}")
            self._queue.append(encoded)
            self._note_run(message)
            if len(self._queue) == 1:
                self._changed.notify_all()
            self._raise_refusals()

    def flush(self, leaving: int = 0, timeout: float | None = None) -> None:
        """Wait until at most `leaving` messages are unacknowledged, and raise any refusal."""
        self._require_own_process()
        with self._changed:
            while len(self._queue) > leaving and not self._fatal:
                if not self._wait_for_ack(timeout or self._timeout):
                    raise ServerError(f"gave up after {timeout or self._timeout:g} s: {self._backlog()}")
            self._raise_refusals()

    def _wait_for_ack(self, timeout: float, or_trouble: bool = False) -> bool:
        seq = self._seq
        return self._changed.wait_for(
            lambda: bool(self._seq > seq or self._fatal or (or_trouble and self._trouble)), timeout
        )

    def expect(self, recording: str, system: str, run: str) -> None:
        """Count a run as being written, though it has said nothing yet."""
        self._unfinished.add((recording, system, run))

    def _require_own_process(self) -> None:
        if os.getpid() != self._process:
            raise ServerError("a connection does not survive a fork: call `connect` in the child process")

    def _note_run(self, message: Request) -> None:
        if isinstance(message, SideEvent) and message.source != REFERENCE_SOURCE:
            change = self._unfinished.discard if isinstance(message, Close | Fail) else self._unfinished.add
            change((message.recording, message.source, message.run))

    def _leave(self, error: BaseException | None = None) -> None:
        """Deliver what can be, and log what cannot: raising would hide `error`, or go unheard as Python exits."""
        if os.getpid() != self._process:
            return
        with self._changed:
            owed = len(self._queue)
            for recording, system, run in self._unfinished if error else ():
                self._queue.append(protocol.encode(Fail(recording, system, to_reason(error), run=run)))
            reports = len(self._queue) - owed
            self._changed.notify_all()
        try:
            self.flush(timeout=PARTING_TIMEOUT)
        except StreamderError as fault:
            if not self._queue and not isinstance(error, StreamderError):
                log.warning("streamder: %s", fault)
        finally:
            if (lost := len(self._queue) - reports) > 0:
                log.warning("streamder: %s may be lost, not acknowledged by %s", counted(lost, "event"), self._address)

    def _backlog(self) -> str:
        return f"{len(self._queue):,} events wait for {self._address} ({self._trouble or 'no answer'})"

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
                with self._changed:
                    self._trouble = str(fault) or "no answer"
                    self._changed.notify_all()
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
                self._in_flight, self._seq, self._trouble = [], self._seq + 1, None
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


def new_run_id() -> str:
    return token_hex(6)
