"""Whole lines of a file that is still being written."""

import io
import os
import sys
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from streamder.core.model.errors import InputError, LimitError
from streamder.formats.source import STANDARD_INPUT, file_faults, name_of

CHUNK_BYTES = 1 << 18
MAX_LINE_BYTES = 4 << 20
_CHECKING_SHARE = 0.05  # of the time, at most, goes on reading again what was read before


class Rewritten(Exception):
    """What was read is no longer what the file says."""


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self.name, self._path = name_of(path), path
        self.complete = False  # nothing more will be written
        self._piped = path == STANDARD_INPUT or path.is_fifo() or path.is_char_device()
        if self._piped:
            # Kept on disk, so that it can be read again when another file is rewritten.
            self._folder = TemporaryDirectory(prefix="streamder-", ignore_cleanup_errors=True)
            self._path = Path(self._folder.name, "input")
            threading.Thread(target=self._spool, args=[path], daemon=True).start()
        self.rewind()

    def rewind(self) -> None:
        self.line = 1  # the number of the next one
        self._offset, self._last, self._checksum = 0, b"", 0  # the last bytes, and the sum of all, that were read
        self._checked: tuple[int, int, int] | None = None  # the file's state when it was last seen to hold them
        self._next_check = 0.0

    def read(self) -> list[str]:
        """The next lines, or none for now. A last line with no end waits until the file is complete."""
        complete = self.complete
        with file_faults(self.name):
            try:
                data = self._next_bytes(CHUNK_BYTES)
            except FileNotFoundError:
                return []
            if not complete:
                data = data[: data.rfind(b"\n") + 1]
            lines = list(io.StringIO(data.decode("utf-8-sig"), newline=None))
        self._offset += len(data)
        self._last, self._checksum = (self._last + data[-4096:])[-4096:], zlib.crc32(data, self._checksum)
        self.line += len(lines)
        return lines

    def check(self) -> None:
        """Raise `Rewritten` as `read` would, but take no lines."""
        with file_faults(self.name), suppress(FileNotFoundError):
            self._next_bytes(0)

    def require_exists(self) -> None:
        if not self._piped and not self._path.exists():
            raise InputError(f"{self.name}: No such file")

    def _next_bytes(self, about: int) -> bytes:
        with self._path.open("rb") as file:
            self._require_unchanged(file)
            data = file.read(about)
            rest = file.readline(MAX_LINE_BYTES)
        if len(rest) == MAX_LINE_BYTES:
            raise LimitError(f"{self.name}: a line is past the limit of {MAX_LINE_BYTES:,} bytes")
        return data + rest

    def _require_unchanged(self, file: BinaryIO) -> None:
        """The last bytes are compared at every read. All the rest are as often as time allows, and before the end."""
        status, began = os.fstat(file.fileno()), time.monotonic()
        state = status.st_ino, status.st_size, status.st_ctime_ns
        # File times are coarse, so a write just after a check may leave the state as it was.
        suspect = state != self._checked or time.time() - status.st_ctime < 0.05
        if suspect and not self._piped and (self.complete or began >= self._next_check):
            checksum = 0
            for start in range(0, self._offset, CHUNK_BYTES):
                checksum = zlib.crc32(file.read(min(CHUNK_BYTES, self._offset - start)), checksum)
            if checksum != self._checksum:
                raise Rewritten
            self._checked, self._next_check = state, began + (time.monotonic() - began) / _CHECKING_SHARE
        file.seek(self._offset - len(self._last))
        if file.read(len(self._last)) != self._last:
            raise Rewritten

    def _spool(self, pipe: Path) -> None:
        descriptor = sys.stdin.fileno() if pipe == STANDARD_INPUT else os.open(pipe, os.O_RDONLY)
        with self._path.open("wb") as spool:
            while data := os.read(descriptor, CHUNK_BYTES):
                spool.write(data)
                spool.flush()
        self.complete = True
