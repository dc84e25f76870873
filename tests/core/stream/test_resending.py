"""Producers that send much again, or much at once, behind the committed time."""

import random

import pytest

import streamder
from samples import parts

REFERENCE = [("AB"[n % 2], 3 * n, 3 * n + 4) for n in range(100)]


@pytest.fixture
def live():
    live = streamder.Evaluator(collar=0.25)
    for turn in REFERENCE:
        live.reference.add(*turn)
    live.reference.close()
    return live


@pytest.mark.parametrize("seed", range(20))
def test_growing_turns_that_are_sent_whole_at_each_step(live, seed):
    rng, began, turns = random.Random(seed), {"x": 0, "y": 0}, []
    for now in range(1, 150):
        speaker = rng.choice("xy")
        if rng.random() < 0.2:
            began[speaker] = rng.randrange(now)
        turns.append((speaker, began[speaker], now))
        live.hypothesis.add(*turns[-1])
        live.hypothesis.advance(now)
        if rng.random() < 0.1:
            cut = rng.randrange(now)
            live.hypothesis.replace(cut, now, [])
            turns = [(who, start, min(end, cut)) for who, start, end in turns if start < cut]
        if rng.random() < 0.05:
            live = streamder.Evaluator.from_bytes(live.to_bytes())
        assert parts(live.snapshot()) == parts(streamder.score(REFERENCE, turns, collar=0.25, uem=[(0, now)]))


def test_a_large_replace_into_empty_committed_time(live):
    turns = [("xyz"[n % 3], n / 10, n / 10 + 0.15) for n in range(3000)]
    live.hypothesis.advance(200)
    live.snapshot()
    live.hypothesis.replace(0, 301, turns)
    assert parts(live.finish()) == parts(streamder.score(REFERENCE, turns, collar=0.25))
