"""A text being read, and what is wrong with it."""

import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TextIO, TypeAlias

from streamder.core.model.errors import InputError
from streamder.formats.fields import Fields

Refuse: TypeAlias = Callable[[int, object], None]  # takes a line number and the cause

HEAD_LINES = 50  # in which a format shows itself; titles and notes may come before a header
STANDARD_INPUT = Path("-")
SHOWN_PROBLEMS = 20
MAX_PROBLEMS = 1000


class Problems:
    """Bad lines, kept so that they can all be named at once."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int], str] = {}

    def add(self, file: str, number: int, cause: object, unit: str = "line") -> None:
        """Number 0 is the file as a whole. A line's first problem is the one that is kept."""
        self._found.setdefault((file, number), f"{file}, {unit} {number}: {cause}" if number else f"{file}: {cause}")
        if len(self._found) >= MAX_PROBLEMS:
            self.check()

    def __len__(self) -> int:
        return len(self._found)

    def check(self) -> None:
        if not self._found:
            return
        lines = [problem for _, problem in sorted(self._found.items())[:SHOWN_PROBLEMS]]
        if (more := len(self._found) - SHOWN_PROBLEMS) > 0:
            lines.append(f"and {'at least ' * (len(self._found) >= MAX_PROBLEMS)}{more} more")
        raise InputError("\n".join(lines))


class Source:
    """An open file as a reader gets it, with what the user has said that it holds."""

    def __init__(self, path: Path, text: TextIO, fields: Fields, problems: Problems) -> None:
        self.path, self.fields, self._text, self._problems = path, fields, text, problems
        self.counts_in = "line"  # a reader that numbers something else says so

    @cached_property
    def head(self) -> list[str]:
        """The first lines, reaching past any blank ones."""
        head = list(islice(self._text, HEAD_LINES))
        while head and not head[-1].strip() and (more := next(self._text, None)) is not None:
            head.append(more)
        return head

    def lines(self) -> Iterator[str]:
        return chain(self.head, self._text)

    def text(self) -> str:
        return "".join(self.head) + self._text.read()

    def data(self) -> bytes:
        """For the formats that state their own encoding."""
        return self.text().encode() if "head" in vars(self) else self._text.buffer.read()

    def refuse(self, number: int, cause: object) -> None:
        self._problems.add(name_of(self.path), number, cause, self.counts_in)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def opened(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    piped = path == STANDARD_INPUT
    with (
        file_faults(name_of(path)),
        gzip.open(path, "rt", encoding="utf-8-sig", errors=errors)
        if path.suffix.lower() == ".gz"
        else open(
            sys.stdin.fileno() if piped else path, encoding="utf-8-sig", errors=errors, closefd=not piped
        ) as text,
    ):
        yield text


@contextmanager
def file_faults(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it with the UTF-8 encoding") from None
    except (EOFError, zlib.error):
        raise InputError(f"{name}: the compressed file is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None


_COMMENT = re.compile(r";|#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!


def without_comment(fields: list[str]) -> list[str]:
    """A line's fields, up to any comment."""
    if fields:
        fields[0] = fields[0].lstrip("\ufeff")  # left inside by joining files
    if not any(fields) or _COMMENT.match(fields[0]):
        return []
    return next((fields[:index] for index, field in enumerate(fields) if field.startswith(";;")), fields)
