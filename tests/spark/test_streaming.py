import json
import random
import time
from collections import Counter
from functools import partial

import pytest

import streamder
from randomness import UNIT
from run_model import observed, script
from samples import HYPOTHESIS, REFERENCE, SECONDS, parts
from servers import event, turn, whole
from streamder.client.playback import steps
from streamder.core.model.settings import StreamSettings
from streamder.live.protocol import encode
from streamder.simulation import System, conversation


def test_snapshots_are_exact_and_go_on_after_a_restart(pipeline, on_spark, spark):
    reference = {name: list(conversation(120, seed=seed)) for seed, name in enumerate(["a", "b", "會議"])}
    systems = {
        system: {name: list(System(seed=seed).diarize(turns)) for name, turns in reference.items()}
        for seed, system in enumerate(["one", "two"])
    }
    played = [
        (now, encode(message))
        for source, corpus in ({"reference": reference} | systems).items()
        for name, turns in corpus.items()
        for now, messages in steps(name, source, turns, 130, rtf=None if source == "reference" else 0.25)
        for message in messages
    ]
    with pipeline.running(collar=0.25):
        pipeline.send(*[message for now, message in played if now <= 60])
        for row in pipeline.until("snapshot", 6):
            sides = reference[row["recording"]], systems[row["system"]][row["recording"]]
            assert parts(row) == parts(streamder.score(*sides, collar=0.25, uem=[(0, 59.75)]))
    pipeline.send(*[message for now, message in played if 60 < now <= 90])
    pipeline.send(*[message for now, message in played if now > 90])
    with pipeline.running(collar=0.25):
        finals = pipeline.until("snapshot", 6, finished=True)
        assert pipeline.rows("error") == []

    assert {(row["rtf"], json.loads(row["json"])["rtf"]) for row in finals} == {(0.25, 0.25)}
    pooled = on_spark.pool(spark.read.json(str(pipeline.folder / "out")).where("finished")).collect()
    assert {row.system: parts(row.asDict()) for row in pooled} == {
        system: parts(streamder.score_corpus(reference, corpus, collar=0.25).overall)
        for system, corpus in systems.items()
    }


def test_events_apply_in_the_order_of_their_column(pipeline, spark):
    """The columns are those of Spark's Kafka source."""
    events = [{"type": "open", "recording": "r", "collar": 0}, *whole("reference", REFERENCE)]
    events += [event("replace", "s", start=0, end=None, turns=[["x", 0, end]]) for end in range(30, 4, -1)]
    events += [event("start", "s", speaker="y", time=6), event("stop", "s", speaker="y", time=10), event("close", "s")]
    rows = [(json.dumps(message).encode(), offset) for offset, message in enumerate(events)]
    rows += [(None, 99), (json.dumps(turn("s", "z", 0, 9)).encode(), None)]
    random.Random(0).shuffle(rows)
    columns = "value binary, offset bigint"
    spark.createDataFrame(rows, columns).write.mode("append").parquet(str(pipeline.inbox))

    with pipeline.running(spark.readStream.schema(columns).parquet(str(pipeline.inbox)), collar=1):
        (final,) = pipeline.until("snapshot")
        reasons = sorted(row["message"] for row in pipeline.rows("error"))
    assert (parts(final), final["finished"]) == (SECONDS, True)
    assert reasons == ["Expected `object`, got `null`", "the event's place in the order is null"]


def test_bad_events_become_rows(pipeline):
    good = json.dumps(turn("s", "x", 0, 1)).encode()
    bad = [
        (b"not json", "invalid"),
        (b"[" * 100_000, "invalid"),
        (good.replace(b'"x"', b'"\xff"'), "invalid"),
        (good.replace(b"}", b', "recording": "other"}'), "invalid"),
        (good + b" " * (4 << 20), "limit"),
        (turn("s", "x", 2, 1), "invalid"),
        (turn("s", "x", 0, 1, recording="long" * 100), "invalid"),
        (turn("s", "x", 0, 1, recording=7), "invalid"),
        ({"type": "open", "recording": "r", "collar": 5}, "conflict"),
        (turn("reference", "C", 8, 9), "conflict"),
    ]
    first, *rest = [json.dumps(message).encode() + b"\r" for message in whole("reference", REFERENCE)]
    pipeline.send(b"\xef\xbb\xbf" + first, *rest, b" ", *[message for message, _ in bad], *whole("s", HYPOTHESIS), b"")
    with pipeline.running():
        (final,) = pipeline.until("snapshot")
        errors = pipeline.rows("error")
        pipeline.wait_for_state(1)
    assert parts(final) == SECONDS
    assert sorted(row["code"] for row in errors) == sorted(code for _, code in bad)
    assert any("end 1.0 is before start 2.0" in row["message"] and '"start": 2' in row["event"] for row in errors)


