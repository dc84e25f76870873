"""A text being read, and what is wrong with it."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO, TypeAlias
from urllib.parse import quote

from streamder.core.model.errors import InputError, shown

FilePath: TypeAlias = str | PathLike[str]
Paths: TypeAlias = FilePath | Iterable[FilePath]
Refuse: TypeAlias = Callable[[int, object], None]  # takes a line number and the cause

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


def files_in(
    paths: Paths, suffixes: list[str], wanted: Callable[[Path], bool] = Path.is_file, otherwise: str | None = None
) -> Iterator[Path]:
    """The named files, and those in named folders. A folder that has none with these endings gives its `otherwise`."""
    if not isinstance(paths, str | PathLike | Iterable):
        raise InputError(f"expected recordings by id, or paths, not {shown(paths)}")
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        if not isinstance(given, str | PathLike):
            raise InputError(f"expected recordings by id, or paths, not a list with {shown(given)}")
        if not (path := Path(given)).is_dir():
            yield path
        elif found := _in_folder(path, suffixes, wanted) or _in_folder(path, [otherwise] if otherwise else [], wanted):
            yield from found
        else:
            raise InputError(f"{path}: the folder has no file to read ({', '.join(suffixes)})")


def _in_folder(folder: Path, suffixes: list[str], wanted: Callable[[Path], bool]) -> list[Path]:
    """At any depth, each name's file with the earliest of these endings."""
    found: dict[Path, Path] = {}
    candidates = [file for file in folder.rglob("*") if file.suffix.lower() in suffixes and file.is_file()]
    for file in sorted(candidates, key=lambda file: (suffixes.index(file.suffix.lower()), file)):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if not hidden and file.with_suffix("") not in found and wanted(file):
            found[file.with_suffix("")] = file
    return list(found.values())


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    piped = path == STANDARD_INPUT
    with (
        file_faults(name_of(path)),
        open(sys.stdin.fileno() if piped else path, encoding="utf-8-sig", closefd=not piped) as text,
    ):
        yield text


@contextmanager
def file_faults(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it with the UTF-8 encoding") from None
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


def file_name(name: str) -> str:
    """A user's name as one visible file or folder, with %-escapes for what a file system would not take."""
    escaped = "".join(c if c.isprintable() and c not in '%/\\:*?"<>|' else quote(c, safe="") for c in name)
    return f"%2E{escaped[1:]}" if escaped.startswith(".") else escaped
