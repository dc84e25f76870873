"""Columns of cells, from any format, gathered into each recording's turns."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from streamder.core.edges import Ints, Spans
from streamder.core.errors import shown
from streamder.core.speakers import UNKNOWN_IN_REFERENCE, Speakers
from streamder.core.ticks import MAX_SECONDS, SECOND
from streamder.core.turns import Turns
from streamder.formats.cells import Times, tick_column
from streamder.formats.source import Refuse

UNKNOWN_SPEAKER = "<NA>"


class Columns(NamedTuple):
    """Turns as a file writes them."""

    lines: Sequence[int]
    recordings: Sequence[str] | None  # None where the format has no ids
    speakers: Sequence[str]
    starts: Times
    ends: Times
    ends_are_durations: bool = False
    channels: Sequence[str] = ()  # each at least once
    milliseconds: tuple[bool, bool] = (False, False)  # starts, ends


class Corpus(dict[str, Turns]):
    """Turns by recording id."""

    channels: frozenset[str] = frozenset()
    named_by_file = False


class Gatherer:
    def __init__(self, is_reference: bool = False) -> None:
        self._named_by_file = False
        self._is_reference = is_reference
        self._speakers: defaultdict[str, dict[str, int]] = defaultdict(lambda: defaultdict(count().__next__))
        self._runs: list[tuple[str, int]] = []  # a recording, and how many turns in a row are its
        self._codes: list[Ints] = []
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
        speakers, runs = iter(columns.speakers), [(name, len(list(run))) for name, run in groupby(recordings)]
        codes = (map(self._speakers[name].__getitem__, islice(speakers, length)) for name, length in runs)
        self._codes.append(np.fromiter(chain.from_iterable(codes), np.int64, len(recordings)))
        self._runs += runs
        self._channels.update(columns.channels)

    def corpus(self) -> Corpus:
        corpus = Corpus()
        corpus.channels = frozenset(self._channels)
        corpus.named_by_file = self._named_by_file
        if not self._runs:
            return corpus
        numbers = dict(zip(self._speakers, count()))
        recordings = np.repeat([numbers[name] for name, _ in self._runs], [length for _, length in self._runs])
        order, bounds = recordings.argsort(kind="stable"), pairwise([0, *np.bincount(recordings).cumsum().tolist()])
        codes, times = np.concatenate(self._codes), np.hstack(self._times)
        for (recording, labels), (first, last) in zip(self._speakers.items(), bounds, strict=True):
            speakers = Speakers([None if label == UNKNOWN_SPEAKER else label for label in labels])
            corpus[recording] = Turns(speakers, codes[order[first:last]], times.take(order[first:last], 1))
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
        start, end = shown(str(columns.starts[index])), shown(str(columns.ends[index]))
        if ends[index] > starts[index]:
            refuse(index, f"the turn ends past the limit of {MAX_SECONDS:,.0f} s")
        elif columns.ends_are_durations:
            refuse(index, f"duration {end} is negative")
        else:
            refuse(index, f"end {end} is before start {start}")
    return np.array((starts, ends))
