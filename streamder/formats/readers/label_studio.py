"""Label Studio's JSON export: a task for each recording, with a labelled region for each turn."""

import re
from collections import Counter
from typing import Any
from urllib.parse import unquote

import msgspec

from streamder.core.model.errors import InputError, listed, printable, shown
from streamder.formats.columns import METADATA, SECONDS, Columns, of_rows
from streamder.formats.fields import Fields, locate, way_out

_UPLOADED = re.compile(r"^.*upload/(\d+/)?[0-9a-f]{8}-")  # what it puts before the name of an uploaded file


class _Value(msgspec.Struct):
    start: float | None = None
    end: float | None = None
    labels: list[str] = []
    choices: list[str] = []

    def names(self) -> list[str]:
        """A choice that has no time is about the whole recording."""
        return self.labels or (self.choices if self.start is not None else [])


class _Region(msgspec.Struct):
    from_name: str = ""
    value: _Value | None = None


class _Annotation(msgspec.Struct):
    result: list[_Region] = []
    was_cancelled: bool = False


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation]


def is_export(document: list[Any]) -> bool:
    return bool(document) and isinstance(document[0], dict) and document[0].keys() >= {"data", "annotations"}


def read(document: list[Any], fields: Fields) -> Columns:
    try:
        tasks = msgspec.convert(document, list[_Task])
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"not Label Studio's export of audio regions: {error}") from None
    done = [(_recording(task, fields), each) for task in tasks for each in task.annotations if not each.was_cancelled]
    if not done:
        raise InputError("none of its tasks has an annotation")
    if twice := [name for name, count in Counter(name for name, _ in done).items() if count > 1]:
        raise InputError(f"{listed(twice)} has several annotations, which are never merged: export one for each")

    regions = [(name, one.from_name, one.value) for name, each in done for one in each.result if one.value]
    groups = {group for _, group, value in regions if value.names()}
    if groups and fields.speaker not in groups and (len(groups) > 1 or fields.speaker):
        raise InputError(f"it has the label groups {listed(groups)}: {way_out(f'speaker={min(groups)}')}")
    turns = [
        (name, printable(label), value.start, value.end)
        for name, group, value in regions
        for label in value.names()
        if len(groups) == 1 or group == fields.speaker
    ]
    turns += [(name, METADATA, 0, 0) for name in {name for name, _ in done} - {turn[0] for turn in turns}]  # no speech
    rows = [(number, label, str(start), str(end)) for number, (_, label, start, end) in enumerate(turns, 1)]
    return of_rows(rows, recordings=[turn[0] for turn in turns], per_second=SECONDS)


def _recording(task: _Task, fields: Fields) -> str:
    names = list(task.data)
    place = locate(names, stated={"recording": fields.recording} if fields.recording else {}).get("recording")
    if not place and len(names) != 1:
        raise InputError(f"a task's data has {shown(names)}: {way_out('recording=NAME')}")
    return printable(_UPLOADED.sub("", unquote(str(task.data[names[place.column if place else 0]])))) or "-"
