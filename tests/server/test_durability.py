import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import msgspec
import pytest

import streamder
from samples import HYPOTHESIS, REFERENCE, SECONDS, feed, parts, rttm
from servers import (
    OF_THE_MOMENT,
    PATIENCE,
    ServerProcess,
    ServerThread,
    ask,
    event,
    eventually,
    receive,
    stalled_viewer,
    turn,
    whole,
)
from streamder.server.limits import ServerLimits
from streamder.simulation import System, conversation

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


def replay_through_kills(folder, reference, hypothesis, kills, steps):
    rng, server = random.Random(0), ServerProcess(folder).__enter__()
    command = [sys.executable, "-m", "streamder", "replay", "-r", reference, "-s", hypothesis, "-c", "0.25"]
    with subprocess.Popen([*command, "--url", server.url, "--speed", "max", "--rtf", "0.1"]) as replay:
        try:
            for _ in range(kills):
                batches = rng.randint(2, steps // 1000 // kills)
                eventually(lambda batches=batches: server.metric("streamder_messages_total") >= batches)
                time.sleep(rng.uniform(0, 0.01))
                assert replay.poll() is None
                server.__exit__()
                server.__enter__()
            assert replay.wait(4 * PATIENCE) == 0
            server.__exit__()
            finals = server.__enter__().streams()
        finally:
            replay.kill()
            server.__exit__()
    batch = streamder.score_corpus(reference, hypothesis, collar=0.25).recordings
    assert {name: parts(now) for (name, _), now in finals.items()} == {name: parts(r) for name, r in batch.items()}
    assert {(now["finished"], round(now["rtf"], 9), now["late"]) for now in finals.values()} == {(True, 0.1, 0)}


def test_twenty_kills_during_ami(data, tmp_path):
    replay_through_kills(tmp_path, data / "ami/reference.rttm", data / "ami/diart-5.0s.rttm", kills=20, steps=40_000)


def test_kills_during_a_simulated_meeting(write, tmp_path):
    reference = list(conversation(3 * 3600))
    files = write("ref.rttm", rttm(reference)), write("hyp.rttm", rttm(System().diarize(reference)))
    replay_through_kills(tmp_path, *files, kills=2, steps=20_000)


def test_a_batch_sent_again_after_a_kill_gets_its_first_ack(tmp_path):
    batch = {"producer": "p", "seq": 1, "events": [event("advance", "s", time=10, compute=1), turn("s", "x", 2, 1)]}
    acks = []
    for _ in range(2):
        with ServerProcess(tmp_path) as server, server.socket("/ingest") as ingest:
            acks.append(ask(ingest, batch))
            assert server.snapshot("r", "s")["rtf"] == 0.1
    assert acks[0] == acks[1]


def test_restart_replays_only_what_follows_the_checkpoint(tmp_path):
    with ServerProcess(tmp_path) as server:
        for start in range(0, 30_000, 5000):
            server.send(*[turn("s", "x", second, second + 0.5) for second in range(start, start + 5000)])
    with closing(sqlite3.connect(tmp_path / "streamder.db")) as db:
        rows = db.execute("SELECT entries FROM events, recordings WHERE id > checkpointed").fetchall()
    assert sum(len(msgspec.msgpack.decode(entries)) for (entries,) in rows) < 30_000 / 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_flushes_and_exits_despite_a_stuck_viewer(tmp_path, number):
    with ServerProcess(tmp_path, "--interval", 0) as server, stalled_viewer(server):
        for recording in range(30):
            uem = [[second, second + 0.5] for second in range(10_000)]
            server.send({"type": "open", "recording": str(recording), "uem": uem}, turn("s", "x", 0, 1, str(recording)))
        server.send(*whole("reference", REFERENCE), *whole("s", HYPOTHESIS))
        server.process.send_signal(number)
        assert server.process.wait(PATIENCE) == 0
    with ServerProcess(tmp_path) as server:
        assert server.metric("streamder_resident_recordings") == 0
        assert parts(server.snapshot("r", "s")) == SECONDS


def test_a_full_disk_gives_errors_and_then_recovers(served):
    import resource

    batch = {"producer": "p", "seq": 1, "events": [event("advance", "s", time=10, compute=1)]}
    resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    with served.socket("/ingest") as ingest:
        assert [ask(ingest, message)["code"] for message in (batch, batch, turn("s", "x", 0, 1))] == ["storage"] * 3
        assert served.get("/healthz")[0] == 503
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert ask(ingest, batch)["type"] == "ack"
    served.__exit__()
    assert served.__enter__().snapshot("r", "s")["rtf"] == 0.1


def test_the_file_is_private_and_served_once(served, cli, tmp_path):
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("streamder.db*")} == {0o600}
    os.symlink(tmp_path / "streamder.db", tmp_path / "alias")
    command = [sys.executable, "-m", "streamder", "serve", "--port", "0", "--db", tmp_path / "alias"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (second.returncode, "another process" in second.stderr) == (2, True)


@pytest.mark.parametrize(
    ("script", "cause"),
    [("PRAGMA user_version = 3", "upgrade streamder"), ("PRAGMA application_id = 7", "not a streamder journal")],
)
def test_newer_and_foreign_files_are_refused(tmp_path, cli, script, cause):
    with ServerThread(db=tmp_path / "j"):
        pass
    with closing(sqlite3.connect(tmp_path / "j")) as db:
        db.executescript(script)
    assert cause in cli("export", "r", "--format", "jsonl", "--db", tmp_path / "j").err
    with pytest.raises(AssertionError, match=cause), ServerProcess(tmp_path, "--db", "j"):
        pass


@pytest.mark.parametrize(("idle_seconds", "resident"), [(300, 1), (0, 0)])
def test_finished_and_idle_streams_leave_memory_and_come_back(idle_seconds, resident):
    with ServerThread(limits=ServerLimits(sweep_seconds=0.01, finished_seconds=0, idle_seconds=idle_seconds)) as server:
        server.send(*whole("reference", REFERENCE), *whole("s", HYPOTHESIS), turn("s", "x", 0, 5, "idle"))
        eventually(lambda: server.metric("streamder_resident_recordings") == resident)
        assert parts(server.streams()["r", "s"]) == SECONDS
        assert not server.send(*whole("reference", REFERENCE, "idle"), *whole("s", HYPOTHESIS[1:], "idle"))
        assert parts(server.snapshot("idle", "s")) == SECONDS


def test_a_failure_in_one_stream_touches_nothing_else(server, poison):
    errors = server.send(*whole("reference", REFERENCE), turn("s", "poison", 0, 9), *whole("s", HYPOTHESIS))
    assert [error["code"] for error in errors] == ["internal"]
    assert parts(server.snapshot("r", "s")) == SECONDS


def test_export_replay_and_delete(served, server, cli, write, tmp_path):
    with streamder.connect(served.url, recording="r", system="s", collar=0.25) as remote:
        feed(remote, REFERENCE, [("Dr X", 0, 5), ("z", 6, 10), (None, 11, 12)])
        remote.reference.close()
        remote.hypothesis.advance(12, compute=3)
        remote.hypothesis.replace(6, 10, [("y", 6, 10)])
    export = ["export", "r", "--db", tmp_path / "streamder.db", "--system"]

    turns = streamder.read_turns(write("s.rttm", cli(*export, "s").out))["r"]
    assert list(turns) == [("Dr%20X", 0, 5), ("y", 6, 10), (None, 11, 12)]
    assert list(streamder.read_turns(write("r.rttm", cli(*export, "reference").out))["r"]) == REFERENCE
    assert "only 'reference', 's'" in cli(*export, "t").err

    events = write("s.jsonl", cli(*export, "s", "--format", "jsonl").out)
    assert cli("replay", "--events", events, "--url", server.url, "--speed", "max").status == 0
    before, after = served.snapshot("r", "s"), server.snapshot("r", "s")
    assert {name for name in before if before[name] != after[name]} <= OF_THE_MOMENT
    assert cli("replay", "--events", events, "--url", served.url, "--speed", "max").status == 0
    assert [(parts(run), run["rtf"]) for run in served.runs().values()] == [(parts(before), before["rtf"])] * 2

    with served.socket("/feed") as viewer:
        assert cli("delete", "r", "--url", served.url).status == 0
        while (message := receive(viewer))["type"] == "snapshot":
            pass
    assert message == {"type": "deleted", "recording": "r", "system": "s"}
    assert (served.streams(), cli("delete", "r", "--url", served.url).status) == ({}, 2)
    assert "no recording 'r'" in cli(*export, "s").err
    assert not served.send({"type": "open", "recording": "r", "collar": 1}, turn("s", "x", 0, 1))
    assert json.loads(cli(*export, "s", "--format", "jsonl").out.splitlines()[0])["collar"] == 1


def test_a_lone_event_on_a_full_disk_is_not_asked_for_again(served):
    import resource

    resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    with served.socket("/ingest") as ingest:
        ingest.send(json.dumps(event("advance", "s", time=10, compute=1)))
        eventually(lambda: served.get("/healthz")[0] == 503)
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert ask(ingest, {"producer": "p", "seq": 1, "events": []})["type"] == "ack"
    served.__exit__()
    assert served.__enter__().snapshot("r", "s")["rtf"] == 0.1


def test_mapping_changes_survive_a_kill(served):
    served.send(*whole("reference", [("A", 0, 300)]), *whole("s", [("x", 0, 100), ("y", 100, 300)]))
    served.__exit__()
    assert served.__enter__().snapshot("r", "s")["mapping_changes"] == [
        {"time": 205, "speaker": "x", "old": "A", "new": None}
    ]


def test_a_recording_that_cannot_be_replayed_keeps_its_scores_and_can_be_deleted(tmp_path, cli):
    with ServerThread(db=tmp_path / "j") as server:
        server.send(*whole("reference", REFERENCE), *whole("s", HYPOTHESIS))
    with closing(sqlite3.connect(tmp_path / "j")) as db, db:
        db.execute("INSERT INTO events VALUES (NULL, 'r', x'c1')")
    assert "71.43%" in cli("runs", "--db", tmp_path / "j").out
    with ServerThread(db=tmp_path / "j") as server:
        assert "cannot be loaded" in server.send(turn("t", "x", 0, 1))[0]["message"]
        assert [parts(now) for now in (server.snapshot("r", "s"), *server.runs().values())] == [SECONDS] * 2
        assert (cli("delete", "r", "--url", server.url).status, server.streams()) == (0, {})
