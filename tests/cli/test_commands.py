import csv
import json
import signal
import subprocess
import sys

import pytest

from samples import HYPOTHESIS, REFERENCE, SECONDS, parts, rttm
from servers import eventually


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
    outcome = cli("demo", "--port", 0, "--speed", "max", "--minutes", 2, "--no-browser")
    finals = {line.split()[1]: float(line.split()[3][:-1]) for line in outcome.out.splitlines() if "final" in line}
    assert 0 < finals["careful"] < finals["hasty"]


def test_importing_loads_no_heavy_library():
    code = "import sys, streamder; print(*{'scipy', 'rich', 'websockets', 'plotly', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_lists_of_files(cli, files, write):
    lists = ["-R", write("refs", f"{files[1]}\n\n"), "-S", write("hyps", f"{files[3]}\r\n")]
    assert parts(json.loads(cli("score", *lists, "--format", "json").out)["overall"]) == SECONDS


def test_details_fit_the_page(cli, files):
    out = cli("score", *files, "--details", "-c", 0.25, "--mapping", "x=A,y=B", "--convention", "dscore").out
    assert "A x 3.5 100.00% 82.35% -" in " ".join(out.split())
    assert "Speech removed by the collar: 1.000 s" in out
    assert max(map(len, out.splitlines())) <= 80


def test_csv_keeps_formulas_as_text(cli, write):
    path = write("both.rttm", rttm(REFERENCE, "=1+1"))
    rows = list(csv.DictReader(cli("score", "-r", path, "-s", path, "--format", "csv", "--details").out.splitlines()))
    assert [(row["recording"], row["single_total"]) for row in rows] == [("'=1+1", "7.0"), ("*** OVERALL ***", "7.0")]


@pytest.mark.parametrize(
    ("gate", "status"),
    [("--max-der=0.72", 0), ("--max-der=71%", 1), ("--max-der=25", 2), ("--max-rtf=0.2", 0), ("--max-rtf=0.19", 1)],
)
def test_gates(cli, files, write, gate, status):
    assert cli("score", *files, "--times", write("t.csv", "recording,compute,audio\nr,2,10\n"), gate).status == status


def test_a_gate_cannot_pass_for_want_of_a_figure(cli, files):
    assert cli("score", *files, "--max-rtf", 1).status == 2
    assert cli("score", *files, "--max-der", 1, "--regions", "overlap").status == 1


def test_clock_check_is_reported_and_not_applied(cli, files, write):
    late = write("late.rttm", rttm([(speaker, start + 0.5, end + 0.5) for speaker, start, end in REFERENCE]))
    outcome = cli("score", *files[:2], "-s", late, "--clock-check", "--format", "json")
    report = json.loads(outcome.out)
    assert (report["clock"]["offset"], report["overall"]["miss"]) == (0.5, 0.5)
    assert "0.500 s late" in outcome.err


def test_json_holds_no_character_that_a_terminal_acts_on(cli, write):
    label = "\u009b2J\u202e\x7f张"
    path = write("both.rttm", rttm([(label, 0, 1)], label))
    for command in (["score", "--format", "json"], ["watch", "--idle", 0]):
        out = cli(*command, "-r", path, "-s", path).out.splitlines()[-1]
        assert (out.isprintable(), "张" in out, json.dumps(label) in json.dumps(json.loads(out))) == (True,) * 3


def test_replay_after_an_interrupted_replay(cli, files, server):
    replay = ["replay", *map(str, files), "--url", server.url, "--rtf", "0.25"]
    with subprocess.Popen([sys.executable, "-m", "streamder", *replay]) as first:
        eventually(server.streams)
        first.send_signal(signal.SIGINT)
    assert (first.returncode, server.snapshot("r", "hyp")["failure"]) == (130, "KeyboardInterrupt")
    assert cli(*replay, "--speed", "max").status == 0
    assert (parts(server.snapshot("r", "hyp")), server.snapshot("r", "hyp")["rtf"]) == (SECONDS, 0.25)
