"""Journals that format 1's own release wrote. Never write the fixtures anew."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import streamder
from samples import HYPOTHESIS, SECONDS, parts
from servers import ServerThread, ask, event, turn, whole

DATA = Path(__file__).parents[1] / "data"


def journal(path, fixture, *statements):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(";".join([(DATA / fixture).read_text(), *statements]))
    return path


def shown_before():
    """What the server showed when it was killed."""
    return [json.loads(line) for line in (DATA / "journal-1-killed.jsonl").read_text().splitlines()]


def test_a_journal_of_format_1_opens_and_goes_on(tmp_path):
    """The fixture has a checkpoint, later events, an open turn, a revision and a receipt. Never write it anew."""
    journal(tmp_path / "j", "journal-1.sql")
    with ServerThread(db=tmp_path / "j") as server, server.socket("/ingest") as ingest:
        assert (
            ask(
                ingest,
                {"producer": "p", "seq": 3, "events": [event("stop", "s", speaker="y", time=10), event("close", "s")]},
            )["errors"]
            == []
        )
        final = server.snapshot("r", "s")
    assert (parts(final), final["relabelled"], final["first_pass"]["confusion"]) == (SECONDS, 1, 2)


def test_a_killed_journal_opens_whole(tmp_path):
    """Its own release could not load `r`, after a refused `close`. `long` is past its history."""
    path = journal(tmp_path / "j", "journal-1-killed.sql")
    for _ in range(2):
        with ServerThread(db=path) as server:
            streams = server.streams()
            for before in shown_before():
                after = streams.pop((before["recording"], before["system"]))
                assert {name for name in before if before[name] != after[name]} <= {"pace"}
            assert streams == {}


def test_a_migrated_journal_takes_old_producers_and_new_runs(tmp_path):
    with ServerThread(db=journal(tmp_path / "j", "journal-1-killed.sql")) as server:
        assert "could be a new run" in server.send(turn("s", "z", 0, 5))[0]["message"]
        assert not server.send(*whole("s", HYPOTHESIS[1:]))
        assert parts(server.snapshot("r", "s")) == SECONDS
        assert not server.send(
            event("stop", "reference", "long", speaker="A", time=64), event("close", "reference", "long")
        )
        for name, total in (("done", 7), ("long", 13 * 3.5)):
            with streamder.connect(server.url, recording=name, system="s") as live:
                live.hypothesis.advance(1)
            assert (live.snapshot().miss, len(server.runs(name))) == (total, 2 + (name == "done"))


def test_export_reads_an_old_journal_without_changing_it(tmp_path, cli):
    path = journal(tmp_path / "j", "journal-1-killed.sql")
    before = path.read_bytes()
    assert len(cli("export", "long", "--system", "reference", "--db", path).out.splitlines()) == 12
    assert cli("export", "r", "--system", "s", "--db", path).out.split()[3:5] == ["0.000000", "5.000000"]
    assert path.read_bytes() == before


def test_a_damaged_recording_keeps_its_stored_scores(tmp_path):
    path = journal(tmp_path / "j", "journal-1-killed.sql", "INSERT INTO events VALUES (NULL, 'done', x'c1')")
    with ServerThread(db=path) as server:
        assert parts(next(iter(streamder.subscribe(server.url, recording="done", system="s")))) == SECONDS
        assert len(server.streams()) == 4
