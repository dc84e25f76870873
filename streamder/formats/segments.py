"""JSON: SegLST's list of segments, and WhisperX's object that holds one."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from streamder.core.model.errors import InputError, shown
from streamder.formats import fields
from streamder.formats.columns import UNKNOWN_SPEAKER, Columns
from streamder.formats.source import Refuse


class _Transcript(msgspec.Struct):
    segments: list[dict[str, Any]]


def parse(lines: Iterable[str], refuse: Refuse) -> Iterator[Columns]:
    text = "".join(lines)
    try:
        # Python's own reader, as WhisperX's word scores can be NaN.
        document = msgspec.convert(json.loads(text), list[dict[str, Any]] | _Transcript)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"not SegLST or WhisperX JSON: {error}") from None
    segments = document if isinstance(document, list) else document.segments
    if not segments:
        return
    keys = list(dict.fromkeys(key for segment in segments for key in segment))
    places = fields.locate(keys)
    if missing := fields.lacking(places):
        hint = "; WhisperX writes speakers only with --diarize" * (missing == ["speaker"])
        raise InputError(f"no segment has a {' or '.join(missing)}{hint}")

    def column(field: str) -> list[str]:
        key, cells = keys[places[field][0]], []
        for number, segment in enumerate(segments, 1):
            value = segment.get(key)
            if value is None and field == "speaker":
                value = UNKNOWN_SPEAKER
            elif type(value) not in (str, int, float):
                refuse(number, f"{key} is {'missing' if value is None else shown(value)}")
            cells.append(str(value).encode(errors="backslashreplace").decode())  # a lone surrogate is no text
        return cells

    end = "end" if "end" in places else "duration"
    yield Columns(
        range(1, len(segments) + 1),
        column("recording") if "recording" in places else None,
        column("speaker"),
        column("start"),
        column(end),
        end == "duration",
        milliseconds=(places["start"][1], places[end][1]),
    )
