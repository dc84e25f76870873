"""Times as they are written in files."""

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamder.core.edges import Ints
from streamder.core.errors import InputError, shown
from streamder.core.ticks import MAX_SECONDS, to_ticks

Times: TypeAlias = Sequence[str] | NDArray[np.float64]  # as written, or already read as numbers

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)")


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
