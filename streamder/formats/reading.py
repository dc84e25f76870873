"""Files, folders and standard input to turns, whatever their format."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from streamder.core.model.errors import InputError, named_in_errors
from streamder.formats import fields, rttm, segments, sheets, transcripts
from streamder.formats.columns import Columns, Corpus, Gatherer
from streamder.formats.events import holds_events, read_references, read_runs
from streamder.formats.source import Paths, Problems, Refuse, files_in, name_of, opened, without_comment

Parser: TypeAlias = Callable[[Iterable[str], Refuse], Iterator[Columns]]

# Of a folder's files that differ only in their ending, the first kind here is read.
PARSERS: dict[str, Parser] = {
    ".rttm": rttm.parse,
    ".stm": transcripts.parse_stm,
    ".json": segments.parse,
    ".lab": transcripts.parse_labels,
    ".csv": sheets.parse,
    ".tsv": sheets.parse,
}
_TIME = r"[\d.][\d.,:]*([eE][-+]?\d+)?"
_TIMES = rf"-?{_TIME}\s+{_TIME}(\s|$)"
_JSON = re.compile(r"\s*(\{|\[\s*[]{])")
_LINES: dict[str, Parser] = {
    r"(?i)(speaker\s+\S+\s+\S+\s+-?[\d.]|spkr-info\s)": rttm.parse,
    _TIMES: transcripts.parse_labels,
    rf"\S+\s+\S+\s+\S+\s+{_TIMES}": transcripts.parse_stm,
}


def read_turns(paths: Paths, *, is_reference: bool = False) -> Corpus:
    """Turns by recording id. "-" is standard input. docs/formats.md lists the formats."""
    problems = Problems()
    gatherer = Gatherer(is_reference)
    played = Corpus()
    for path in files_in(paths, [*PARSERS, ".txt"], _may_hold_turns, otherwise=".jsonl"):
        with opened(path) as text:
            head = _head(text)
            if holds_events(head):
                with named_in_errors(name_of(path)):
                    played.join(_read_events(chain(head, text), is_reference))
            else:
                _read(path, head, text, gatherer, problems)
    problems.check()
    return gatherer.corpus().join(played)


def _read_events(lines: Iterable[str], is_reference: bool) -> Corpus:
    if is_reference:
        return Corpus(read_references(lines))
    return Corpus.of_runs(read_runs(lines))


def _read(path: Path, head: list[str], text: Iterator[str], gatherer: Gatherer, problems: Problems) -> None:
    if not any(map(str.strip, head)):
        return
    name, before, turns = name_of(path), len(problems), 0
    parse = PARSERS.get(path.suffix.lower()) or _recognise(head)
    if parse is None:
        problems.add(name, 0, "no turns recognised: not RTTM, STM, JSON, labels, or a table with a header")
        return
    refuse = partial(problems.add, name, unit="segment" if parse is segments.parse else "line")
    try:
        for columns in parse(chain(head, text), refuse):
            gatherer.add(path.stem, columns, refuse)
            turns += len(columns.lines)
    except InputError as error:
        if len(problems) > before:
            raise
        problems.add(name, 0, error)
    if not turns and len(problems) == before:
        problems.add(name, 0, "no turns in this file; for a recording with no speech, give an empty file")


def _head(text: Iterator[str]) -> list[str]:
    """The first lines, reaching past any blank ones."""
    head = list(islice(text, sheets.HEADER_WITHIN))
    while head and not head[-1].strip() and (more := next(text, None)) is not None:
        head.append(more)
    return head


def _recognise(head: list[str]) -> Parser | None:
    """The format of a text whose name does not tell."""
    if _JSON.match("".join(head)):
        return segments.parse
    with suppress(InputError):
        sheets.find_header(head, fields.TURN_FIELDS, fields.lacking)
        return sheets.parse
    lines = [line.strip() for line in head if without_comment(line.split())]
    return next((parser for line in lines for pattern, parser in _LINES.items() if re.match(pattern, line)), None)


def _may_hold_turns(path: Path) -> bool:
    """A folder's text files may be Audacity's labels, or just notes and logs."""
    if path.suffix.lower() not in (".txt", ".jsonl"):
        return True
    with opened(path) as text:
        return _recognise(_head(text)) is not None if path.suffix.lower() == ".txt" else holds_events(_head(text))
