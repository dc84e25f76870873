"""A journal's room on disk: giving it back after a deletion, and keeping enough in hand to delete at all."""

import sqlite3
from contextlib import suppress
from pathlib import Path

RESERVE_BYTES = 4 << 20
_PAGES_AT_ONCE = 200  # that are moved to shrink the file; each needs room in the WAL meanwhile


class Space:
    def __init__(self, db: sqlite3.Connection, path: Path | None) -> None:
        self._db, self._reserve = db, path and Path(f"{path}-reserve")
        self._untidy = True  # something that was deleted may still be in the file or its WAL

    def used(self) -> int:
        pages, free, size = (self._pragma(name) for name in ("page_count", "freelist_count", "page_size"))
        return (pages - free) * size

    def make_room(self) -> None:
        """Deleting is a write too, so a full disk would refuse it."""
        if self._reserve:
            self._reserve.unlink(missing_ok=True)
        self._untidy = True
        with suppress(sqlite3.Error):
            self._empty_wal()

    def shrink(self) -> None:
        """Shrink the file and empty the WAL. If a reader or a full disk is in the way, `tidy` goes on later."""
        self._untidy = True
        self.tidy()

    def tidy(self) -> None:
        if not self._untidy:
            return
        with suppress(sqlite3.Error, OSError):
            while self._empty_wal() and self._pragma("auto_vacuum") and self._pragma("freelist_count"):
                self._db.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
            if self._empty_wal():
                self._keep_reserve()
                self._untidy = False

    def _keep_reserve(self) -> None:
        if self._reserve and not self._reserve.exists():
            try:
                self._reserve.touch(0o600)
                self._reserve.write_bytes(bytes(RESERVE_BYTES))
            except OSError:  # the journal needs what little there is
                self._reserve.unlink(missing_ok=True)

    def _empty_wal(self) -> bool:
        """It does not wait for a reader, such as `export`."""
        patience = self._pragma("busy_timeout")
        self._db.execute("PRAGMA busy_timeout = 0")
        try:
            return not self._pragma("wal_checkpoint(TRUNCATE)")
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {patience}")

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])
