import json
import subprocess
import sys

import pytest

from samples import HYPOTHESIS, REFERENCE, SECONDS, parts, rttm


@pytest.fixture
def files(write):
    return ["-r", write("ref.rttm", rttm(REFERENCE)), "-s", write("hyp.rttm", rttm(HYPOTHESIS))]


def test_table_gives_parts_and_settings(cli, files):
    out = cli("score", *files, "--frame", 0.5).out
    assert "Overall 7.000 14.29% 42.86% 14.29% 71.43%" in " ".join(out.split())
    assert "speech 14, miss 2, false alarm 6, confusion 2" in out
    assert "no collar, regions all, no UEM, 0.5 s frames" in out


def test_long_and_hostile_ids_stay_text_within_80_columns(cli, write):
    name = "\x1b[2J" + "meeting" * 8
    path = write("both.rttm", rttm(REFERENCE, name))
    out = cli("score", "-r", path, "-s", path).out
    assert "\x1b" not in out
    assert "\\x1b[2J" + "meeting" * 8 in out
    assert max(map(len, out.splitlines())) <= 80


def test_standard_input(files):
    command = [sys.executable, "-m", "streamder", "score", *files[:2], "-s", "-", "--format", "json"]
    out = subprocess.run(command, input=rttm(HYPOTHESIS), text=True, capture_output=True, check=True).stdout
    assert parts(json.loads(out)["recordings"]["r"]) == SECONDS


@pytest.mark.parametrize(
    ("option", "cause"), [(["-c=-1"], "collar must not be negative"), (["-u", "absent.uem"], "absent.uem: No such")]
)
def test_bad_input_exits_2(cli, files, option, cause):
    status, out, err = cli("score", *files, *option)
    assert (status, out) == (2, "")
    assert cause in err


def test_replay_reports_rtf_only_when_given(cli, files, server):
    replay = ["replay", *files, "--url", server.url, "--speed", "max"]
    assert cli(*replay).status == cli(*replay, "--system", "timed", "--rtf", 0.25).status == 0
    plain, timed = server.snapshot("r", "hyp"), server.snapshot("r", "timed")
    assert parts(plain) == parts(timed) == SECONDS
    assert (plain["rtf"], timed["rtf"]) == (None, pytest.approx(0.25))


def test_replay_under_other_settings_sends_no_turn(cli, files, server):
    replay = ["replay", *files, "--url", server.url, "--speed", "max"]
    cli(*replay)
    outcome = cli(*replay, "--system", "second", "-c", 0.25)
    assert outcome.status == 2
    assert "has collar=0.0, not 0.25" in outcome.err
    assert cli(*replay, "--system", "second").status == 0


def test_a_taken_port_is_named(cli, server):
    outcome = cli("demo", "--port", server.port)
    assert outcome.status == 2
    assert f"port {server.port}" in outcome.err


def test_demo_ends_on_both_systems_scores(cli):
    outcome = cli("demo", "--port", 0, "--speed", "max", "--minutes", 2)
    finals = {line.split()[1]: float(line.split()[3][:-1]) for line in outcome.out.splitlines() if "final" in line}
    assert 0 < finals["careful"] < finals["hasty"]


def test_importing_loads_no_heavy_library():
    code = "import sys, streamder; print(*{'scipy', 'rich', 'websockets', 'plotly', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
