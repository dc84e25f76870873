"""The same turns, read from each kind of file."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamder
from benchmarks import inputs
from benchmarks.growth import write
from benchmarks.measure import Row, best


def rows():
    with TemporaryDirectory() as folder:
        for name, (reference, _) in inputs.corpora().items():
            if name in ("VoxConverse", "simulated clips"):
                paths = [write(Path(folder, f"turns.{ending}"), reference) for ending in ("rttm", "csv", "json")]
                rttm, *others = best(*[partial(streamder.read_turns, path) for path in paths])
                for kind, seconds in zip(("CSV", "JSON"), others, strict=True):
                    yield Row(f"`read_turns`, {name} as {kind}", seconds, rttm, "as RTTM", 1 / 2)