def test_finished_and_idle_recordings_free_their_state(pipeline):
    pipeline.send(*whole("reference", REFERENCE, "done"), *whole("s", HYPOTHESIS, "done"), turn("s", "x", 0, 1))
    with pipeline.running(linger=0.1, idle=0.2, remember=8):
        (expired,) = pipeline.until("expired")
        assert (expired["recording"], expired["system"], expired["finished"]) == ("r", "s", False)
        pipeline.send(turn("s", "x", 1, 2), turn("s", "x", 1, 2, "done"))
        reasons = {row["recording"]: row["message"] for row in pipeline.until("error", 2, code="closed")}
        assert ("has expired" in reasons["r"], "has finished" in reasons["done"]) == (True, True)
        pipeline.wait_for_state(0)


def test_the_time_that_a_query_is_stopped_expires_nothing(pipeline):
    pipeline.send(*whole("reference", REFERENCE), turn("s", *HYPOTHESIS[0]))
    with pipeline.running(idle=8):
        pipeline.until("snapshot")
    pipeline.send(turn("s", "x", 0, 1, "other"))  # a backlog, with this recording's events behind it
    pipeline.send(*whole("s", HYPOTHESIS[1:]))
    time.sleep(8)
    with pipeline.running(idle=8, files=1):
        assert parts(pipeline.until("snapshot", finished=True)[0]) == SECONDS


def test_without_timers_a_query_over_what_is_there_ends(pipeline, spark, on_spark):
    pipeline.send(*whole("reference", REFERENCE), *whole("s", HYPOTHESIS))
    rows = on_spark.snapshots(on_spark.event_files(spark, pipeline.inbox), timers=False)
    assert rows.writeStream.trigger(availableNow=True).format("memory").queryName("ended").start().awaitTermination(120)
    assert parts(spark.table("ended").first().asDict()) == SECONDS


def test_the_columns_are_checked(spark, on_spark, tmp_path):
    with pytest.raises(streamder.InputError, match="no column 'offset'"):
        on_spark.snapshots(spark.readStream.text(str(tmp_path)))
    with pytest.raises(streamder.InputError, match="must be a streaming DataFrame"):
        on_spark.snapshots(spark.range(1))


@pytest.fixture
def hear(on_spark):
    """One micro-batch of recording r, without Spark: the rows, and the state that is left."""
    from streamder.spark.state import Line, RecordingState, Timeouts

    def micro_batch(saved, *events, producer="", time_out=False):
        recording = RecordingState("r", saved, StreamSettings(), Timeouts(1, 1, 1))
        lines = [Line(json.dumps(message).encode(), producer, True) for message in events]
        rows = recording.time_out() if time_out else recording.hear(lines)
        return rows, (recording.kept() or [None])[0]

    return micro_batch


def test_a_stream_has_one_final_row(hear):
    rows, saved = hear(None, *whole("reference", REFERENCE), *whole("s", HYPOTHESIS))
    assert (len(rows), hear(saved, event("close", "s"), event("close", "reference"))[0]) == (1, [])


def test_delete_frees_the_name_and_loses_no_score(hear):
    _, saved = hear(None, *whole("reference", REFERENCE))
    (final, deleted), saved = hear(saved, *whole("s", HYPOTHESIS), {"type": "delete", "recording": "r"})
    assert (parts(final), deleted["type"], deleted["system"], saved) == (SECONDS, "deleted", "s", None)


def test_a_file_is_read_however_old_it_is(pipeline):
    with pipeline.running():
        pipeline.send(*whole("reference", REFERENCE), turn("s", *HYPOTHESIS[0]))
        pipeline.until("snapshot")
        pipeline.send(*whole("s", HYPOTHESIS[1:]), written=5e8)
        assert parts(pipeline.until("snapshot", finished=True)[0]) == SECONDS


def test_a_fault_of_our_own_loses_only_its_event(hear, poison):
    _, saved = hear(None, *whole("reference", REFERENCE))
    (error, final), _ = hear(saved, turn("s", *HYPOTHESIS[0]), turn("s", "poison", 0, 9), *whole("s", HYPOTHESIS[1:]))
    assert (error["code"], parts(final), final["events"]) == ("internal", SECONDS, 7)


def test_an_event_restarts_the_idle_wait_even_if_it_meets_a_fault(hear, poison):
    time_out = partial(hear, time_out=True)

    _, half_idle = time_out(hear(None, turn("s", "x", 0, 1))[1])
    assert [row["type"] for row in time_out(half_idle)[0]] == ["expired"]
    assert time_out(hear(half_idle, turn("s", "poison", 1, 2))[1])[0] == []


