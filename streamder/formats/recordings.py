"""One side's recordings: which of its files are one, and what each is called."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from streamder.core.model.errors import InputError, counted, listed, shown
from streamder.core.model.packed import TIME_BITS, TIME_MASK, extent
from streamder.core.model.speakers import Speakers
from streamder.core.model.turns import Turns
from streamder.formats.doubts import times_covered
from streamder.formats.events import StoredRun
from streamder.formats.files import recording_names, stem_of
from streamder.formats.gathering import NO_ID
from streamder.formats.source import name_of

_AUDIO = r"\.(wav|flac|mp3|mp4|m4a|ogg|opus|sph|webm|aac|aiff?|wma|mkv|mov|pcm|raw)"
_AUDIO_ENDING = re.compile(rf"(?i){_AUDIO}(\?.*)?$")
_PLACEHOLDER = re.compile(
    rf"(?i)(waveform|audio|stream|file|input|<?n/?a>?|none|null|unknown)({_AUDIO})?|(localhost|[\d.]+):\d+"
)


def bare(recording: object) -> str:
    """An id without its path and its audio ending."""
    return re.split(r"[/\\]|\?d=", without_ending(recording))[-1]  # `?d=` is Label Studio's


def without_ending(recording: object) -> str:
    return _AUDIO_ENDING.sub("", str(recording))


def is_placeholder(recording: object) -> bool:
    """What a tool writes when it was not told the recording's name. diart's server writes its address."""
    return bool(_PLACEHOLDER.fullmatch(str(recording)))


class Corpus(dict[str, Turns]):
    """Turns by recording id."""

    def __init__(self, turns: Mapping[str, Turns] = {}) -> None:
        super().__init__(turns)
        self.channels: frozenset[str] = frozenset()
        self.file_names: dict[str, str] = {}  # for each recording whose file gives no real id
        self.silent: set[str] = set()  # the names of the files that hold no speech
        self.unread: dict[str, Path] = {}  # the files that a folder had, but that did not look like turns, by name
        self.runs: dict[str, StoredRun] = {}  # for the recordings that were read from events
        self.notices: list[str] = []

    @classmethod
    def of_runs(cls, runs: Mapping[str, StoredRun]) -> Self:
        corpus = cls({name: run.turns for name, run in runs.items()})
        corpus.runs.update(runs)
        return corpus

    def join(self, other: "Corpus") -> Self:
        if twice := [name for name in other if name in self]:
            raise InputError(
                f"{listed(twice)} is in more than one file, and two runs are never merged: give one system"
            )
        self.update(other)
        self.runs.update(other.runs)
        return self


def corpus_of(files: Mapping[Path, dict[str, Turns]], by_name: bool) -> Corpus:
    """From each file's turns by the ids that it gives. Files are never merged, unless they are parts of one."""
    corpus, lone = Corpus(), {path: next(iter(found)) for path, found in files.items() if len(found) == 1}
    corpus.silent = {stem_of(path) for path, found in files.items() if not found}
    unnamed = {path for path, recording in lone.items() if by_name or recording == NO_ID}
    claims: defaultdict[str, dict[Path, Turns]] = defaultdict(dict)
    for path, found in files.items():
        for recording, turns in found.items() if path not in unnamed else ():
            claims[recording][path] = turns

    for recording, claimed in list(claims.items()):
        if len(claimed) > 1 and _same_id_by_accident(recording, claimed, lone):
            unnamed |= claims.pop(recording).keys()
            corpus.notices.append(
                f"{counted(len(claimed), 'file')} give the id {shown(recording)}, so each is named after its file"
            )
        elif is_placeholder(recording) and (path := next(iter(claimed))) in lone:
            corpus.file_names[recording] = stem_of(path)
    for path, name in recording_names([path for path in files if path in unnamed]).items():
        claims[name][path], corpus.file_names[name] = files[path][lone[path]], name

    for recording, claimed in claims.items():
        if len(claimed) > 1 and not _are_parts(claimed):
            raise InputError(
                f"recording {shown(recording)} is in {', '.join(map(name_of, list(claimed)[:5]))}, and files are never "
                "merged: give one run at a time, rank several with `compare`, or join the parts of one into one file"
            )
        corpus[recording] = _together(list(claimed.values())) if len(claimed) > 1 else next(iter(claimed.values()))
    return corpus


def _same_id_by_accident(recording: str, claimed: dict[Path, Turns], lone: Mapping[Path, str]) -> bool:
    """An id that none of the files is named after was probably written without thought."""
    if not claimed.keys() <= lone.keys():
        return False
    if is_placeholder(recording):
        return True
    return not _are_parts(claimed) and not any(bare(recording) in stem_of(path) for path in claimed)


def _are_parts(claimed: dict[Path, Turns]) -> bool:
    """Of one recording: they follow each other in time, or each is one speaker."""
    extents = sorted(extent(turns.edges) for turns in claimed.values() if len(turns))
    in_turn = all(one[1] <= other[0] for one, other in pairwise(extents))
    if in_turn and len({path.name for path in claimed}) == len(claimed):
        return True
    same_time = times_covered(np.hstack([turns.edges & TIME_MASK for turns in claimed.values()])) > 1.9
    return _one_speaker_each(claimed) and not (same_time and len(claimed) == 2)


def _one_speaker_each(claimed: dict[Path, Turns]) -> bool:
    """Files of one name in several folders are more likely runs, unless the folders are named after the speakers."""
    labels = {path: turns.speakers.labels for path, turns in claimed.items() if turns.speakers.labels}
    if any(len(own) > 1 for own in labels.values()) or len({own[0] for own in labels.values()}) < len(labels):
        return False
    return len({path.name for path in labels}) == len(labels) or all(own[0] in p.parts for p, own in labels.items())


def _together(parts: list[Turns]) -> Turns:
    speakers = Speakers(label for part in parts for label in part.speakers.labels)
    recoded = [np.array([speakers.codes[label] for label in part.speakers.labels], np.int64) for part in parts]
    codes = np.concatenate([own[part.edges[0] >> TIME_BITS] for own, part in zip(recoded, parts, strict=True)])
    turns = Turns(speakers, codes, np.hstack([part.edges & TIME_MASK for part in parts]))
    turns.empty, turns.cut = sum(part.empty for part in parts), sum(part.cut for part in parts)
    kinds = {kind for part in parts for kind in part.marks}
    turns.marks = {kind: np.hstack([part.marks[kind] for part in parts if kind in part.marks]) for kind in kinds}
    turns.notices, turns.guessed = tuple(notice for part in parts for notice in part.notices), parts[0].guessed
    return turns
