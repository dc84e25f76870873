"""Finished recordings, through the library."""

from functools import partial

import spyder

import streamder
from benchmarks import inputs
from benchmarks.measure import Row, best

TARGETS = {"AMI": 10, "VoxConverse": 6}


def each_alone(scorer, pairs):
    for pair in pairs:
        scorer(*pair)


def rows():
    for name, corpus in inputs.corpora().items():
        for collar in (0.0, 0.25):
            ours, theirs = (partial(scorer, *corpus, collar=collar) for scorer in (streamder.score_corpus, spyder.DER))
            assert abs(ours().overall.der - theirs()["Overall"].der) < 0.01, "the two are not doing the same work"
            yield Row(
                f"`score_corpus`, {name}, collar {collar:g}",
                *best(ours, theirs, rounds=15),
                "spy-der",
                TARGETS.get(name),
            )
        yield Row(f"`details=True`, {name}, collar 0.25", *best(partial(ours, details=True), ours), "DER alone", 1 / 2)
        yield Row(f"`explain=True`, {name}, collar 0.25", *best(partial(ours, explain=True), ours), "DER alone", 1 / 3)
        pairs = [(corpus[0][recording], corpus[1].get(recording, [])) for recording in corpus[0]]
        loops = (partial(each_alone, scorer, pairs) for scorer in (streamder.score, spyder.DER))
        yield Row(f"`score` on each recording, {name}", *best(*loops), "spy-der", 5 if name == "VoxConverse" else None)

    hour = inputs.recording(inputs.HOUR)
    for name, turns, calls, target in [
        ("10 turns", [side[:5] for side in hour], 200, 1 / 3),
        ("1 hour", hour, 1, 8),
        ("9 hours, 60 speakers", inputs.recording(9 * inputs.HOUR, 60), 1, 8),
        ("9 hours, 500 speakers", inputs.recording(9 * inputs.HOUR, 500), 1, 8),
    ]:
        rivals = partial(streamder.score, *turns), partial(spyder.DER, *turns)
        yield Row(f"`score`, {name}", *best(*rivals, calls=calls), "spy-der", target)
