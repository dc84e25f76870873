"""Paths: which files they stand for, and what recordings those are called."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

from streamder.core.model.errors import InputError, shown

FilePath: TypeAlias = str | PathLike[str]
Paths: TypeAlias = FilePath | Iterable[FilePath]


def ending_of(path: Path) -> str:
    """Before any `.gz`. A name that has none is its own ending, as Kaldi's `rttm` and `segments` are."""
    name = path.name.lower().removesuffix(".gz")
    return "." + name.rpartition(".")[2]


def stem_of(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def files_in(
    paths: Paths, endings: list[str], wanted: Callable[[Path], bool] = Path.is_file, otherwise: str | None = None
) -> list[Path]:
    """The named files, and those in named folders, each once.

    A folder in which none is wanted gives its files that end in `otherwise`.
    """
    if not isinstance(paths, str | PathLike | Iterable):
        raise InputError(f"expected recordings by id, or paths, not {shown(paths)}")
    files = []
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        if not isinstance(given, str | PathLike):
            raise InputError(f"expected recordings by id, or paths, not a list with {shown(given)}")
        if not (path := Path(given)).is_dir():
            files.append(path)
        elif found := _in_folder(path, endings, wanted) or (otherwise and _in_folder(path, [otherwise], Path.is_file)):
            files += found
        else:
            raise InputError(f"{path}: the folder has no file to read ({', '.join(endings)})")
    return list({os.path.abspath(file): file for file in files}.values())


def _in_folder(folder: Path, endings: list[str], wanted: Callable[[Path], bool]) -> list[Path]:
    """At any depth, each name's file with the earliest of these endings."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not re.fullmatch(r"\..*|split\d+", name))  # Kaldi's copies
        here = [Path(parent, name) for name in names if not name.startswith(".")]
        found: dict[str, Path] = {}
        ranked = [(endings.index(ending), file.name, file) for file in here if (ending := ending_of(file)) in endings]
        for _, name, file in sorted(ranked):
            key = stem_of(file) if "." in name.removesuffix(".gz") else ""
            if key not in found and not (found and name == "segments") and file.is_file() and wanted(file):
                found[key] = file
        files += found.values()
    return files


def recording_names(files: Collection[Path]) -> dict[Path, str]:
    """Each file's name without its ending. Files of one name are told apart by their folders."""
    alike = defaultdict(list)
    for file in files:
        alike[stem_of(file)].append(file)
    return {file: name for stem, group in alike.items() for file, name in _told_apart(stem, group, len(alike) > 1)}


def _told_apart(stem: str, files: list[Path], keep_stem: bool) -> Iterator[tuple[Path, str]]:
    """`a/out/x.json` and `b/out/x.json` are `a` and `b`, or `a/x` and `b/x`."""
    folders = [Path(os.path.abspath(file)).parent.parts for file in files]
    first = _parts_in_common(folders)
    shared_last = _parts_in_common([parts[first:][::-1] for parts in folders])
    for file, parts in zip(files, folders, strict=True):
        own = parts[first : len(parts) - shared_last]
        yield file, "/".join([*own, stem] if keep_stem or not own else own)


def _parts_in_common(paths: list[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def file_name(name: str) -> str:
    """A user's name as one visible file or folder, with %-escapes for what a file system would not take."""
    escaped = "".join(c if c.isprintable() and c not in '%/\\:*?"<>|' else quote(c, safe="") for c in name)
    return f"%2E{escaped[1:]}" if escaped.startswith(".") else escaped
