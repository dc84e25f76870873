import json
import random

import pytest

import streamder
from randomness import mangled
from samples import HYPOTHESIS, REFERENCE, SECONDS, parts, rttm
from servers import event, turn, whole


@pytest.fixture
def events(write):
    return lambda name, *lines: write(name, "".join(json.dumps(line) + "\n" for line in lines))


def test_the_turns_are_what_the_events_say_in_the_end(events):
    revised = [turn("s", "z", 0, 9), event("replace", "s", start=0, end=None, turns=HYPOTHESIS), event("close", "s")]
    path = events("any.log", {"type": "open", "recording": "r"}, *whole("reference", REFERENCE), *revised)
    report = streamder.score_corpus(path, path)
    assert (parts(report.overall), report.overall.rtf, report.overall.at_delay) == (SECONDS, None, ())


def test_two_runs_of_a_recording_are_never_merged(events, tmp_path):
    both = events("both.jsonl", *whole("s", HYPOTHESIS, run="a"), *whole("s", HYPOTHESIS, run="b"))
    with pytest.raises(streamder.InputError, match=r"both\.jsonl: line 4: a second system or run"):
        streamder.read_turns(both)
    for system in "st":
        events(f"runs/{system}/r.jsonl", *whole(system, HYPOTHESIS))
    with pytest.raises(streamder.InputError, match="'r' is in more than one file"):
        streamder.read_turns(tmp_path / "runs")


def test_a_file_that_was_cut_short_is_a_failed_run(events):
    path = events("r.jsonl", *whole("s", HYPOTHESIS))
    path.write_text(path.read_text()[:-20])
    assert streamder.score_corpus({"r": REFERENCE}, path).failures == {"r": "it stops at 6 s, with no close"}


def test_a_folder_with_other_turns_keeps_its_events_out(events, write, tmp_path):
    events("other.jsonl", *whole("s", HYPOTHESIS, "other"))
    write("r.rttm", rttm(HYPOTHESIS))
    assert list(streamder.read_turns(tmp_path)) == ["r"]


def test_fuzzed_events_are_scored_or_refused(events):
    steps = [event("advance", "s", time=5, compute=1, audio=6, shown=7), event("start", "s", speaker="y", time=5)]
    path = events(
        "r.jsonl", {"type": "open", "recording": "r"}, *whole("reference", REFERENCE), *steps, *whole("s", HYPOTHESIS)
    )
    rng, text, outcomes = random.Random(0), path.read_bytes(), set()
    for _ in range(1000):
        path.write_bytes(mangled(rng, text))
        try:
            outcomes.add(bool(streamder.score_corpus(path, path).to_json()))
        except streamder.StreamderError:
            outcomes.add(False)
    assert outcomes == {True, False}
