"""UEM: `recording channel start end`, the spans to score."""

from streamder.core.model.errors import InputError
from streamder.core.model.ticks import to_span
from streamder.formats.columns import to_seconds
from streamder.formats.files import Paths, files_in
from streamder.formats.source import Problems, name_of, opened, without_comment


def read_uem(paths: Paths) -> dict[str, list[tuple[float, float]]]:
    """Spans by recording id, from files or folders."""
    spans: dict[str, list[tuple[float, float]]] = {}
    problems = Problems()
    for path in files_in(paths, [".uem"]):
        with opened(path) as text:
            lines = [(number, without_comment(line.split())) for number, line in enumerate(text, 1)]
        if not any(fields for _, fields in lines):
            raise InputError(f"{name_of(path)}: the UEM has no spans")
        for number, fields in lines:
            try:
                if fields:
                    spans.setdefault(fields[0], []).append(_span(fields))
            except InputError as error:
                problems.add(name_of(path), number, error)
    problems.check()
    return spans


def _span(fields: list[str]) -> tuple[float, float]:
    if len(fields) != 4:
        raise InputError(f"{len(fields)} fields, where a UEM line has 4: recording, channel, start and end")
    start, end = to_seconds(fields[2], "start"), to_seconds(fields[3], "end")
    to_span(start, end)
    return start, end
