from samples import HYPOTHESIS, REFERENCE, SECONDS, parts
from servers import ServerThread, event, turn, whole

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


def test_a_different_reference_after_close_is_refused(server):
    server.send(*whole("reference", REFERENCE))
    assert "no such turn at 4.0 s" in server.send(turn("reference", "B", 4, 8))[0]["message"]
    assert "has 2 events, not 1" in server.send(*whole("reference", REFERENCE[:1]))[0]["message"]


def test_a_reference_event_applies_to_all_streams_or_none():
    with ServerThread(history=10) as server:
        times = {"slow": 5, "fast": 100, "reference": 100}
        server.send(*[event("advance", source, time=time) for source, time in times.items()])
        assert server.send(turn("reference", "A", 1, 2))[0]["code"] == "too_late"
        assert server.snapshot("r", "slow")["total"] == 0


def test_no_system_joins_once_the_reference_has_left_the_history():
    with ServerThread(history=10) as server:
        server.send(event("advance", "reference", time=9000), event("advance", "first", time=9000))
        assert "history=null" in server.send(turn("second", "x", 0, 1))[0]["message"]
        assert not server.send(turn("reference", "A", 9000, 9001))


def test_a_finished_name_cannot_be_used_again(server):
    server.send(*whole("s", HYPOTHESIS))
    assert "another system name" in server.send(turn("s", "x", 0, 1))[0]["message"]
