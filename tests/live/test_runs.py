"""The rules of docs/runs.md, as users meet them."""

import json
import time
from contextlib import suppress

import pytest

import streamder
from samples import HYPOTHESIS, REFERENCE, SECONDS, feed, parts
from servers import ask, event, turn, whole
from streamder import adapters

TALK = [("AB"[n % 2], 10 * n, 10 * n + 10) for n in range(60)]
CORRECTED = [("A", 0, 4), ("B", 4, 9)]


def diarize(live, labels, until=600):
    """A perfect system at RTF 0.1."""
    for speaker, start, end in TALK[: until // 10]:
        live.hypothesis.add(labels["AB".index(speaker)], start, end)
        live.hypothesis.advance(end, compute=1)


def crash(server, **names):
    with suppress(ZeroDivisionError), streamder.connect(server.url, recording="r", system="s", **names) as live:
        streamder.send_turns(live.reference, TALK)
        diarize(live, "xy", until=500)
        live.hypothesis.start("x", 500)
        raise ZeroDivisionError("out of memory")
    return live


def scored(server, system="s", reference=REFERENCE, hypothesis=HYPOTHESIS, **names):
    with streamder.connect(server.url, recording="r", system=system, **names) as live:
        feed(live, reference, hypothesis)
    return live


def test_a_run_that_raises_is_failed_and_misses_nothing(server):
    now = crash(server).snapshot()
    assert (now.failed, now.failure, now.finished) == (True, "ZeroDivisionError: out of memory", False)
    assert (now.committed, now.miss, now.notices) == (500, 0, ("the run failed: ZeroDivisionError: out of memory",))


def test_a_run_that_says_that_it_failed_does_not_finish(server):
    with streamder.connect(server.url, recording="r", system="s") as live:
        feed(live, TALK, TALK[:2]).hypothesis.fail("no GPU")
    assert (live.snapshot().failure, live.snapshot().finished, live.snapshot().miss) == ("no GPU", False, 0)


@pytest.mark.parametrize("first", [crash, scored])
def test_a_rerun_is_scored_alone_and_the_old_run_is_kept(server, first):
    old = first(server)
    before = old.snapshot()
    with streamder.connect(server.url, recording="r", system="s") as live:
        streamder.send_turns(live.reference, TALK)
        diarize(live, "yx")
        final = live.finish()
    assert (final.der, final.rtf, final.finished, final.notices) == (0, 0.1, True, ())
    assert [now["run"] for now in server.streams().values()] == [live.run]
    kept = server.runs()[old.run]
    assert (kept["replaced"], parts(kept), kept["failed"]) == (True, parts(before), before.failed)
    with pytest.raises(streamder.ConflictError, match="replaced"):
        old.snapshot()


@pytest.mark.parametrize("older_speaks_first", [True, False])
def test_of_two_runs_at_once_the_older_is_told_that_it_was_replaced(server, older_speaks_first):
    with (
        suppress(streamder.ConflictError),  # as leaving is refused too
        streamder.connect(server.url, recording="r") as older,
        streamder.connect(server.url, recording="r") as newer,
    ):
        if older_speaks_first:
            diarize(older, "xy", until=100)
            older.flush()
        streamder.send_turns(newer.reference, TALK)
        diarize(newer, "yx")
        newer.flush()
        older.hypothesis.add("x", 100, 110)
        with pytest.raises(streamder.ConflictError, match="was replaced"):
            older.finish()
    assert (newer.snapshot().der, newer.snapshot().rtf, newer.snapshot().finished) == (0, 0.1, True)


@pytest.mark.parametrize("reference_again", [True, False])
def test_a_producer_goes_on_by_naming_its_run(served, reference_again):
    crash(served, run="night-7", tags={"model": "small"})
    served.__exit__()
    with streamder.connect(served.__enter__().url, recording="r", system="s", run="night-7") as live:
        assert (live.snapshot().watermark, live.snapshot().connected) == (500, True)
        if reference_again:
            streamder.send_turns(live.reference, TALK)
        live.hypothesis.stop("x", 510)
        streamder.send_turns(live.hypothesis, [("xy"[speaker == "B"], *span) for speaker, *span in TALK[51:]])
    final = live.snapshot()
    assert (final.der, final.finished, final.failed, final.tags) == (0, True, False, {"model": "small"})
    assert list(served.runs()) == ["night-7"]


def test_a_run_id_belongs_to_one_system(server):
    scored(server, run="1")
    with pytest.raises(streamder.ConflictError, match="is one of system 's'"):
        scored(server, "t", run="1")


def test_a_plain_client_may_go_on_but_not_start_again(server):
    server.send(*whole("reference", TALK), *[turn("s", *each) for each in TALK[:30]])
    assert not server.send(*[turn("s", *each) for each in TALK[30:40]], turn("s", "B", 0, 10))
    errors = server.send(*whole("s", [("z", *span) for _, *span in TALK]))
    assert [(error["code"], '"run": "ID"' in error["message"]) for error in errors] == [("conflict", True)] * 61
    assert not server.send(event("replace", "s", start=0, end=10, turns=[["A", 0, 10]]))
    assert not server.send(*whole("s", TALK[40:]))
    assert server.snapshot("r", "s")["der"] == 0


def test_a_plain_client_that_started_again_stays_refused_after_a_kill(served):
    served.send(turn("s", "x", 50, 60))
    batches = [{"producer": "p", "seq": n + 1, "events": [turn("s", "y", 70 * n, 70 * n + 1)]} for n in (0, 1)]
    for batch in batches:
        with served.socket("/ingest") as ingest:
            assert ask(ingest, batch)["errors"][0]["code"] == "conflict"
        served.__exit__()
        served.__enter__()


def test_a_plain_client_never_writes_into_a_named_run(server):
    server.send(turn("s", "x", 0, 1), producer="plain")
    server.send(turn("s", "x", 0, 1, run="a"))
    assert "is in run 'a'" in server.send(turn("s", "x", 5, 6))[0]["message"]
    with server.socket("/ingest") as ingest:
        partial = event("replace", "s", start=0, end=None, turns=[])
        assert (
            "was replaced" in ask(ingest, {"producer": "plain", "seq": 2, "events": [partial]})["errors"][0]["message"]
        )


def test_a_named_system_that_says_nothing_misses_everything(server):
    for name, hypothesis in (("a", REFERENCE), ("b", [])):
        with streamder.connect(server.url, recording=name, system="s") as live:
            feed(live, REFERENCE, hypothesis)
    assert [(now["der"], now["finished"]) for now in server.streams().values()] == [(0, True), (1, True)]


def test_a_run_that_says_nothing_replaces_no_other_and_an_unnamed_one_has_no_stream(server):
    first = scored(server)
    scored(server, hypothesis=[])
    scored(server, None, hypothesis=[])
    assert [(now["run"], parts(now)) for now in server.streams().values()] == [(first.run, SECONDS)]


def test_a_different_reference_is_scored_on_its_own_and_marked(server):
    with streamder.connect(server.url, recording="r", system="s") as first:
        feed(first, REFERENCE, HYPOTHESIS).flush()
        second = scored(server, "t", CORRECTED, CORRECTED)
    one, other = first.snapshot(), second.snapshot()
    assert (parts(one), one.other_reference) == (SECONDS, False)
    assert (parts(other), other.other_reference) == ((9, 0, 0, 0), True)
    assert other.notices == ("this run's reference is not the recording's latest",)


def test_a_run_that_brings_no_reference_follows_the_latest(server):
    scored(server, None, hypothesis=[])
    live = scored(server, reference=[])
    assert parts(live.snapshot()) == SECONDS
    scored(server, None, CORRECTED, [])
    assert (live.snapshot().total, live.snapshot().other_reference) == (9, False)


def test_half_of_the_same_reference_again_changes_nothing(server):
    scored(server, None, hypothesis=[])
    server.send(turn("reference", *REFERENCE[0], run="crashes"))
    assert parts(scored(server, reference=[]).snapshot()) == SECONDS


@pytest.mark.parametrize("closed", [True, False])
def test_any_client_corrects_the_reference(server, closed):
    server.send(*whole("reference", REFERENCE, run="a")[: 2 + closed], *whole("s", HYPOTHESIS, run="a"))
    with streamder.connect(server.url, recording="r") as live:
        live.reference.replace(0, None, [])
        feed(live, CORRECTED, [])
    assert parts(server.snapshot("r", "s")) == parts(streamder.score(CORRECTED, HYPOTHESIS))
    for turns in (REFERENCE, CORRECTED, REFERENCE):
        assert not server.send(event("replace", "reference", start=0, end=None, turns=turns))
    assert parts(server.snapshot("r", "s")) == SECONDS


def test_correcting_a_span_leaves_a_live_reference_open(server):
    with streamder.connect(server.url, recording="r") as live:
        feed(live, [("C", 0, 4)], HYPOTHESIS).flush()
        with streamder.connect(server.url, recording="r") as reviewer:
            reviewer.reference.replace(0, 1, REFERENCE[:1])
        live.reference.add(*REFERENCE[1])
    assert live.snapshot().mapping == {"x": "A", "y": "B"}


def test_a_reference_may_repeat_an_event(server):
    edges = [
        event(kind, "reference", speaker="A", time=time)
        for kind, time in zip(["start", "stop"] * 2, (0, 4, 4, 4), strict=True)
    ]
    assert not server.send(*edges, *whole("reference", [("B", 4, 10)]), *whole("s", [("x", 0, 4), ("y", 4, 10)]))
    assert server.snapshot("r", "s")["der"] == 0


def test_part_of_a_reference_and_a_refusal_survive_a_kill(served):
    scored(served)
    with streamder.connect(served.url, recording="r") as live:
        streamder.send_turns(live.reference, REFERENCE[:1])
        live.reference.add(*REFERENCE[1])
        with pytest.raises(streamder.ClosedError):
            live.flush()
    served.__exit__()
    assert parts(served.__enter__().snapshot("r", "s")) == SECONDS
    assert parts(scored(served, "t").snapshot()) == SECONDS


@pytest.mark.parametrize("what", [[], ["--system", "s"], ["--run", "a"]])
def test_a_writer_is_refused_once_its_run_is_deleted(served, cli, what):
    served.send(
        {"type": "open", "recording": "r", "collar": 0.25, "run": "a", "system": "s"}, turn("s", "x", 0, 1, run="a")
    )
    assert cli("delete", "r", *what, "--url", served.url).status == 0
    for _ in range(2):
        errors = served.send(turn("s", "x", 1, 2, run="a"), turn("reference", "A", 1, 2, run="a"))
        assert (["was deleted" in error["message"] for error in errors], served.streams()) == ([True, True], {})
        served.__exit__()
        served.__enter__()


@pytest.mark.parametrize("what", [[], ["--system", "s"]])
def test_a_batch_sent_again_after_a_delete_is_refused(server, cli, what):
    batch = {"producer": "p", "seq": 1, "events": [turn("s", "x", 0, 1)]}
    with server.socket("/ingest") as ingest:
        assert ask(ingest, batch)["errors"] == []
        cli("delete", "r", *what, "--url", server.url)
        assert ["was deleted" in ask(ingest, batch | {"seq": seq})["errors"][0]["message"] for seq in (1, 2)] == [
            True
        ] * 2
    assert server.streams() == {}


def test_a_run_has_tags_wall_times_and_says_whether_it_is_connected(server):
    before = time.time()
    with streamder.connect(server.url, recording="r", tags=["v2", "3f9c1a"]) as live:
        between = time.time()
        now = feed(live, REFERENCE, HYPOTHESIS).snapshot()
        assert (now.tags, now.connected) == (["v2", "3f9c1a"], True)
        assert before <= now.began <= between <= now.heard <= time.time()
        following = iter(streamder.subscribe(server.url))
        next(following)
    assert next(now for now in following if not now.connected).finished
    with pytest.raises(streamder.InputError, match="length <= 16"):
        streamder.connect(server.url, recording="r", tags=["t"] * 17)


def test_a_diart_pipeline_that_raises_fails_the_run(server):
    """diart catches the exception, and passes it to its observers."""
    with streamder.connect(server.url, recording="r", system="diart") as live:
        streamder.send_turns(live.reference, TALK)
        observer = adapters.Diart(live.hypothesis)
        observer.advance(110)
        observer.on_error(RuntimeError("CUDA"))
    assert (live.snapshot().failure, live.snapshot().committed) == ("RuntimeError: CUDA", 110)


def test_a_hypothesis_that_closes_early_earns_a_notice():
    live = feed(streamder.Evaluator(), TALK, [])
    live.hypothesis.advance(110)
    assert "closed at 110 s, but the reference goes on to 600 s" in live.finish().notices[0]


def test_a_correction_leaves_a_different_reference_alone(server):
    first = scored(server)
    with streamder.connect(server.url, recording="r", system="t") as second:
        streamder.send_turns(second.reference, [("Z", 0, 60)])
        second.reference.replace(0, None, [("Z", 0, 50)])
    assert not server.send(event("replace", "reference", start=0, end=1, turns=[["Z", 0, 40]]))
    assert (parts(first.snapshot()), second.snapshot().total) == (SECONDS, 40)


def test_a_plain_rerun_is_refused_even_if_it_begins_with_replace(server):
    with server.socket("/ingest") as first:
        assert (
            ask(first, {"producer": "p", "seq": 1, "events": [turn("s", *each) for each in TALK[:5]]})["errors"] == []
        )
        errors = server.send(event("replace", "s", start=0, end=2, turns=[]), turn("s", "z", 0, 10))
        assert [error["index"] for error in errors] == [1]
        assert ask(first, {"producer": "p", "seq": 2, "events": [turn("s", "A", 0, 2)]})["errors"] == []


@pytest.mark.parametrize(("begins", "refused"), [(0, [False, True, False]), (0.5, [False, False, True])])
def test_of_two_plain_clients_at_once_one_is_refused(server, begins, refused):
    turns = [("p", 1, turn("s", "x", 0, 10)), ("q", 1, turn("s", "y", begins, 10)), ("p", 2, turn("s", "x", 10, 20))]
    with server.socket("/ingest") as ingest:
        acks = [ask(ingest, {"producer": producer, "seq": seq, "events": [each]}) for producer, seq, each in turns]
    assert [bool(ack["errors"]) for ack in acks] == refused


def test_deleting_a_run_withdraws_the_reference_that_it_brought(server, cli):
    good, follower = scored(server), scored(server, "follower", reference=[])
    bad = scored(server, "bad", [("Z", 0, 1)])
    assert follower.snapshot().total == 1
    cli("delete", "r", "--run", bad.run, "--url", server.url)
    assert [(parts(live.snapshot()), live.snapshot().other_reference) for live in (good, follower)] == [
        (SECONDS, False)
    ] * 2


def test_a_resumed_run_may_not_bring_another_reference_once_its_own_has_closed(server):
    scored(server, None, REFERENCE[:1], [], run="a")
    with pytest.raises(streamder.ConflictError, match="has brought a different reference before"):
        scored(server, None, REFERENCE[1:], [], run="a")


def test_a_resumed_run_may_send_an_unfinished_reference_from_the_top(server):
    server.send(turn("reference", "Q", 0, 4, run="a"), turn("s", *HYPOTHESIS[0], run="a"))
    assert parts(scored(server, hypothesis=HYPOTHESIS[1:], run="a").snapshot()) == SECONDS


def test_an_empty_reference_is_a_reference_too(server):
    scored(server)
    with streamder.connect(server.url, recording="r", system="t") as live:
        streamder.send_turns(live.reference, [])
        feed(live, [], HYPOTHESIS)
    assert parts(live.snapshot()) == (0, 0, 9, 0)


def test_a_failure_outlasts_the_events_that_trail_it(server):
    with streamder.connect(server.url, recording="r") as live, streamder.timed(live.hypothesis, 10):
        live.hypothesis.fail("no GPU")
    assert live.snapshot().failure == "no GPU"


def test_a_rerun_that_raises_at_once_is_the_failed_stream(server):
    scored(server)
    with suppress(OSError), streamder.connect(server.url, recording="r", system="s") as live:
        raise OSError("no model")
    assert (live.snapshot().failure, len(server.runs())) == ("OSError: no model", 2)


def test_events_that_name_no_run_are_replayed_with_their_own_reference(server, cli, write):
    for system, reference in (("s", REFERENCE), ("t", CORRECTED)):
        events = write(
            "old.jsonl", "\n".join(map(json.dumps, [*whole("reference", reference), *whole(system, reference)]))
        )
        cli("replay", "--events", events, "--url", server.url, "--speed", "max")
    assert [now["der"] for now in server.streams().values()] == [0, 0]
