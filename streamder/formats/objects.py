"""Turns that are already in Python: tuples, pyannote annotations, and columns."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from streamder.core.model.errors import InputError, shown
from streamder.core.model.turns import Turns
from streamder.formats import fields
from streamder.formats.columns import Corpus
from streamder.formats.source import FilePath

AnyTurns: TypeAlias = Iterable[Any] | FilePath  # tuples, columns, a pyannote Annotation, or a file


def as_turns(given: Any) -> Turns:
    if isinstance(given, Turns):
        return given
    if isinstance(given, list):
        return Turns.from_tuples(given)
    if hasattr(given, "itertracks"):  # pyannote's Annotation, known by its manners so as not to depend on it
        tracks = given.itertracks(yield_label=True)
        return Turns.from_tuples([(label, segment.start, segment.end) for segment, _, label in tracks])
    if isinstance(given, tuple) and len(given) == 3 and all(isinstance(column, np.ndarray) for column in given):
        given = dict(zip(("speaker", "start", "end"), given, strict=True))
    if isinstance(given, np.ndarray) and given.dtype.names:
        given = {name: given[name] for name in given.dtype.names}
    if isinstance(given, Corpus):
        if len(given) > 1:
            raise InputError(f"these are the turns of {len(given)} recordings: use score_corpus")
        return as_turns(next(iter(given.values()), []))
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        return _from_named_columns(given)
    return Turns.from_tuples(given)


def _from_named_columns(table: Any) -> Turns:
    names = list(getattr(table, "columns", table))
    places = fields.locate(names)
    if missing := fields.lacking(places):
        raise InputError(f"no column for {' and '.join(missing)} among {shown(names)}")
    columns = {field: np.asarray(table[names[index]]) for field, (index, _) in places.items()}
    if len({column.shape for column in columns.values()}) > 1 or columns["start"].ndim != 1:
        raise InputError("the columns must be flat, and of one length")
    if len(set(columns.get("recording", ()))) > 1:
        raise InputError("the columns hold several recordings: give score_corpus each one's turns by id")
    try:
        seconds = {
            field: columns[field].astype(np.float64) / (1000 if places[field][1] else 1)
            for field in places.keys() & {"start", "end", "duration"}
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers: {error}") from None
    starts = seconds["start"]
    ends = seconds["end"] if "end" in seconds else starts.round(6) + seconds["duration"].round(6)
    speakers = table[names[places["speaker"][0]]]
    if hasattr(speakers, "isna"):  # pandas has several ways to say that a cell is empty
        columns["speaker"] = np.where(speakers.isna(), np.array(None), columns["speaker"])
    return Turns.from_columns(columns["speaker"].tolist(), starts.tolist(), ends.tolist())
