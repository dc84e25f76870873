import csv
import json

import pytest

from samples import rttm

RECORDINGS = [f"r{number}" for number in range(6)]


@pytest.fixture
def systems(write):
    def ending_at(name, ends):
        return write(f"{name}.rttm", "".join(rttm([("A", 0, end)], r) for r, end in zip(RECORDINGS, ends, strict=True)))

    good, poor = ending_at("good", [9] * 6), ending_at("poor", [8, 8, 8, 7, 6, 2])
    return ["compare", "-r", ending_at("reference", [10] * 6), "-s", poor, good, f"twin={good}"]


def test_ranks_intervals_and_paired_test(cli, systems):
    out = cli(*systems, "--format", "json").out
    good, twin, poor = json.loads(out)["systems"]
    assert [(s["rank"], s["system"], s["points"]) for s in (good, twin, poor)] == [
        (1, "good", 90),
        (1, "twin", 90),
        (3, "poor", 65),
    ]
    assert good["interval"] == pytest.approx([0.1, 0.1])
    assert 0.2 <= poor["interval"][0] < poor["der"] < poor["interval"][1] < 0.8
    # Worse on all six: only 2 of the 64 ways to swap leave a gap as large.
    assert (good["p_value"], twin["p_value"], poor["p_value"]) == (None, 1, pytest.approx(2 / 64, abs=0.006))
    assert [(d["recording"], d["extra_error"]) for d in poor["differences"]] == [("r5", 7), ("r4", 3), ("r3", 2)]
    assert cli(*systems, "--format", "json").out == out != cli(*systems, "--format", "json", "--seed", 1).out


def test_rtf_is_the_mean_over_recordings_and_ties_share_a_speed(cli, systems, write):
    took = {"good": 1, "twin": 1, "poor": 2}
    rows = [f"{system},{r},{took[system]},{100 if r == 'r0' else 10}\n" for system in took for r in RECORDINGS]
    times = ["--times", write("times.csv", "system,recording,compute,audio\n" + "".join(rows))]
    table = list(csv.DictReader(cli(*systems, *times, "--format", "csv").out.splitlines()))
    assert [(round(float(row["rtf"]), 6), row["speed"]) for row in table] == [
        (0.085, "100"),
        (0.085, "100"),
        (0.17, "34"),
    ]

    outcome = cli(*systems, *times, "--max-rtf", 0.1, "--details")
    assert (outcome.status, outcome.err) == (1, "failed: poor: RTF is 0.17, and may be at most 0.1\n")
    assert max(map(len, outcome.out.splitlines())) <= 80

    write("times.csv", "system,recording,compute,audio\n" + "".join(rows[1:]))
    assert "system 'good': no processing time for 'r0'" in cli(*systems, *times).err
