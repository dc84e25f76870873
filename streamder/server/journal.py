"""The SQLite file that holds every event, and checkpoints to restart from. docs/server.md gives its format."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import msgspec

from streamder.core.model.errors import InputError, StorageError, require_known_format
from streamder.live.protocol import Refusal, StreamKey

APPLICATION_ID = int.from_bytes(b"sDER")
VERSION = 1
IN_MEMORY = ":memory:"
REMEMBERED_BATCHES = 64
REMEMBERED_SECONDS = 30 * 86400

_SCHEMA = f"""
BEGIN;
CREATE TABLE recordings (name TEXT PRIMARY KEY, settings BLOB NOT NULL, checkpointed INTEGER NOT NULL DEFAULT 0);
CREATE TABLE checkpoints (recording TEXT PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, state BLOB NOT NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording TEXT NOT NULL REFERENCES recordings ON DELETE CASCADE,
    entries BLOB NOT NULL
);
CREATE INDEX events_by_recording ON events (recording, id);
CREATE TABLE streams (
    recording TEXT REFERENCES recordings ON DELETE CASCADE, system TEXT, snapshot BLOB NOT NULL,
    PRIMARY KEY (recording, system)
);
CREATE TABLE receipts (producer TEXT, seq INTEGER, at REAL, receipt BLOB, PRIMARY KEY (producer, seq)) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Entry(msgspec.Struct, array_like=True, gc=False):
    """A message as it came. One that is not `applied` was a repeat or too late, and moved only a counter."""

    sender: str
    message: bytes
    applied: bool


class Receipt(msgspec.Struct):
    """How far a batch has been applied: a long one can span commits."""

    digest: bytes
    done: int = 0
    errors: list[Refusal] = []


class Change(msgspec.Struct):
    """What has happened to one recording, in the order of the fields."""

    deleted: bool = False
    settings: bytes | None = None  # if it is new
    before_checkpoint: list[Entry] = []
    checkpoint: bytes | None = None
    snapshots: dict[str, bytes] = {}
    entries: list[Entry] = []


Receipts: TypeAlias = dict[tuple[str, int], bytes]
_decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode


class Journal:
    """Use from one thread at a time."""

    def __init__(self, path: str, *, serving: bool) -> None:
        self._path = path
        self._lock: sqlite3.Connection | None = None
        with self._faults():
            if path == IN_MEMORY:
                self._db = sqlite3.connect(path, check_same_thread=False)
            elif serving:
                _create_private(Path(path))
                self._db = sqlite3.connect(Path(path).resolve(), check_same_thread=False)
            else:
                self._db = sqlite3.connect(f"{Path(path).resolve(strict=True).as_uri()}?mode=ro", uri=True)
            try:
                is_new = self._check_format()
                if serving:
                    self._take_over(is_new)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._db.close()
        if self._lock:
            self._lock.close()

    def write(self, changes: dict[str, Change], receipts: Receipts) -> None:
        """All of it, durably, or none of it."""
        now = time.time()
        with self._faults(), self._db as db:
            for name, change in changes.items():
                self._write_change(name, change)
            db.executemany("REPLACE INTO receipts VALUES (?, ?, ?, ?)", [(*key, now, r) for key, r in receipts.items()])
            old = [(producer, seq - REMEMBERED_BATCHES) for producer, seq in receipts]
            db.executemany("DELETE FROM receipts WHERE producer = ? AND seq <= ?", old)

    def forget_old_producers(self) -> None:
        with self._faults(), self._db as db:
            db.execute("DELETE FROM receipts WHERE at < ?", [time.time() - REMEMBERED_SECONDS])

    def recordings(self) -> dict[str, bool]:
        """Every name, and whether it has events after its checkpoint."""
        newer = "SELECT 1 FROM events WHERE recording = name AND id > checkpointed"
        with self._faults():
            return dict(self._db.execute(f"SELECT name, EXISTS ({newer}) FROM recordings"))

    def snapshots(self) -> dict[StreamKey, bytes]:
        """Each stream's, as of its checkpoint."""
        with self._faults():
            return {(name, system): text for name, system, text in self._db.execute("SELECT * FROM streams")}

    def recording(self, name: str) -> tuple[bytes, bytes | None, int] | None:
        """Its settings, its checkpoint, and the last row of events that this covers."""
        query = "SELECT settings, state, checkpointed FROM recordings LEFT JOIN checkpoints ON recording = name"
        with self._faults():
            row: tuple[bytes, bytes | None, int] | None = self._db.execute(f"{query} WHERE name = ?", [name]).fetchone()
        return row

    def entries(self, name: str, after: int = 0) -> Iterator[Entry]:
        query = "SELECT entries FROM events WHERE recording = ? AND id > ? ORDER BY id"
        with self._faults(), closing(self._db.execute(query, [name, after])) as rows:
            for (packed,) in rows:
                yield from _decode_entries(packed)

    def receipt(self, producer: str, seq: int) -> tuple[int, Receipt | None]:
        """The producer's latest seq, and the receipt for this one."""
        with self._faults():
            found = dict(self._db.execute("SELECT seq, receipt FROM receipts WHERE producer = ?", [producer]))
        return max(found, default=0), msgspec.msgpack.decode(found[seq], type=Receipt) if seq in found else None

    def _write_change(self, name: str, change: Change) -> None:
        db = self._db
        if change.deleted:
            db.execute("DELETE FROM recordings WHERE name = ?", [name])
        if change.settings is not None:
            db.execute("INSERT INTO recordings (name, settings) VALUES (?, ?)", [name, change.settings])
        self._append(name, change.before_checkpoint)
        if change.checkpoint is not None:
            latest = "SELECT coalesce(max(id), 0) FROM events WHERE recording = name"
            db.execute(f"UPDATE recordings SET checkpointed = ({latest}) WHERE name = ?", [name])
            db.execute("REPLACE INTO checkpoints VALUES (?, ?)", [name, change.checkpoint])
            db.executemany(
                "REPLACE INTO streams VALUES (?, ?, ?)", [(name, *each) for each in change.snapshots.items()]
            )
        self._append(name, change.entries)

    def _append(self, name: str, entries: list[Entry]) -> None:
        if entries:
            self._db.execute("INSERT INTO events VALUES (NULL, ?, ?)", [name, msgspec.msgpack.encode(entries)])

    def _check_format(self) -> bool:
        """Whether the file is still empty."""
        application, version, tables = (
            self._db.execute(query).fetchone()[0]
            for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
        )
        if tables and application != APPLICATION_ID:
            raise InputError(f"{self._path} is not a streamder journal")
        require_known_format(self._path, version, VERSION)
        return not tables

    def _take_over(self, is_new: bool) -> None:
        if self._path != IN_MEMORY:
            # Locking a file beside it leaves the journal open to `export`, and ends with the process.
            path = Path(self._path).resolve()
            _create_private(lock := Path(f"{path}-lock"))
            self._lock = sqlite3.connect(lock, timeout=0, check_same_thread=False)
            try:
                self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise InputError(
                    f"{self._path} is being served by another process: give this one its own --db"
                ) from None
            for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
                if file.exists():
                    file.chmod(0o600)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
        )
        if is_new:
            self._db.executescript(_SCHEMA)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as fault:
            raise StorageError(f"journal {Path(self._path).name}: {getattr(fault, 'strerror', fault)}") from None


def _create_private(path: Path) -> None:
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
