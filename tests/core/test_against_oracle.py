import random
from collections import Counter

import pytest

import oracle
import streamder
from randomness import (
    UNIT,
    in_seconds,
    in_units,
    random_event,
    random_settings,
    random_turns,
    settings_in_seconds,
)


@pytest.mark.parametrize("seed", range(200))
def test_score_equals_the_oracle(seed):
    rng = random.Random(seed)
    settings = random_settings(rng, 150)
    reference, hypothesis = random_turns(rng, "reference", 150), random_turns(rng, "hypothesis", 150)

    result = streamder.score(in_seconds(reference), in_seconds(hypothesis), **settings_in_seconds(settings))

    talking = oracle.instants(reference, hypothesis, 300, **settings)
    assert in_units(result) == oracle.parts(talking) == oracle.parts(talking, result.mapping)
    assert all(oracle.shared(talking)[pair] for pair in result.mapping.items())


def check_snapshot(live, sides, settings):
    snapshot = live.snapshot()
    committed = oracle.committed(*sides.values(), settings["collar"], settings["frame"])
    turns = [side.turns() for side in sides.values()]
    talking = oracle.instants(*turns, committed, **settings)
    assert snapshot.committed == pytest.approx(committed * UNIT)
    assert in_units(snapshot) == oracle.parts(talking) == oracle.parts(talking, snapshot.mapping)
    return snapshot, talking


def check_window(rng, live, talking, mapping, frame):
    start = rng.randrange(0, 100, frame)
    end = start + rng.randrange(0, 100, frame)
    expected = oracle.parts({unit: sets for unit, sets in talking.items() if start <= unit < end}, mapping)
    assert in_units(live.window(start * UNIT, end * UNIT)) == expected

    listed = Counter()
    for span in live.errors(start * UNIT, end * UNIT):
        listed[span.kind] += round(span.seconds / UNIT)
        reference, hypothesis = talking[round(span.start / UNIT)]
        assert set(span.reference) == reference - {mapping.get(speaker) for speaker in hypothesis}
        assert set(span.hypothesis) == {speaker for speaker in hypothesis if mapping.get(speaker) not in reference}
    assert (listed["miss"], listed["false_alarm"], listed["confusion"]) == expected[1:]


@pytest.mark.parametrize("seed", range(250))
def test_every_snapshot_equals_the_oracle(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr("streamder.core.blocks.BLOCK_TURNS", rng.choice([2, 6, 12, 100]))
    monkeypatch.setattr("streamder.core.side.COMMIT_EVERY", rng.choice([1, 7, 100]))
    settings, lateness = random_settings(rng, 200), rng.choice([0, 0, 4])
    history, how_often = rng.choice([None, None, 20, 60]), rng.choice([1, 1, 0.3, 0.05])
    live = streamder.Evaluator(**settings_in_seconds(settings | {"lateness": lateness, "history": history}))
    sides = {name: oracle.Side(name == "reference", lateness) for name in ("reference", "hypothesis")}

    for step in range(110):
        name = rng.choice([name for name, side in sides.items() if not side.closed])
        call, arguments = random_event(rng, name, sides[name], now=2 * step)
        if step == 100:
            call, arguments = "close", ()
        try:
            getattr(getattr(live, name), call)(*in_seconds(arguments))
        except streamder.TooLateError:
            times = [item for item in arguments if type(item) is int]
            times += [start for _, start, _ in arguments[2]] if call == "replace" else []
            assert min(times) < oracle.committed(*sides.values(), settings["collar"], settings["frame"]) - history
        else:
            getattr(sides[name], call)(*arguments)
        if rng.random() < 0.03:
            live = streamder.Evaluator.from_bytes(live.to_bytes())
        if rng.random() < how_often:
            snapshot, talking = check_snapshot(live, sides, settings)
            if history is None and rng.random() < 0.2:
                check_window(rng, live, talking, snapshot.mapping, settings["frame"] or 1)

    for name, side in sides.items():
        side.close()
        getattr(live, name).close()
    final, _ = check_snapshot(live, sides, settings)
    batch = streamder.score(*[in_seconds(side.turns()) for side in sides.values()], **settings_in_seconds(settings))
    assert final.finished
    assert (in_units(final), final.mapping) == (in_units(batch), batch.mapping)
