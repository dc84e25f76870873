"""Columns of cells, from any format, gathered into each recording's turns."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import chain, count, groupby, islice, pairwise
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamder.core.model.errors import InputError, listed, shown
from streamder.core.model.packed import Ints, Spans
from streamder.core.model.speakers import UNKNOWN_IN_REFERENCE, Speakers
from streamder.core.model.ticks import MAX_SECONDS, SECOND, to_ticks
from streamder.core.model.turns import Turns
from streamder.formats.events import StoredRun
from streamder.formats.source import Refuse

UNKNOWN_SPEAKER = "<NA>"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)")

Times: TypeAlias = Sequence[str] | NDArray[np.float64]  # as written, or already read as numbers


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

    @cached_property
    def runs(self) -> dict[str, StoredRun]:
        """For the recordings that were read from events."""
        return {}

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


def to_seconds(cell: str, name: str, milliseconds: bool = False) -> float:
    """Seconds from `75.5`, `75,5`, `1:15.5` or `0:01:15.5`."""
    text = cell.strip().replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return hours * 3600 + minutes * 60 + seconds
    try:
        return float(text) / (1000 if milliseconds else 1)
    except ValueError:
        raise InputError(f"{name} {shown(cell)} is not a number of seconds") from None


def tick_column(cells: Times, name: str, milliseconds: bool, refuse: Callable[[int, InputError], None]) -> Ints:
    """A column in ticks. Each bad cell is passed to `refuse` with its index."""
    try:
        seconds = np.array(cells, np.float64) / (1000 if milliseconds else 1)
        unusual = np.flatnonzero(~(np.abs(seconds) <= MAX_SECONDS)).tolist()
    except ValueError:
        seconds, unusual = np.zeros(len(cells)), list(range(len(cells)))
    seconds[unusual] = 0
    ticks: Ints = np.rint(seconds * 1e6).astype(np.int64)
    for index in unusual:
        try:
            ticks[index] = to_ticks(to_seconds(str(cells[index]), name, milliseconds), name)
        except InputError as error:
            refuse(index, error)
    return ticks
