"""Whole lines of a file that is still being written."""

import io
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from streamder.core.model.errors import InputError, LimitError
from streamder.formats.source import STANDARD_INPUT, file_faults, name_of

CHUNK_BYTES = 1 << 18
MAX_LINE_BYTES = 4 << 20
_REMEMBERED_BYTES = 4096


class Rewritten(Exception):
    """What was read is no longer what the file says."""


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self.name, self._path = name_of(path), path
        self.complete = False  # nothing more will be written
        if path == STANDARD_INPUT:
            # Kept on disk, so that it can be read again when another file is rewritten.
            self._folder = TemporaryDirectory(prefix="streamder-", ignore_cleanup_errors=True)
            self._path = Path(self._folder.name, "input")
            threading.Thread(target=self._spool, daemon=True).start()
        self.rewind()

    def rewind(self) -> None:
        self.line = 1  # the number of the next one
        self._offset, self._first, self._last = 0, b"", b""
        self._seen = (0, 0)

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
        self._first = (self._first + data[:_REMEMBERED_BYTES])[:_REMEMBERED_BYTES]
        self._last = (self._last + data[-_REMEMBERED_BYTES:])[-_REMEMBERED_BYTES:]
        self.line += len(lines)
        return lines

    def check(self) -> None:
        """Raise `Rewritten` as `read` would, but take no lines."""
        with file_faults(self.name), suppress(FileNotFoundError):
            self._next_bytes(0)

    def require_exists(self) -> None:
        if self.name != name_of(STANDARD_INPUT) and not self._path.exists():
            raise InputError(f"{self.name}: No such file")

    def _next_bytes(self, about: int) -> bytes:
        with self._path.open("rb") as file:
            status = os.fstat(file.fileno())
            # A write that adds nothing has changed something. A false alarm only costs reading again.
            touched = self._offset == status.st_size == self._seen[0] > 0 and status.st_mtime_ns != self._seen[1]
            self._seen = status.st_size, status.st_mtime_ns
            first = file.read(len(self._first))
            file.seek(self._offset - len(self._last))
            if touched or first != self._first or file.read(len(self._last)) != self._last:
                raise Rewritten
            data = file.read(about)
            rest = file.readline(MAX_LINE_BYTES)
        if len(rest) == MAX_LINE_BYTES:
            raise LimitError(f"{self.name}: a line is past the limit of {MAX_LINE_BYTES:,} bytes")
        return data + rest

    def _spool(self) -> None:
        with self._path.open("wb") as spool:
            while data := os.read(sys.stdin.fileno(), CHUNK_BYTES):
                spool.write(data)
                spool.flush()
        self.complete = True
