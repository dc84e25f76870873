"""A text being read, and what is wrong with it."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO, TypeAlias

from streamder.core.errors import InputError

FilePath: TypeAlias = str | PathLike[str]
Paths: TypeAlias = FilePath | Iterable[FilePath]

STANDARD_INPUT = Path("-")
SHOWN_PROBLEMS = 20
MAX_PROBLEMS = 1000


class Problems:
    """Bad lines, kept so that they can all be named at once."""

    def __init__(self) -> None:
        self._found: list[tuple[str, int, str]] = []

    def add(self, file: str, line: int, cause: object) -> None:
        self._found.append((file, line, str(cause)))
        if len(self._found) >= MAX_PROBLEMS:
            self.check()

    def __bool__(self) -> bool:
        return bool(self._found)

    def check(self) -> None:
        if not self._found:
            return
        lines = [f"{file}, line {line}: {cause}" for file, line, cause in sorted(self._found)[:SHOWN_PROBLEMS]]
        if (more := len(self._found) - SHOWN_PROBLEMS) > 0:
            lines.append(f"and {'at least ' * (len(self._found) >= MAX_PROBLEMS)}{more} more")
        raise InputError("\n".join(lines))


def files_in(paths: Paths, suffixes: Iterable[str]) -> Iterator[Path]:
    """The named files, and in named folders, at any depth, the files with one of these endings."""
    wanted = list(suffixes)
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        if not path.is_dir():
            yield path
            continue
        found = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in wanted
            and file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if not found:
            raise InputError(f"{path}: the folder has no {', '.join(wanted)} file")
        yield from found


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    piped = path == STANDARD_INPUT
    try:
        with open(sys.stdin.fileno() if piped else path, encoding="utf-8-sig", closefd=not piped) as text:
            yield text
    except UnicodeDecodeError:
        raise InputError(f"{name_of(path)}: not UTF-8 text; save it with the UTF-8 encoding") from None
    except OSError as error:
        raise InputError(f"{name_of(path)}: {error.strerror}") from None
