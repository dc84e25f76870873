"""Turns that are already in Python: tuples, pyannote annotations, columns, and what JSON files hold."""

from collections.abc import Iterable, Mapping
from dataclasses import fields as fields_of
from dataclasses import is_dataclass
from typing import Any, TypeAlias

import numpy as np

from streamder.core.model.errors import InputError, listed
from streamder.core.model.turns import Turns
from streamder.formats.fields import Fields, lacking, locate
from streamder.formats.files import FilePath
from streamder.formats.gathering import NO_ID, Gatherer
from streamder.formats.readers.documents import read_document
from streamder.formats.recordings import Corpus

AnyTurns: TypeAlias = Iterable[Any] | FilePath  # tuples, columns, loaded JSON, a pyannote Annotation, or a file

UNNAMED = "recording"  # the id for an object that gives none


def as_turns(given: Any) -> Turns:
    """One recording's."""
    if isinstance(given, Turns):
        return given
    if isinstance(given, list) and (not given or type(given[0]) is tuple):
        return Turns.from_tuples(given)
    given = getattr(given, "speaker_diarization", given)  # what pyannote.audio 4 returns
    if hasattr(given, "itertracks"):  # pyannote's Annotation, known by its manners so as not to depend on it
        tracks = given.itertracks(yield_label=True)
        return Turns.from_tuples([(label, segment.start, segment.end) for segment, _, label in tracks])
    if not isinstance(given, Corpus):
        if (document := _as_document(given := _listed(given))) is None:
            return Turns.from_tuples(given)
        given = read_object(document, Fields())
    if len(given) > 1:
        raise InputError(f"these are the turns of several recordings ({listed(given)}): use score_corpus")
    return as_turns(next(iter(given.values()), []))


def holds_turns(given: Any) -> bool:
    """Rather than paths."""
    return not isinstance(given, str) and _as_document(given) is not None


def read_object(given: Any, fields: Fields, is_reference: bool = False) -> Corpus:
    def refuse(number: int, cause: object) -> None:
        raise InputError(f"turn {number}: {cause}")

    found = Gatherer(fields, refuse, is_reference).gather(read_document(_as_document(given), fields, refuse))
    if NO_ID not in found:
        return Corpus(found)
    corpus = Corpus({UNNAMED: found[NO_ID]})
    corpus.file_names[UNNAMED] = UNNAMED
    return corpus


def _listed(given: Any) -> Any:
    """An iterator can be looked at only once."""
    return list(given) if hasattr(given, "__next__") else given


def _as_document(given: Any) -> Any:
    """As dicts and lists, or None if these are not named fields. Libraries' objects are known by their manners."""
    if isinstance(given, tuple) and len(given) == 3 and all(isinstance(column, np.ndarray) for column in given):
        return dict(zip(("speaker", "start", "end"), given, strict=True))
    if isinstance(given, np.ndarray):
        return {name: given[name] for name in given.dtype.names} if given.dtype.names else None
    if hasattr(given, "itertracks"):
        return [
            {"speaker": str(who), "start": at.start, "end": at.end} for at, _, who in given.itertracks(yield_label=True)
        ]
    if hasattr(given, "to_pydict"):  # pyarrow
        return given.to_pydict()
    if hasattr(given, "columns"):
        index = getattr(given, "index", None)
        if index is not None and (index.dtype == object or index.name) and index.name not in given.columns:
            given = given.reset_index()  # pandas may keep the recording there
        return {str(name): _cells(given[name]) for name in given.columns}
    if isinstance(given := getattr(given, "json_response", _as_dict(given)), Mapping):  # AssemblyAI's has the first
        return {str(name): _cells(value) if hasattr(value, "__array__") else value for name, value in given.items()}
    if isinstance(given, Iterable) and not hasattr(given, "__next__"):
        return list(map(_as_dict, given)) if isinstance(_as_dict(next(iter(given), None)), Mapping) else None
    return None


def _as_dict(given: Any) -> Any:
    """The vendors' SDKs use pydantic, and lhotse uses dataclasses."""
    if hasattr(given, "model_dump"):
        return given.model_dump()
    if is_dataclass(given) and not isinstance(given, Iterable):
        return {field.name: getattr(given, field.name) for field in fields_of(given)}
    return given._asdict() if _is_out_of_order(given) else given


def _is_out_of_order(turn: Any) -> bool:
    """A named tuple that is not (speaker, start, end)."""
    return (
        hasattr(turn, "_fields")
        and not lacking(found := locate(turn._fields))
        and (len(turn) > 3 or "duration" in found or found["speaker"].column != 0)
    )


def _cells(column: Any) -> Any:
    cells = np.asarray(column)
    if cells.dtype == object and hasattr(column, "isna") and column.isna().any(axis=None):
        return np.where(column.isna(), np.array(None), cells)  # pandas has several ways to say that a cell is empty
    return cells
