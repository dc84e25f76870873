"""A table of how long systems took over each recording."""

from pathlib import Path
from typing import NamedTuple

from streamder.core.model.errors import InputError, shown
from streamder.core.model.ticks import SECOND, to_duration
from streamder.formats.columns import to_seconds
from streamder.formats.fields import RECORDING, Fields, locate
from streamder.formats.files import FilePath
from streamder.formats.readers import sheets
from streamder.formats.source import Problems, Source, name_of, opened

_FIELDS = {
    "system": "system model",
    "recording": RECORDING.replace(" audio ", " "),  # which is a length here
    "compute": "compute computetime processing processingtime time runtime elapsed second",
    "audio": "audio audioduration audiolength duration length",
}


class Took(NamedTuple):
    compute: float
    audio: float | None = None


def read_times(file: FilePath) -> dict[str | None, dict[str, Took]]:
    """By system, which is None without that column, and by recording."""
    problems = Problems()
    with opened(Path(file)) as text:
        source = Source(Path(file), text, Fields(), problems)
        try:
            header = sheets.find_header(
                source.head, _FIELDS, lambda found: [field for field in ("recording", "compute") if field not in found]
            )
        except InputError:
            raise InputError(f"{name_of(Path(file))}: no header with a column for recording and compute") from None
        table, refuse = sheets.read_table(source, header), source.refuse
    places, numbers = locate(header.names, _FIELDS), table.lines
    cells = {field: [cell.strip() for cell in table.column(place.column)] for field, place in places.items()}
    timed = [field for field in Took._fields if field in cells]
    columns = sheets.plain_numbers([cells[field] for field in timed], numbers, refuse)
    times: dict[str | None, dict[str, Took]] = {}
    for row, (number, recording) in enumerate(zip(numbers, cells["recording"], strict=True)):
        system = times.setdefault(cells["system"][row] if "system" in cells else None, {})
        try:
            if not recording:
                raise InputError("the recording is empty")
            if recording in system:
                raise InputError(f"a second time for {shown(recording)}")
            seconds = (
                to_seconds(str(column[row]), field, places[field].per_second or 1)
                for field, column in zip(timed, columns, strict=True)
            )
            system[recording] = Took(*[to_duration(*both) / SECOND for both in zip(seconds, timed, strict=True)])
        except InputError as error:
            refuse(number, error)
    problems.check()
    return times
