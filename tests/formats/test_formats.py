import json
import random

import numpy as np
import pytest

import streamder
from randomness import mangled
from samples import HYPOTHESIS, REFERENCE, SECONDS, parts, rttm
from streamder import InputError, read_turns

TURNS = [("Zoë", 0.5, 4.25), ("张伟", 4.0, 75.125), ("Zoë", 1234.5, 3700.0)]


def lines(template, header=""):
    return header + "".join(template.format(s=s, a=a, b=b, d=b - a, ms=round(1000 * a)) + "\n" for s, a, b in TURNS)


FILES = {
    "r.rttm": rttm(TURNS),
    "r.stm": lines("r 1 {s} {a} {b} <o,f0> some words", ";; note\nr 1 inter_segment_gap 0 0.5\n"),
    "r.lab": lines("{a} {b} {s}"),
    "r.txt": lines("{a:.6f}\t{b:.6f}\t{s}\n\\\t100.0\t900.0").replace(".", ","),
    "numpy/r.txt": lines("{a:.9e} {b:.9e} {s}"),
    "r.csv": lines("r,{s},{a},{b}", "recording,speaker,start,end\n"),
    "r.tsv": lines("{ms}\t{d}\t{s}", "Start (ms)\tDuration\tLabel\n"),
    "seglst/r.json": json.dumps(
        [{"session_id": "r", "speaker": s, "start_time": str(a), "end_time": b} for s, a, b in TURNS]
    ),
    "whisperx/r.json": json.dumps(
        {"segments": [{"start": a, "end": b, "speaker": s, "words": [{"score": float("nan")}]} for s, a, b in TURNS]},
        indent=1,
    ),
    "excel/r.csv": "\ufeffMy meeting;;\r\n;;\r\nSpeaker;Start time;End time\r\n"
    "Zoë;0,5;4,25\r\n;;\r\n张伟;4;75,125\r\nZoë;1.234,5;3700\r\n",
    "clock/r.csv": "START, END, SPEAKER\n0:00.5, 0:04.25, Zoë\n"
    '# note\n0:00:04,00:01:15.125,张伟\n"1,234.5",1:01:40,"Zoë"',
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("ending", ["kept", "lost"])
def test_every_format_gives_the_same_turns(name, ending, write):
    path = write(name if ending == "kept" else "r.out", FILES[name])
    assert {recording: list(turns) for recording, turns in read_turns(path).items()} == {"r": TURNS}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "start,end\n0,1\n", "no header with a column for speaker"),
        ("a.csv", "speaker,start,end\n", "no turns"),
        ("a.csv", "speaker,start,Start,end\n", "could each be the start"),
        ("a.csv", "speaker,start,end\nA,0,5,1,5\n", "line 2: more cells"),
        ("a.csv", 'speaker,start,end\nA,0,"1,234"\n', "line 2: '1,234' could be a fraction or thousands"),
        ("a.csv", "speaker;start;end\nA;0,5;1.234\n", "line 2: '1.234' could be"),
        ("a.csv", 'speaker,start,end\n"A,0,1\nB,1,2\n', "broken quoting"),
        ("a.csv", "speaker,start,end\nA,0\n", "line 2: end is missing"),
        ("a.csv", "speaker,start,end\n,0,1\n", "line 2: a reference turn needs a speaker"),
        ("a.rttm", ";; nothing\n", "no turns"),
        ("a.txt", "Dear diary\n", "no other format that is known; a line has 1: 'Dear', 2: 'diary'"),
        ("a.txt", "#DIV/0!\t1\tA\n1\t2\tB\n", "line 1: start"),
        ("a.txt", "1 234,5\t1 235\tA\n", "line 1: start"),
        ("a.lab", "0 1\n", "line 1: 2 fields"),
        ("a.json", '{"segments": [{"start": 0, "end": 1}]}', "--diarize"),
        (
            "a.json",
            '[{"speaker": "A", "start": 0, "end": 1}, {"speaker": "A", "end": 1}]',
            "segment 2: start is missing",
        ),
        ("a.json", '{"text": "hello"}', "among 'text'"),
    ],
)
def test_a_refusal_names_file_and_cause(name, text, cause, write):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_turns(write(name, text), is_reference=True)


def test_a_folder_gives_each_recording_once_and_skips_notes(write, tmp_path):
    write("r.json", FILES["whisperx/r.json"])
    write("r.tsv", "start\tend\ttext\n0\t500\thello\n")
    write("notes.txt", "Dear diary\n")
    write("other.txt", FILES["r.lab"])
    assert {recording: len(turns) for recording, turns in read_turns(tmp_path).items()} == {"r": 3, "other": 3}


def test_one_file_a_side_needs_no_id(write):
    reference, hypothesis = write("truth.rttm", rttm(TURNS, "meeting")), write("guess.lab", FILES["r.lab"])
    assert streamder.score_corpus(reference, hypothesis).recordings["meeting"].der == 0
    assert streamder.score(reference, hypothesis).der == 0


def test_columns():
    columns = tuple(map(np.array, zip(*HYPOTHESIS, strict=True)))
    records = np.array(HYPOTHESIS, dtype=[("speaker", "U1"), ("start", "f4"), ("end", "i8")])
    named = dict(zip(("label", "onset", "end"), columns, strict=True))
    assert {parts(streamder.score(REFERENCE, given)) for given in (columns, records, named)} == {SECONDS}
    with pytest.raises(InputError, match="one length"):
        streamder.score(REFERENCE, named | {"end": [1]})


@pytest.mark.parametrize("kind", [object, "string"])
def test_an_empty_speaker_in_a_data_frame_is_unknown(kind):
    pandas = pytest.importorskip("pandas", reason="pandas is not installed")
    frame = pandas.DataFrame(
        {"speaker": pandas.Series(["x", float("nan")], dtype=kind), "start": [0, 4], "end": [4, 7]}
    )
    result = streamder.score(REFERENCE, frame)
    assert (result.mapping, result.confusion) == ({"x": "A"}, 3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rttm", rttm(REFERENCE)),
        ("a.stm", "r 1 A 0 4 hello\nr 1 B 4 7 <o> there\n"),
        ("a.txt", "0,5\t4\tA\n4\t1:07\tB\n"),
        ("a.csv", 'file;speaker;start_ms;duration\nr;"A";0;4,5\nr;B;1.234,5;3\n'),
        ("a.json", '{"segments": [{"speaker": "A", "start": 0, "end": "4"}, {"speaker": 1, "start": 4, "end": 7}]}'),
        ("a.uem", "r 1 0 5\nr 1 6 1:09\n"),
    ],
)
def test_fuzzed_files_are_scored_or_refused(name, text, write):
    rng, outcomes = random.Random(0), set()
    for _ in range(500):
        path = write(rng.choice([name, "unnamed"]), mangled(rng, text.encode()))
        try:
            arguments = ({"r": REFERENCE}, {}, path) if name == "a.uem" else (path, path, None)
            outcomes.add(bool(streamder.score_corpus(*arguments[:2], uem=arguments[2]).to_json()))
        except streamder.StreamderError:
            outcomes.add(False)
    assert outcomes == {True, False}
