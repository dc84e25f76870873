"""Streams, through `Evaluator`."""

from functools import partial
from operator import attrgetter

import spyder

import streamder
from benchmarks import inputs
from benchmarks.measure import Row, best
from streamder.core.events import Add
from streamder.live.playback import steps


def half_seconds(reference, hypothesis, seconds):
    """Each step's time, and its turns on each side."""
    sides = [steps("r", source, turns, seconds) for source, turns in (("reference", reference), ("s", hypothesis))]
    return [
        (now, *[[(e.speaker, e.start, e.end) for e in events if isinstance(e, Add)] for events in (ours, theirs)])
        for (now, ours), (_, theirs) in zip(*sides, strict=False)
    ]


def play(live, script, read):
    for now, reference, hypothesis in script:
        for turn in reference:
            live.reference.add(*turn)
        for turn in hypothesis:
            live.hypothesis.add(*turn)
        live.reference.advance(now)
        live.hypothesis.advance(now, compute=0.04)
        read(live.snapshot())


def step_and_rescoring(hour, collar, read=attrgetter("der")):
    script = half_seconds(*hour, inputs.HOUR)
    whole, rescoring = best(
        lambda: play(streamder.Evaluator(collar=collar), script, read),
        partial(spyder.DER, *hour, collar=collar),
        rounds=5,
    )
    return whole / len(script), rescoring


def rows():
    for name, hour in inputs.hours().items():
        for collar in (0.0, 0.25):
            work = f"Live step, {name}, collar {collar:g}"
            yield Row(work, *step_and_rescoring(hour, collar), "spy-der on 1 hour", 100)
        timed = step_and_rescoring(hour, 0.25, read=streamder.Snapshot.to_json)
        yield Row(f"Live step, {name}, collar 0.25, every field to JSON", *timed, "spy-der on 1 hour", None)
