import pytest

import streamder
from samples import HYPOTHESIS, REFERENCE, SECONDS, parts
from servers import ServerThread, event, turn, whole
from streamder.core.model.events import Add, Advance, Close
from streamder.core.model.settings import StreamSettings
from streamder.core.stream.side import SharedReference
from streamder.live.recording import Recording
from streamder.simulation import System, conversation

REVISED = [
    event("start", "reference", speaker="A", time=0),
    event("stop", "reference", speaker="A", time=4),
    turn("reference", "C", 4, 6),
    event("replace", "reference", start=4, end=5, turns=[["B", 4, 7]]),
]


def test_systems_join_before_and_after_the_reference(server):
    assert not server.send(*whole("before", HYPOTHESIS), *whole("reference", REFERENCE), *whole("after", HYPOTHESIS))
    assert parts(server.snapshot("r", "before")) == parts(server.snapshot("r", "after")) == SECONDS


def test_the_same_reference_again_changes_nothing(server):
    server.send(*REVISED, *whole("s", HYPOTHESIS))
    before = server.snapshot("r", "s")
    assert not server.send(*REVISED[:3])
    assert server.snapshot("r", "s") == before
    for _ in range(2):
        assert not server.send(*REVISED, event("advance", "reference", time=7), event("close", "reference"))
    assert parts(server.snapshot("r", "s")) == SECONDS


def test_a_sender_may_undo_its_own_replace(server):
    undone = [turn("reference", "A", 0, 4), event("replace", "reference", start=0, end=1, turns=[])]
    server.send(*undone, *whole("reference", REFERENCE), *whole("s", HYPOTHESIS))
    assert parts(server.snapshot("r", "s")) == SECONDS


def test_a_connection_that_names_no_run_cannot_add_to_a_closed_reference(server):
    server.send(*whole("reference", REFERENCE), *whole("s", HYPOTHESIS))
    errors = server.send(*whole("reference", [("B", 4, 8), ("A", 0, 4)]))
    assert [(error["code"], "a turn at 4.0 s" in error["message"]) for error in errors] == [("conflict", True)] * 2
    assert not server.send(*whole("reference", REFERENCE[:1]), *whole("t", HYPOTHESIS))
    assert (parts(server.snapshot("r", "s")), server.snapshot("r", "t")["total"]) == (SECONDS, 4)


def test_a_connection_that_names_no_run_goes_on_with_an_open_reference(server):
    server.send(turn("reference", "A", 0, 4), event("advance", "reference", time=4), *whole("s", HYPOTHESIS))
    assert server.send(turn("reference", "C", 1, 2))[0]["code"] == "conflict"
    assert not server.send(*whole("reference", REFERENCE[1:]))
    assert parts(server.snapshot("r", "s")) == SECONDS


def test_a_reference_event_applies_to_all_streams_or_none():
    with ServerThread(history=10) as server:
        times = {"slow": 5, "fast": 100, "reference": 100}
        server.send(*[event("advance", source, time=time) for source, time in times.items()])
        assert server.send(turn("reference", "A", 1, 2))[0]["code"] == "too_late"
        assert server.snapshot("r", "slow")["total"] == 0


@pytest.mark.parametrize("brings", [True, False])
def test_a_system_joins_after_thirty_hours(server, brings):
    reference = list(conversation(30 * 3600))
    hypothesis, finals = list(System().diarize(reference)), []
    for system in ("first", "second"):
        with streamder.connect(server.url, recording="r", system=system) as live:
            if brings or system == "first":
                streamder.send_turns(live.reference, reference)
            streamder.send_turns(live.hypothesis, hypothesis)
        finals.append(live.snapshot())
    expected = parts(streamder.score(reference, hypothesis))
    assert [(parts(final), final.other_reference) for final in finals] == [(expected, False)] * 2


def test_a_run_that_is_past_its_history_may_bring_the_same_reference_but_no_other():
    with ServerThread(history=1) as server:
        server.send(*whole("reference", REFERENCE))
        assert not server.send(*whole("s", HYPOTHESIS, run="a"), *whole("reference", REFERENCE[::-1], run="a"))
        (error,) = server.send(*whole("t", HYPOTHESIS, run="b"), *whole("reference", REFERENCE[:1], run="b"))
        assert "run 'b' has been scored against a different reference" in error["message"]
        assert parts(server.snapshot("r", "s")) == SECONDS


def many_turns(recording, count):
    for second in range(count):
        recording.apply(Add("r", "reference", "A", second, second + 0.5), "annotator", 0)


def test_a_long_reference_may_come_first_and_a_crashed_system_stops_no_other():
    recording = Recording("r", StreamSettings(history=None))
    recording.apply(Add("r", "crashed", "x", 0, 0.5, run="a"), "", 0)
    many_turns(recording, 210_000)
    recording.apply(Advance("r", "healthy", 200_000, run="b"), "", 0)
    assert recording.streams["healthy"].score()["miss"] == 100_000


def test_a_run_that_stalls_at_the_limit_of_pending_turns_fails_alone(monkeypatch):
    monkeypatch.setattr(SharedReference, "most_pending", 5000)
    recording = Recording("r", StreamSettings())
    recording.apply(Add("r", "crashed", "x", 0, 0.5), "a", 0)
    recording.apply(Close("r", "healthy"), "b", 0)
    many_turns(recording, 5010)
    crashed, healthy = (run.score() for run in recording.streams.values())
    assert ("stalled" in crashed["failure"], healthy["committed"]) == (True, 5009)


def test_a_finished_stream_takes_no_events_that_name_no_run(server):
    server.send(*whole("s", HYPOTHESIS))
    assert 'a new "run"' in server.send(turn("s", "x", 0, 1))[0]["message"]
