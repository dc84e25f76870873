"""CSV and TSV with a header, as scripts and spreadsheets write them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice

from streamder.core.model.errors import InputError, shown
from streamder.formats import fields
from streamder.formats.columns import UNKNOWN_SPEAKER, Columns
from streamder.formats.source import Refuse

HEADER_WITHIN = 50  # lines; titles and notes may come first
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # a fraction or thousands?
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def parse(lines: Iterable[str], refuse: Refuse) -> Iterator[Columns]:
    numbers, cells, milliseconds = read_table(lines, refuse, fields.TURN_FIELDS, fields.lacking)
    end = "end" if "end" in cells else "duration"
    starts, ends = plain_numbers([cells["start"], cells[end]], numbers, refuse)
    speakers = [speaker or UNKNOWN_SPEAKER for speaker in cells["speaker"]]
    units = milliseconds["start"], milliseconds[end]
    yield Columns(numbers, cells.get("recording"), speakers, starts, ends, end == "duration", milliseconds=units)


def read_table(
    lines: Iterable[str],
    refuse: Refuse,
    wanted: Mapping[str, str],
    lacking: Callable[[Mapping[str, object]], list[str]],
) -> tuple[list[int], dict[str, list[str]], dict[str, bool]]:
    """The rows' line numbers, each field's cells, and whether its header says milliseconds."""
    rest = iter(lines)
    head = list(islice(rest, HEADER_WITHIN))
    above, delimiter, header = find_header(head, wanted, lacking)
    places = fields.locate(header, wanted)
    reader = csv.reader(chain(head[above + 1 :], rest), delimiter=delimiter, skipinitialspace=True, strict=True)
    numbers, found = [], []
    try:
        for written in reader:
            row, number = [cell.strip() for cell in written], above + 1 + reader.line_num
            is_comment = bool(row) and row[0].startswith("#") and sum(map(bool, row)) < len(places)
            if not any(row) or is_comment or row == header:
                continue
            row += [""] * (len(header) - len(row))
            if any(row[len(header) :]):
                refuse(number, f"more cells than the header's {len(header)}: quote any cell that holds {delimiter!r}")
            elif "recording" in places and not row[places["recording"][0]]:
                refuse(number, "the recording is empty")
            else:
                numbers.append(number)
                found += row[: len(header)]
    except csv.Error as error:
        refuse(above + 1 + reader.line_num, f"broken quoting ({error})")
    cells = {field: found[index :: len(header)] for field, (index, _) in places.items()}
    return numbers, cells, {field: in_milliseconds for field, (_, in_milliseconds) in places.items()}


def find_header(
    head: list[str], wanted: Mapping[str, str], lacking: Callable[[Mapping[str, object]], list[str]]
) -> tuple[int, str, list[str]]:
    """How many lines lie above the header, its delimiter, and its cells."""
    nearest = lacking({})
    for above, line in enumerate(head):
        for delimiter in ",;\t|":
            header = [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=delimiter), [])]
            if not (missing := lacking(fields.locate(header, wanted))):
                return above, delimiter, header
            nearest = min(nearest, missing, key=len)
    raise InputError(f"no header with a column for {' and '.join(nearest)} in the first {HEADER_WITHIN} lines")


def plain_numbers(columns: list[list[str]], numbers: list[int], refuse: Refuse) -> list[list[str]]:
    """Without thousands separators. 1,234 and 1.234 are read only if the other cells show what they mean."""
    if all(cell.replace(".", "", 1).isdigit() for column in columns for cell in column):
        return columns
    columns = [list(map(_ungrouped, column)) for column in columns]
    telling = "".join(cell for column in columns for cell in column if not _AMBIGUOUS.fullmatch(cell))
    decimal = {mark for mark in ".," if mark in telling} or {"."}
    for column in columns:
        for number, cell in zip(numbers, column, strict=True):
            if _AMBIGUOUS.fullmatch(cell) and decimal != {cell[-4]}:
                refuse(number, f"{shown(cell)} could be a fraction or thousands: write times with a decimal point only")
    return columns


def _ungrouped(cell: str) -> str:
    grouped = not _AMBIGUOUS.fullmatch(cell) and _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell
