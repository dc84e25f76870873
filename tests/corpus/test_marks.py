"""Time that the reference marks as not to be scored."""

import json
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import streamder
from samples import PARTS, parts, rttm

MD_EVAL = Path("/usr/lib/sctk/bin/md-eval.pl")
SUBTYPES = {"NOSCORE": "<NA>", "NON-LEX": "laugh", "LEXEME": "lex", "SEGMENT": "eval", "SPEAKER": "<NA>"}


def record(kind, start, end, speaker="A"):
    word = "so" if kind == "LEXEME" else "<NA>"
    return f"{kind} r 1 {start:.3f} {end - start:.3f} {word} {SUBTYPES[kind]} {speaker} <NA>\n"


def random_spans(rng, count, first, last):
    edges = sorted(rng.sample(range(round(1000 * first), round(1000 * last)), 2 * count))
    return [(start / 1000, end / 1000) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def transcript(rng):
    """Turns with words and sounds that touch each other and the turn's edges, as real ones do, and some strays."""
    lines = []
    for speaker in "ABC"[: rng.randint(1, 3)]:
        for start, end in random_spans(rng, rng.randint(2, 5), 1, 40):
            lines.append(record("SPEAKER", start, end, speaker))
            while start < end:
                stop = min(round(start + rng.uniform(0.05, 0.9), 3), end)
                if kind := rng.choices(["LEXEME", "NON-LEX", None], [6, 1, 3])[0]:
                    lines.append(record(kind, start, stop, speaker))
                start = stop
    for kind in rng.choices(["NON-LEX", "NOSCORE", "SEGMENT"], [4, 2, 1], k=rng.randint(0, 6)):
        lines.append(record(kind, start := round(rng.uniform(0, 44), 3), start + rng.uniform(0.1, 2)))
    # md-eval's sort has no fixed order for a sound and anything else that begin together.
    onsets = Counter(line.split()[3] for line in lines)
    return "".join(line for line in lines if line.startswith(("SPEAKER", "LEXEME")) or onsets[line.split()[3]] == 1)


@pytest.mark.skipif(not MD_EVAL.exists(), reason="md-eval is not installed (Debian's sctk)")
@pytest.mark.parametrize("seed", range(100))
def test_md_eval_leaves_out_the_same_time(seed, cli, write):
    rng = random.Random(seed)
    hypothesis = [(label, *span) for label in "xyz" for span in random_spans(rng, 5, 0, 48)]
    options = ["-r", write("ref.rttm", transcript(rng)), "-s", write("hyp.rttm", rttm(hypothesis))]
    options += rng.choice([[], [], ["-c", "0.25"], ["-c", "0.25", "-1"]])
    if rng.random() < 0.5:
        options += ["-u", write("all.uem", "r 1 2.5 19.25\nr 1 21 50\n")]

    theirs = subprocess.run(["perl", MD_EVAL, *options], capture_output=True, text=True).stdout
    ours = json.loads(cli("score", *options, "--convention", "md-eval", "--format", "json").out)["overall"]

    seconds = re.findall(r"(?:(?:SCORED|MISSED|FALARM) SPEAKER|SPEAKER ERROR) TIME = *([\d.]+)", theirs)
    assert [ours[part] for part in PARTS] == pytest.approx(
        list(map(float, seconds)) or [0, 0, ours["false_alarm"], 0], abs=0.0051
    )


REFERENCE = rttm([("A", 0, 10), ("B", 12, 20)]) + record("NOSCORE", 8, 14) + record("NON-LEX", 2, 3)
HYPOTHESIS = rttm([("x", 0, 13), ("y", 15, 21)])
EXPECTED = {"default": (14, 1, 1, 0), "md-eval": (12, 1, 0, 0)}


@pytest.mark.parametrize("convention", EXPECTED)
def test_every_way_of_scoring_a_file_leaves_it_out(convention, cli, write, server):
    reference, hypothesis = write("ref.rttm", REFERENCE), write("hyp.rttm", HYPOTHESIS)
    options = "-r", reference, "-s", hypothesis, "--convention", convention
    watched = json.loads(cli("watch", *options, "--idle", 0).out.splitlines()[-1])
    assert cli("replay", *options, "--url", server.url, "--speed", "max").status == 0
    result = streamder.score(reference, hypothesis, convention=convention)
    assert parts(result) == parts(watched) == parts(server.snapshot("r", "hyp")) == EXPECTED[convention]
    assert result.settings.ignored == ((8, 14),)
    assert "not to be scored, in 'r'" in streamder.score_corpus(reference, hypothesis).notices[0]


def test_only_the_reference_marks_time(write):
    assert streamder.score(write("hyp.rttm", HYPOTHESIS), write("ref.rttm", REFERENCE)).total == 19


def test_a_recording_with_marks_does_not_affect_the_others(write):
    plain = [rttm([("A", 0, 10)], name) for name in "az"]
    report = streamder.score_corpus(write("ref.rttm", REFERENCE.join(plain)), write("hyp.rttm", HYPOTHESIS))
    assert [result.total for result in report.recordings.values()] == [10, 14, 10]


def test_a_side_cannot_be_sent_marks(write):
    with pytest.raises(streamder.InputError, match="ignored="):
        streamder.send_turns(streamder.Evaluator().reference, write("ref.rttm", REFERENCE))
