"""A table of how long systems took over each recording."""

from pathlib import Path
from typing import NamedTuple

from streamder.core.model.errors import InputError, shown
from streamder.core.model.ticks import SECOND, to_duration
from streamder.formats import fields, sheets
from streamder.formats.columns import to_seconds
from streamder.formats.source import FilePath, Problems, name_of, opened

_FIELDS = {
    "system": "system model",
    "recording": fields.RECORDING,
    "compute": "compute computetime processing processingtime time runtime elapsed second",
    "audio": "audio audioduration audiolength duration length",
}


class Took(NamedTuple):
    compute: float
    audio: float | None = None


def read_times(file: FilePath) -> dict[str | None, dict[str, Took]]:
    """By system, which is None without that column, and by recording."""
    name, problems = name_of(Path(file)), Problems()

    def refuse(line: int, cause: object) -> None:
        problems.add(name, line, cause)

    with opened(Path(file)) as text:
        try:
            numbers, cells, milliseconds = sheets.read_table(
                text, refuse, _FIELDS, lambda found: [field for field in ("recording", "compute") if field not in found]
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    timed = [field for field in Took._fields if field in cells]
    columns = sheets.plain_numbers([cells[field] for field in timed], numbers, refuse)
    times: dict[str | None, dict[str, Took]] = {}
    for row, (number, recording) in enumerate(zip(numbers, cells["recording"], strict=True)):
        system = times.setdefault(cells["system"][row] if "system" in cells else None, {})
        try:
            if recording in system:
                raise InputError(f"a second time for {shown(recording)}")
            seconds = (
                to_seconds(column[row], field, milliseconds[field])
                for field, column in zip(timed, columns, strict=True)
            )
            system[recording] = Took(*[to_duration(*both) / SECOND for both in zip(seconds, timed, strict=True)])
        except InputError as error:
            refuse(number, error)
    problems.check()
    return times
