import json
import random
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import oracle
import streamder
from randomness import UNIT, in_seconds, in_units, random_settings, settings_in_seconds, timed_calls
from run_model import FIELDS
from samples import HYPOTHESIS, REFERENCE, feed, parts
from servers import PATIENCE, event
from streamder import Evaluator, adapters
from streamder.core.scoring.batch import SharedPass
from streamder.core.stream.listener import Pieces

CASES = [json.loads(line) for line in (Path(__file__).parents[2] / "data/latency.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    live, seen = feed(Evaluator(), case["reference"], []), []
    for given in case["events"]:
        fields = {name: value for name, value in given.items() if name != "type"}
        getattr(live.hypothesis, given["type"].replace("turn", "add"))(**fields)
        if (timing := live.timing()) and sum(timing.latencies.counts.values()) > len(seen):
            seen.append(live.snapshot().latency)
    final = live.finish()
    assert (seen, final.latency, final.latency_percentiles.max) == (case["latencies"], seen[-1], max(seen))
    assert [parts(live.at_delay(score["delay"])) for score in case["at_delay"]] == list(map(parts, case["at_delay"]))


def check_delays(rng, score_at, sides, calls, settings):
    """`score_at` gives the four parts in units, and the mapping."""
    end = oracle.committed(*sides.values(), settings["collar"], settings["frame"])
    for delay in rng.sample(range(40), 3):
        shown = oracle.on_show(calls, delay, 400)
        talking = oracle.instants(sides["reference"].turns(), shown, end, **settings)
        found, mapping = score_at(delay * UNIT)
        assert found == oracle.parts(talking, None if settings["convention"] == "default" else mapping)


def check_latency(percentiles, last, calls):
    samples = [UNIT * sample for sample in oracle.latencies(calls)]
    expected = np.percentile(samples, [50, 95, 100], method="inverted_cdf") if samples else None
    assert last == (pytest.approx(samples[-1]) if samples else None)
    assert (percentiles and list(percentiles.values())) == (
        pytest.approx(expected, rel=0.011, abs=1e-9) if samples else None
    )


@pytest.mark.parametrize("seed", range(120))
def test_latency_and_delays_equal_the_oracle(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(Pieces, "most_recent", rng.choice([2, 8, 128]))
    monkeypatch.setattr(SharedPass, "most_turns", rng.choice([5, 6000]))
    settings = random_settings(rng, 200)
    live, calls = Evaluator(**settings_in_seconds(settings), history=None), []
    sides = {name: oracle.Side(name == "reference", 0) for name in ("reference", "hypothesis")}

    def score_at(delay):
        return in_units(live.at_delay(delay)), live.at_delay(delay).mapping

    for name, call, arguments in timed_calls(rng, sides, 100):
        getattr(getattr(live, name), call)(*in_seconds(arguments))
        calls += [(call, arguments)] * (name == "hypothesis")
        if rng.random() < 0.05:
            live = Evaluator.from_bytes(live.to_bytes())
        if rng.random() < 0.03 and oracle.steps(calls):
            now = live.snapshot().to_dict()
            check_latency(now["latency_percentiles"], now["latency"], calls)
            check_delays(rng, score_at, sides, calls, settings)
    live.finish()
    for side in sides.values():
        side.close()
    check_delays(rng, score_at, sides, [*calls, ("close", ())], settings)
    assert parts(live.at_delay(100)) == parts(live.snapshot())


@pytest.mark.parametrize("seed", range(3))
def test_they_equal_the_oracle_across_a_server_restart(seed, served, cli, write, tmp_path):
    rng, calls = random.Random(seed), []
    settings = {"collar": 2, "frame": None, "convention": "default"}
    sides = {name: oracle.Side(name == "reference", 0) for name in ("reference", "hypothesis")}
    sides["reference"].advance(0)
    events = [{"type": "open", "recording": "r", "collar": 0.02}, event("advance", "reference", time=0, run="a")]
    for name, call, arguments in timed_calls(rng, sides, 120):
        calls += [(call, arguments)] * (name == "hypothesis")
        fields = dict(zip(FIELDS[call] + ("audio",), in_seconds(arguments), strict=False))
        events.append(event(call.replace("add", "turn"), name, run="a", **fields))
    for part, stop in ((events[:40], signal.SIGTERM), (events[40:80], signal.SIGKILL), (events[80:], signal.SIGKILL)):
        assert not served.send(*part)
        served.process.send_signal(stop)
        served.process.wait(PATIENCE)
        served.__enter__()
    now = served.snapshot("r", "hypothesis")
    check_latency(now["latency_percentiles"], now["latency"], calls)

    served.send(*[event("close", name, run="a") for name in sides])
    for side in sides.values():
        side.close()
    exported = write("r.jsonl", cli("export", "r", "--format", "jsonl", "--db", tmp_path / "streamder.db").out)

    def score_at(delay):
        report = streamder.score_corpus(exported, exported, collar=0.02, delays=[delay])
        watched = json.loads(cli("watch", "-s", exported, "--idle", 0, "--delays", delay).out.splitlines()[-1])
        assert parts(watched["at_delay"][0]) == parts(report.overall.at_delay[0])
        return in_units(report.overall.at_delay[0]), None

    check_delays(rng, score_at, sides, [*calls, ("close", ())], settings)


def test_a_stream_with_no_steps_has_no_such_measures():
    live = feed(Evaluator(), REFERENCE, HYPOTHESIS)
    live.hypothesis.advance(10)
    assert (live.finish().latency, live.finish().latency_percentiles, live.at_delay(1)) == (None, None, None)
    with pytest.raises(streamder.InputError, match="delay must not be negative"):
        live.at_delay(-1)


def test_a_delay_covers_what_the_history_holds_in_bounded_memory():
    live, sizes = Evaluator(history=600), []
    for second in range(7200):
        feed(live, [("A", second, second + 1)], [("x", second, second + 1)])
        live.reference.advance(second + 1)
        live.hypothesis.advance(second + 1, compute=0.25)
        if second % 600 == 0:
            sizes.append(len(live.to_bytes()))
    assert (parts(live.at_delay(1)), max(sizes[6:]) < 1.25 * max(sizes[:6])) == ((600, 150, 0, 0), True)


def test_rtf_is_of_the_audio_processed_when_a_live_source_runs_ahead():
    live, wall = Evaluator(reference=False), 0.0
    for step in range(1, 241):
        compute = 0.1 if step <= 120 else 1.0
        wall = max(wall, step / 2)
        live.hypothesis.add("x", step / 2 - 0.5, step / 2)
        live.hypothesis.advance(step / 2, compute, audio=wall)
        wall += compute
    now = live.snapshot()
    assert (now.recent.rtf, now.rtf, now.latency) == pytest.approx((2, 1.1, 61))


@pytest.mark.parametrize("says_audio", [False, True])
@pytest.mark.parametrize(("offset", "gap"), [(-3600, 0), (2, 0), (0, 0.6), (-3600, 0.6)])
def test_an_adapters_offset_and_gap_change_neither_rtf_nor_lag(offset, gap, says_audio):
    live = Evaluator(reference=False)
    hear = adapters.FrameProbabilities(live.hypothesis, frame=0.5, offset=offset, gap=gap)
    for step in range(1, 21):
        hear([[step % 2]], compute=0.6, audio=step / 2 if says_audio else None)
    now = live.snapshot()
    assert (now.rtf, now.recent.rtf, now.late) == (1.2, 1.2, 0)
    assert (now.lag_percentiles and now.lag_percentiles.max) == (0 if says_audio else None)


def test_diart_reports_rtf_and_how_far_behind_it_is():
    class Pipeline:
        config = SimpleNamespace(latency=0.5, step=0.5)

        def __call__(self, step):
            time.sleep(0.01)
            span = SimpleNamespace(start=step / 1000, end=(step + 1) / 1000)
            return SimpleNamespace(itertracks=lambda yield_label: [(span, 0, "x")]), SimpleNamespace(extent=span)

    live = Evaluator(reference=False)
    observer = adapters.Diart(live.hypothesis)
    pipeline, began = observer.timing(Pipeline()), time.perf_counter()
    for step in range(10):
        observer.on_next(pipeline(step))
    now, elapsed = live.snapshot(), time.perf_counter() - began
    assert 10 <= now.rtf <= elapsed / 0.01
    assert (now.lag, now.latency) == (0, pytest.approx(now.rtf * 0.01 + 0.001 - 0.009, abs=1e-4))
