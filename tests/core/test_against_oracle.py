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
from streamder.core.scoring.batch import SharedPass
from streamder.core.scoring.blocks import Blocks
from streamder.core.stream.buffer import Buffer
from streamder.core.stream.side import Side

PLAIN = {"collar": 0, "regions": "all", "non_lexical": ()}


def with_spans_left_out(rng, settings, length):
    for name in ("ignored", "non_lexical"):
        if rng.random() < 0.25:
            starts = [rng.randrange(length) for _ in range(rng.randint(1, 5))]
            settings[name] = [(start, start + rng.choice([1, 4, 30])) for start in starts]
    return settings


def least_error(talking, turns, end, settings):
    """The parts under the kindest of the mappings that the convention allows."""
    if settings["convention"] == "default":
        return oracle.parts(talking)
    pairs = oracle.shared(oracle.instants(*turns, end, **settings | PLAIN))
    scored = oracle.shared(talking)
    best = max(
        oracle.mappings(pairs), key=lambda mapping: (oracle.matched(pairs, mapping), oracle.matched(scored, mapping))
    )
    return oracle.parts(talking, best)


def check_result(result, turns, end, settings):
    """Returns the scored units."""
    talking = oracle.instants(*turns, end, **settings)
    plain = oracle.instants(*turns, end, **settings | PLAIN)
    assert in_units(result) == oracle.parts(talking, result.mapping) == least_error(talking, turns, end, settings)
    assert set(result.mapping.items()) <= set(oracle.shared(talking if settings["convention"] == "default" else plain))
    if result.settings.details:
        expected = oracle.diagnostics(talking, plain)
        if expected["jer"] is None and settings["convention"] == "dscore":
            expected["jer"] = float(any(hyps - {None} for _, hyps in plain.values()))
        assert {name: getattr(result, name) for name in expected} == pytest.approx(expected)
    return talking


@pytest.mark.parametrize("seed", range(300))
def test_score_equals_the_oracle(seed):
    rng = random.Random(seed)
    settings = with_spans_left_out(rng, random_settings(rng, 150), 150)
    turns = random_turns(rng, "reference", 150), random_turns(rng, "hypothesis", 150)

    result = streamder.score(*in_seconds(turns), **settings_in_seconds(settings), details=True)

    talking = check_result(result, turns, 300, settings)
    for regions in ("nonoverlap", "single", "overlap"):
        part = oracle.instants(*turns, 300, **settings | {"regions": regions})
        assert in_units(getattr(result, regions)) == least_error(part, turns, 300, settings)
    uncollared = oracle.parts(oracle.instants(*turns, 300, **settings | {"collar": 0, "non_lexical": ()}))[0]
    assert result.collar_removed == pytest.approx(uncollared * UNIT - result.total)

    pairs = oracle.shared(talking)
    assert {(h, r): round(both / UNIT) for r, row in result.shared.items() for h, both in row.items()} == pairs
    assert set(result.speakers) == {speaker for refs, _ in talking.values() for speaker in refs}
    for name, speaker in result.speakers.items():
        spoken = sum(name in refs for refs, _ in talking.values())
        heard = sum(speaker.label in hyps for _, hyps in talking.values()) if speaker.label else 0
        assert speaker.label == {r: h for h, r in result.mapping.items()}.get(name)
        assert (speaker.seconds, speaker.recall) == pytest.approx((spoken * UNIT, pairs[speaker.label, name] / spoken))
        assert speaker.precision == (pytest.approx(pairs[speaker.label, name] / heard) if heard else None)


