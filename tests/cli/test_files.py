"""Inputs in the shapes that people really hold."""

import json
from pathlib import Path

import pytest

from samples import parts

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/files.jsonl").read_text().splitlines()]
BY_NAME = {case["name"]: case for case in CASES}


@pytest.fixture
def score(cli, write, tmp_path, monkeypatch):
    def run(case, *more):
        for name, text in case["files"].items():
            write(name, text)
        monkeypatch.chdir(tmp_path)
        return cli("score", *case["args"], *more, "--format", "json")

    return run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, score):
    status, out, err = score(case)
    if "error" in case or (status and "or_error" in case):
        assert (status, out) == (2, "")
        assert all(word.lower() in err.lower() for word in case.get("error", case.get("or_error"))), err
        assert "error" in case or case["name"] in WAYS_OUT
        assert "error" in case or "-fields" in err
    else:
        assert status == 0, err
        assert parts(json.loads(out)["overall"]) == parts(case["expect"])


ELAN = "speaker=1,start=4,end=6"
WAYS_OUT = {
    "labels-then-words": (None, "start=1,end=2,speaker=3"),
    "ms-assemblyai-utterances": (None, "unit=ms"),
    "ms-whisper-cpp-csv": (None, "unit=ms"),
    "elan-tab-clock-and-seconds": (ELAN, "speaker=2,start=3,duration=7"),
    "elan-tab-clock-and-seconds-vs-rttm": (ELAN, None),
    "elan-tab-ms": ("speaker=1,start=3,end=4,unit=ms", None),
    "rev-monologues": (None, "turns=monologues.elements,start=ts,end=end_ts"),
    "rev-editor-empty-segments": ("turns=monologues.spans,start=ts,end=endTs", None),
    "linto-spk-id": (None, "start=seg_begin,end=seg_end"),
    "label-studio-min": ("turns=label,speaker=labels,recording=audio", None),
    "childproject-csv": ("start=segment_onset,end=segment_offset,unit=ms", None),
    "rttm-as-csv": (None, "start=Turn Onset,duration=Turn Duration"),
    "csv-without-header": (None, "start=1,end=2,speaker=3"),
    "chime5-times-per-device": ("start=start_time.original,end=end_time.original", None),
}


@pytest.mark.parametrize("name", WAYS_OUT)
def test_saying_what_a_file_holds_reads_it(name, score):
    sides = zip(("--reference-fields", "--hypothesis-fields"), WAYS_OUT[name], strict=True)
    status, out, err = score(BY_NAME[name], *[word for side in sides if side[1] for word in side])
    assert status == 0, err
    assert parts(json.loads(out)["overall"]) == (8, 1, 2, 1.5)
