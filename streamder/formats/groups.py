"""A table that puts each recording in a group, such as its domain."""

from contextlib import suppress
from pathlib import Path

from streamder.core.model.errors import InputError, shown
from streamder.formats.fields import RECORDING, Fields, locate
from streamder.formats.files import FilePath
from streamder.formats.readers import sheets
from streamder.formats.source import Problems, Source, opened

_FIELDS = {"recording": f"{RECORDING} id", "group": "group domain category condition subset set corpus dataset genre"}


def read_groups(file: FilePath) -> dict[str, str]:
    """By recording. A table of just two columns may call the second anything, or have no header."""
    problems, groups = Problems(), dict[str, str]()
    with opened(Path(file)) as text:
        source = Source(Path(file), text, Fields(), problems)
        header = _header(source)
        table = sheets.read_table(source, header)
    places = {field: place.column for field, place in locate(header.names, _FIELDS).items()}
    first = places.get("recording", 0)
    rows = zip(table.lines, table.column(first), table.column(places.get("group", 1 - first)), strict=True)
    for number, recording, group in rows:
        if not (recording.strip() and group.strip()):
            source.refuse(number, "a row needs a recording and a group")
        elif groups.setdefault(recording.strip(), group.strip()) != group.strip():
            source.refuse(number, f"a second group for {shown(recording)}")
    problems.check()
    return groups


def _header(source: Source) -> sheets.Header:
    with suppress(InputError):
        return sheets.find_header(source.head, _FIELDS, lambda found: [name for name in _FIELDS if name not in found])
    above, line = next(((above, line) for above, line in enumerate(source.head) if line.strip()), (0, ""))
    for delimiter in "\t,;| ":
        if len(names := sheets.cells_of(line, delimiter)) == 2:
            written = "recording" in locate(names, _FIELDS)
            return sheets.Header(above + written, delimiter, names if written else ["1", "2"])
    raise InputError(f"{source.path}: a table of groups has two columns, or columns called recording and group")