def test_state_of_format_1_keeps_opening(hear, request):
    saved = bytes.fromhex((request.path.parents[1] / "data/spark-state-1.hex").read_text())
    (final,), _ = hear(saved, *whole("s", HYPOTHESIS[1:]))
    assert parts(final) == SECONDS
    with pytest.raises(streamder.InputError, match="format 3"):
        hear(b"\x03" + saved[1:])


def test_other_states_of_format_1_keep_opening(hear, request):
    fixture = json.loads((request.path.parents[1] / "data/spark-states-1.json").read_text())
    states = {name: bytes.fromhex(state) for name, state in fixture.items()}
    rest = [event("stop", "reference", speaker="B", time=7), event("close", "reference"), *whole("s", HYPOTHESIS[1:])]
    for name in ("past its history", "open reference"):
        assert [parts(row) for row in hear(states[name], *rest)[0]] == [SECONDS]
    assert [parts(row) for row in hear(states["open reference"], *rest, *whole("t", HYPOTHESIS))[0]] == [SECONDS] * 2
    for name, reason in (("freed", "has finished"), ("expired", "has expired")):
        assert reason in hear(states[name], turn("s", "x", 7, 8))[0][0]["message"]
        rows, _ = hear(states[name], *whole("reference", REFERENCE, run="a"), *whole("s", HYPOTHESIS, run="a"))
        assert parts(rows[-1]) == SECONDS


def test_a_freed_recording_still_tells_references_apart(hear):
    _, saved = hear(None, *whole("reference", REFERENCE, run="a"), *whole("s", HYPOTHESIS, run="a"))
    _, freed = hear(saved, time_out=True)
    for reference, marked in ((REFERENCE, {"t": False}), (REFERENCE[:1], {"s": True, "t": False})):
        rows, _ = hear(freed, *whole("reference", reference, run="b"), *whole("t", HYPOTHESIS, run="b"))
        assert {row["system"]: row["other_reference"] for row in rows} == marked


def last_snapshots(rows):
    last = {row["system"]: row for row in rows if row["type"] != "error"}
    return [json.loads(row["json"]) for row in last.values() if row["type"] == "snapshot"]


@pytest.mark.parametrize("seed", range(10))
def test_the_state_follows_the_model_of_runs(hear, seed):
    saved, rows = None, []
    for step in script(seed):
        new, saved = hear(saved, step.event, producer=step.sender)
        rows += new
        assert any(row["type"] == "error" for row in new) != step.accepted, step
        assert step.streams in (None, observed(last_snapshots(rows)))


def test_a_query_follows_the_model_of_runs(pipeline, spark, on_spark):
    scripts = {f"r{seed}": script(seed, f"r{seed}") for seed in range(20)}
    for part in (slice(150), slice(150, None)):
        pipeline.send(*[step.event for steps in scripts.values() for step in steps[part]], turn("s", "x", 0, 1, "last"))
    with pipeline.running(files=1):
        pipeline.until("snapshot", 2, recording="last")
        rows = [row for kind in ("replaced", "snapshot", "deleted", "error") for row in pipeline.rows(kind)]
    rows.sort(key=lambda row: (row["since"], row["events"]))
    pools = Counter()
    for name, made in scripts.items():
        own = [row for row in rows if row["recording"] == name]
        assert sum(row["type"] == "error" for row in own) == sum(not step.accepted for step in made)
        assert observed(last_snapshots(own)) == made[-1].streams
        for system, (_, _, seconds, _, _, failed, other) in made[-1].streams.items():
            pools[system, other] += 0 if failed else seconds[0]
    pooled = on_spark.pool(spark.read.json(str(pipeline.folder / "out"))).collect()
    assert +Counter({(row.system, row.other_reference): round(row.total / UNIT) for row in pooled}) == +pools


def test_a_finished_run_leaves_the_pool_when_it_is_replaced(pipeline, spark, on_spark):
    pipeline.send(*whole("reference", REFERENCE), *whole("s", HYPOTHESIS, run="a"), *whole("t", HYPOTHESIS, run="b"))
    pipeline.send(turn("s", "x", 0, 1, run="c"), *whole("t", REFERENCE, run="d"))
    with pipeline.running(files=1):
        pipeline.until("replaced", 2)
    pooled = on_spark.pool(spark.read.json(str(pipeline.folder / "out")).where("finished")).collect()
    assert [(row.system, row.recordings, row.der) for row in pooled] == [("t", 1, 0)]
