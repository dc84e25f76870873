import json
from pathlib import Path

import pytest

from samples import parts

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, cli, write):
    files = ["-r", write("ref.rttm", case["reference"]), "-s", write("hyp.rttm", case["hypothesis"])]
    if case["uem"] is not None:
        files += ["-u", write("uem.uem", case["uem"])]

    status, out, err = cli("score", *files, "-c", case["collar"], "--regions", case["regions"], "--format", "json")

    if "error" in case:
        assert (status, out) == (2, "")
        assert all(word.lower() in err.lower() for word in case["error"]), err
    else:
        assert status == 0, err
        assert parts(json.loads(out)["overall"]) == parts(case["expect"]), case["why"]


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("channel-0-vs-1", "channels differ"),
        ("negative-onset", "cut at 0"),
        ("zero-duration-turn", "1 empty turn dropped"),
        ("recording-missing-in-hyp", "scored as all missed: 'west'"),
    ],
)
def test_case_earns_its_notice(name, notice, cli, write):
    case = next(case for case in CASES if case["name"] == name)
    outcome = cli("score", "-r", write("ref.rttm", case["reference"]), "-s", write("hyp.rttm", case["hypothesis"]))
    assert notice in outcome.err
