"""Timing a diarizer's step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

from streamder.adapters.base import Adapter
from streamder.core.model.events import Sink


@dataclass(slots=True)
class Step:
    """What `timed` will report. Set these inside the block if only the step itself can tell."""

    time: float
    audio: float | None


@contextmanager
def timed(side: Sink | Adapter, time: float, audio: float | None = None) -> Iterator[Step]:
    """Time the block, then call `side.advance` with that as `compute`. A block that raises reports nothing."""
    step, began = Step(time, audio), perf_counter()
    yield step
    side.advance(step.time, perf_counter() - began, step.audio)
