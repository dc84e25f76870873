"""Streams, through `Evaluator`."""

import random
from functools import partial
from operator import attrgetter

import spyder

import streamder
from benchmarks import inputs
from benchmarks.measure import Row, best
from streamder.client.playback import steps
from streamder.core.model.events import Add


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


def turn_by_turn(reference, hypothesis):
    """A function that feeds each recording in time order, and takes one snapshot at its end."""
    scripts = [
        sorted([(turn[1], side, turn) for side, corpus in enumerate((reference, hypothesis)) for turn in corpus[name]])
        for name in reference
    ]

    def feed():
        for script in scripts:
            live = streamder.Evaluator()
            adders = live.reference.add, live.hypothesis.add
            for _, side, turn in script:
                adders[side](*turn)
            live.finish()

    return feed


def aged(hours, hour):
    """An evaluator that has heard so many hours."""
    live = streamder.Evaluator(collar=0.25)
    for index in range(hours):
        for side, turns in zip((live.reference, live.hypothesis), hour, strict=True):
            for speaker, start, end in turns:
                side.add(speaker, index * inputs.HOUR + start, index * inputs.HOUR + end)
    play(live, [(hours * inputs.HOUR, [], [])], str)
    return live


def next_minutes(live, script, since):
    """A function that plays five more minutes at each call."""
    moved = [
        (since + now, *[[(s, since + a, since + b) for s, a, b in side] for side in sides]) for now, *sides in script
    ]
    pieces = iter([moved[start : start + 600] for start in range(0, len(moved), 600)])
    return lambda: play(live, next(pieces), attrgetter("der"))


def old_stream_rows():
    hour = inputs.recording(inputs.HOUR)
    script, young, old = half_seconds(*hour, inputs.HOUR), aged(0, hour), aged(99, hour)
    late, early = best(next_minutes(old, script, 99 * inputs.HOUR), next_minutes(young, script, 0), rounds=12)
    yield Row("Live step in hour 100", late / 600, early / 600, "in hour 1", 1 / 1.2)

    rng, now = random.Random(0), old.committed

    def late_turn():
        start = now - rng.uniform(2, 80_000)
        old.hypothesis.add("cluster1", start, start + 1)
        old.snapshot()

    def revision():
        old.hypothesis.replace(now - 5, now, [(rng.choice(["cluster1", "cluster2"]), now - 4, now - 1)])
        old.snapshot()

    for work, change in (("Late turn", late_turn), ("`replace` of the last 5 s", revision)):
        yield Row(f"{work} and snapshot, hour 100", *best(change, calls=100), late / 600, "a live step", 1 / 3)


def rows():
    for name, hour in inputs.hours().items():
        for collar in (0.0, 0.25):
            work = f"Live step, {name}, collar {collar:g}"
            yield Row(work, *step_and_rescoring(hour, collar), "spy-der on 1 hour", 100)
        timed = step_and_rescoring(hour, 0.25, read=streamder.Snapshot.to_json)
        yield Row(f"Live step, {name}, collar 0.25, every field to JSON", *timed, "spy-der on 1 hour", None)
    yield from old_stream_rows()
    for name, corpus in inputs.corpora().items():
        yield Row(
            f"Turn by turn, {name}", *best(turn_by_turn(*corpus), partial(spyder.DER, *corpus), rounds=3), "spy-der", 1
        )
