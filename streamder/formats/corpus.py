"""Columns of cells, from any format, gathered into each recording's turns."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from streamder.core.edges import Ints, Spans
from streamder.core.errors import shown
from streamder.core.speakers import UNKNOWN_IN_REFERENCE, Speakers
from streamder.core.ticks import MAX_SECONDS, SECOND
from streamder.core.turns import Turns
from streamder.formats.cells import tick_column
from streamder.formats.source import Refuse

UNKNOWN_SPEAKER = "<NA>"


class Columns(NamedTuple):
    """Turns as a file writes them."""

    lines: Sequence[int]
    recordings: Sequence[str] | None  # None where the format has no ids
    speakers: Sequence[str]
    starts: Sequence[str]
    ends: Sequence[str]
    ends_are_durations: bool = False
    channels: Sequence[str] = ()
    milliseconds: tuple[bool, bool] = (False, False)  # starts, ends


class Corpus(dict[str, Turns]):
    """Turns by recording id."""

    channels: frozenset[str] = frozenset()
    named_by_file = False


class Gatherer:
    def __init__(self, is_reference: bool = False) -> None:
        self._named_by_file = False
        self._is_reference = is_reference
        self._voices: defaultdict[tuple[str, str], int] = defaultdict(count().__next__)  # recording and speaker
        self._voice_of_turn: list[Ints] = []
        self._times: list[Spans] = []
        self._channels: set[str] = set()

    def add(self, file_name: str, columns: Columns, refuse: Refuse) -> None:
        recordings = columns.recordings
        if recordings is None:
            recordings, self._named_by_file = [file_name] * len(columns.lines), True
        self._times.append(times_in(columns, refuse))
        if self._is_reference and UNKNOWN_SPEAKER in columns.speakers:
            for line, speaker in zip(columns.lines, columns.speakers, strict=True):
                if speaker == UNKNOWN_SPEAKER:
                    refuse(line, UNKNOWN_IN_REFERENCE)
        voices = map(self._voices.__getitem__, zip(recordings, columns.speakers, strict=True))
        self._voice_of_turn.append(np.fromiter(voices, np.int64, len(columns.lines)))
        self._channels.update(columns.channels)

    def corpus(self) -> Corpus:
        corpus = Corpus()
        corpus.channels = frozenset(self._channels)
        corpus.named_by_file = self._named_by_file
        if not self._voices:
            return corpus
        labels: dict[str, list[str | None]] = {}
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        places = []
        for recording, speaker in self._voices:
            known = labels.setdefault(recording, [])
            places.append((numbers[recording], len(known)))
            known.append(None if speaker == UNKNOWN_SPEAKER else speaker)
        recordings, codes = np.array(places).T.take(np.concatenate(self._voice_of_turn), axis=1)
        order = recordings.argsort(kind="stable")
        codes, times = codes[order], np.hstack(self._times).take(order, axis=1)
        bounds = pairwise([0, *np.bincount(recordings).cumsum().tolist()])
        for (recording, known), (first, last) in zip(labels.items(), bounds, strict=True):
            corpus[recording] = Turns(Speakers(known), codes[first:last], times[:, first:last])
        return corpus


def times_in(columns: Columns, refuse_line: Refuse) -> Spans:
    def refuse(index: int, cause: object) -> None:
        refuse_line(columns.lines[index], cause)

    starts = tick_column(columns.starts, "start", columns.milliseconds[0], refuse)
    ends = tick_column(
        columns.ends, "duration" if columns.ends_are_durations else "end", columns.milliseconds[1], refuse
    )
    if columns.ends_are_durations:
        ends += starts
    for index in np.flatnonzero((ends < starts) | (ends > MAX_SECONDS * SECOND)).tolist():
        start, end = shown(columns.starts[index]), shown(columns.ends[index])
        if ends[index] > starts[index]:
            refuse(index, f"the turn ends past the limit of {MAX_SECONDS:,.0f} s")
        elif columns.ends_are_durations:
            refuse(index, f"duration {end} is negative")
        else:
            refuse(index, f"end {end} is before start {start}")
    return np.array((starts, ends))