def check_snapshot(live, sides, settings):
    snapshot = live.snapshot()
    committed = oracle.committed(*sides.values(), settings["collar"], settings["frame"])
    assert snapshot.committed == pytest.approx(committed * UNIT)
    return snapshot, check_result(snapshot, [side.turns() for side in sides.values()], committed, settings)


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
    monkeypatch.setattr(Blocks, "most_turns", rng.choice([2, 6, 12, 100]))
    monkeypatch.setattr(Side, "commit_every", rng.choice([1, 7, 100]))
    monkeypatch.setattr(Buffer, "long", [50_000, 60_000_000][seed % 2])
    settings, lateness = with_spans_left_out(rng, random_settings(rng, 200), 200), rng.choice([0, 0, 4])
    history, how_often = rng.choice([None, None, 20, 60]), rng.choice([1, 1, 0.3, 0.05])
    chosen = settings_in_seconds(settings) | {"details": rng.random() < 0.5}
    live = streamder.Evaluator(**chosen, lateness=in_seconds(lateness), history=in_seconds(history))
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
    batch = streamder.score(*[in_seconds(side.turns()) for side in sides.values()], **chosen)
    assert final.finished
    differing = {name for name, value in batch.to_dict().items() if final.to_dict()[name] != value}
    assert differing <= {"settings", "notices"}


@pytest.mark.parametrize("seed", range(60))
def test_each_recording_of_a_corpus_equals_the_oracle(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(SharedPass, "most_turns", rng.choice([3, 30, 100, 6000]))
    settings = random_settings(rng, 150)
    lengths = {f"r{number}": rng.choice([5, 150]) for number in range(10)}
    turns = {
        name: [random_turns(rng, side, length, most=rng.choice([0, 3, 20])) for side in ("reference", "hypothesis")]
        for name, length in lengths.items()
    }
    uems = {name: settings["uem"] and (random_settings(rng, 150)["uem"] or [(0, 1)]) for name in turns}
    sides = [{name: in_seconds(both[side]) for name, both in turns.items()} for side in (0, 1)]
    chosen = settings_in_seconds(settings) | {"details": True}

    report = streamder.score_corpus(*sides, **chosen | {"uem": settings["uem"] and settings_in_seconds(uems)})

    for name, result in report.recordings.items():
        check_result(result, turns[name], 300, settings | {"uem": uems[name]})
        assert result == streamder.score(*in_seconds(turns[name]), **chosen | {"uem": in_seconds(uems[name])})


def test_recordings_too_long_or_crowded_to_share_a_pass_are_scored_apart():
    crowd = [(f"s{number}", number, number + 1) for number in range(300)]
    reference = {"a": [("A", 9e7, 9e7 + 4)], "b": [("A", 9e7, 9e7 + 2)], "c": crowd, "d": crowd}
    hypothesis = {"a": [("x", 9e7, 9e7 + 3)], "b": [("x", 9e7, 9e7 + 1)], "c": crowd, "d": crowd[:150]}

    report = streamder.score_corpus(reference, hypothesis)

    assert [result.der for result in report.recordings.values()] == [0.25, 0.5, 0, 0.5]


@pytest.mark.parametrize("seed", range(40))
def test_labels_mapped_to_one_speaker_are_one_speaker(seed):
    rng = random.Random(seed)
    settings, mapping = random_settings(rng, 150), {"w": "A", "x": "A", "y": "B", "z": rng.choice("ABC")}
    reference = random_turns(rng, "reference", 150)
    edges = {label: sorted(rng.sample(range(150), 8)) for label in mapping}
    hypothesis = [(label, *own[at : at + 2]) for label, own in edges.items() for at in range(0, 8, 2)]
    talking = oracle.instants(reference, [(mapping[label], *span) for label, *span in hypothesis], 300, **settings)
    expected = oracle.parts(talking, {label: label for label in "ABC"})
    chosen = settings_in_seconds(settings) | {"mapping": mapping, "details": True}

    batch = streamder.score(in_seconds(reference), in_seconds(hypothesis), **chosen)
    live = streamder.Evaluator(**chosen)
    streamder.send_turns(live.reference, in_seconds(reference))
    for time, label, index in sorted((time, label, at) for label, own in edges.items() for at, time in enumerate(own)):
        (live.hypothesis.stop if index % 2 else live.hypothesis.start)(label, time * UNIT)
        live = streamder.Evaluator.from_bytes(live.to_bytes())

    final = live.finish()
    assert in_units(batch) == in_units(final) == expected
    assert (batch.mapping, batch.speakers) == (final.mapping, final.speakers)
