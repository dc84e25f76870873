"""RTTM: `SPEAKER recording channel onset duration <NA> <NA> speaker <NA> <NA>`."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import quote

import numpy as np

from streamder.core.model.errors import InputError, shown
from streamder.core.model.ticks import SECOND
from streamder.core.model.turns import Turn
from streamder.formats.columns import (
    LEXEME,
    MARKS,
    METADATA,
    NON_LEX,
    NOSCORE,
    SECONDS,
    UNKNOWN_SPEAKER,
    Columns,
    times_in,
)
from streamder.formats.source import Refuse, Source, without_comment

CHUNK_LINES = 4000
FEWEST_FOR_TABLE = 60  # lines; fewer do not repay starting the reader
_NO_LABEL = "<;"  # a speaker cell that starts with one may be no label

# The format's other records. None is a speaker's turn, but most bear on which time is scored.
_OTHER_TYPES = {
    "NOSCORE": NOSCORE,
    "NON-LEX": NON_LEX,
    "LEXEME": LEXEME,
    **dict.fromkeys(["SEGMENT", "SU", "EDIT", "FILLER", "IP", "CB", "A/P"], METADATA),
    **dict.fromkeys(["SPKR-INFO", "NO_RT_METADATA", "NON-SPEECH"]),
}
_ABSENT_OR_NUMBER = re.compile(r"<NA>|N/?A|[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


# A cell that must be one word is read a letter longer, so that a longer word differs from it.
_CELLS = {width: np.dtype(np.dtype("S8, O, U8, f8, f8, S5, S1, O, S5, S5").descr[:width]) for width in (8, 9, 10)}


def read(source: Source) -> Iterator[Columns]:
    return parse(source.lines(), source.refuse)


def parse(text: Iterable[str], refuse: Refuse) -> Iterator[Columns]:
    rest, first = iter(text), 1
    while chunk := list(islice(rest, CHUNK_LINES)):
        if (columns := _as_table(chunk, first) or _line_by_line(chunk, first, refuse)).lines:
            yield columns
        first += len(chunk)


def _as_table(chunk: list[str], first: int) -> Columns | None:
    """By numpy's reader, if every line is a turn with nothing to mend or refuse."""
    width = len(chunk[0].split())
    if width not in _CELLS or len(chunk) < FEWEST_FOR_TABLE:
        return None
    try:
        kind, recordings, channels, onsets, durations, words, _, speakers, *last = np.loadtxt(
            chunk, _CELLS[width], comments=None, unpack=True
        )
    except ValueError:
        return None
    plain = np.logical_and.reduce([kind == b"SPEAKER", durations >= 0, *[cells == b"<NA>" for cells in (words, *last)]])
    labels = speakers.tolist()
    if np.count_nonzero(plain) < len(chunk) or any(label[0] in _NO_LABEL for label in set(labels) - {UNKNOWN_SPEAKER}):
        return None
    numbers, named = range(first, first + len(chunk)), [channels.item(0), *channels[channels != channels[0]].tolist()]
    return Columns(numbers, recordings.tolist(), labels, onsets, durations, True, named, SECONDS, False)


def _line_by_line(chunk: list[str], first: int, refuse: Refuse) -> Columns:
    numbers, cells, starred = [], [], "*" in "".join(chunk)
    for number, fields in enumerate(map(str.split, chunk), first):
        plain = len(fields) == 10 and fields[0] == "SPEAKER" and fields[8] == fields[9] == fields[5] == "<NA>"
        if not plain or fields[7][0] in _NO_LABEL or starred:
            try:
                fields = _tidy(fields)
            except InputError as error:
                refuse(number, error)
                continue
        if fields:
            numbers.append(number)
            cells += fields
    return Columns(numbers, cells[1::10], cells[7::10], cells[3::10], cells[4::10], True, cells[2::10], SECONDS, False)


def turns_in(text: list[str], first: int = 1) -> list[tuple[str, Turn]]:
    """Each line's recording and turn, in the order written. The lines are numbered from `first`."""

    def refuse(number: int, cause: object) -> None:
        refuse_line(first + number - 1, cause)

    return [
        (recording, (None if speaker == UNKNOWN_SPEAKER else speaker, start, end))
        for columns in parse(text, refuse)
        for recording, speaker, start, end in zip(
            columns.recordings or (), columns.speakers, *(times_in(columns, refuse) / SECOND).tolist(), strict=True
        )
        if speaker not in MARKS
    ]


def refuse_line(number: int, cause: object) -> None:
    raise InputError(f"line {number}: {cause}")


def lines(recording: str, turns: Iterable[Turn]) -> Iterator[str]:
    for speaker, start, end in turns:
        label = UNKNOWN_SPEAKER if speaker is None else _field(str(speaker))
        yield f"SPEAKER {_field(recording)} 1 {start:.6f} {end - start:.6f} <NA> <NA> {label} <NA> <NA>\n"


def _field(text: str) -> str:
    """With %-escapes for whatever would break the line, or act on a terminal."""
    return "".join(c if c.isprintable() and c not in " %<;" else quote(c) for c in text) or "%"


def _tidy(fields: list[str]) -> list[str]:
    """The ten fields of a turn or a mark, or none for a line that holds neither."""
    fields = without_comment(fields)
    fields[3:5] = [time.removesuffix("*") for time in fields[3:5]]  # a star says that a time is a guess
    if not fields or fields[0].upper() in _OTHER_TYPES:
        mark = _OTHER_TYPES[fields[0].upper()] if fields else None
        if mark == NOSCORE and len(fields) < 5:
            raise InputError(f"{len(fields)} fields, where a NOSCORE line has recording, channel, onset and duration")
        if not mark or len(fields) < 5 or fields[3].upper() == "<NA>":
            return []
        return [*fields[:4], "0" if fields[4].upper() == "<NA>" else fields[4], "", "", mark, "", ""]
    if fields[0].upper() != "SPEAKER":
        raise InputError(f"an RTTM line starts with SPEAKER, not {shown(fields[0])}")
    if len(fields) < 8:
        raise InputError(f"{len(fields)} fields, where an RTTM line has 8 to 10")
    shifted = fields[7].upper() == "<NA>" and fields[5].upper() != "<NA>"
    if len(fields) > 10 or shifted or not all(map(_ABSENT_OR_NUMBER.fullmatch, fields[8:])):
        raise InputError(f"{len(fields)} fields out of line: is there a space in the recording id or the speaker?")
    return [*fields[:7], "<NA>" if fields[7].upper() == "<NA>" else fields[7], "<NA>", "<NA>"]
