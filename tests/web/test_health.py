"""The server says how each stream is, and the page shows it."""

import json
import re
import subprocess
import sys
import time

import streamder
from samples import REFERENCE
from servers import ask, event, eventually, turn, whole

PRODUCER = """
import sys, time, streamder
url, name, pause = sys.argv[1:]
with streamder.connect(url, recording=name, system="s", collar=0.25) as live:
    for second in range(600):
        for side in (live.reference, live.hypothesis):
            side.add("A", 10 * second, 10 * second + 9)
        live.flush()
        time.sleep(float(pause))
"""


def health(server, recording="r"):
    return server.streams()[recording, "s"]["health"]


def test_a_dead_producer_stands_out_among_quiet_ones(page, expect, served):
    pauses = {"busy": 0.2, "dying": 0.2, "quiet": 600}
    producers = {
        name: subprocess.Popen([sys.executable, "-c", PRODUCER, served.url, name, str(pause)])
        for name, pause in pauses.items()
    }
    try:
        eventually(lambda: len(served.streams()) == 3)
        page.goto(served.home)
        states = page.locator("#streams .state")
        expect(states).to_have_text(["live"] * 3)
        before = time.time()
        producers["dying"].kill()
        expect(page.locator("#attention tbody tr")).to_have_text([re.compile("producer gone.*s on dying.* s ago")])
        assert before <= health(served, "dying")["since"] <= time.time()

        page.reload()
        expect(states).to_have_text(["live", "producer gone", "live"])
        page.locator("#attention a").click()
        expect(page.locator(".heads")).to_contain_text(re.compile("producer gone since.*reference heard"))

        page.goto(served.home)
        expect(states).to_have_count(3)
        served.__exit__()
        expect(page.get_by_role("status")).to_contain_text("Stale since")
        frozen = page.locator("#view").inner_text()
        page.wait_for_timeout(2500)
        assert (page.locator("#view").inner_text(), states.all_inner_texts()) == (
            frozen,
            ["live", "producer gone", "live"],
        )
    finally:
        for producer in producers.values():
            producer.kill()
            producer.wait()


def test_a_system_that_falls_behind_on_a_real_clock_is_flagged(page, expect, server):
    with streamder.connect(server.url, recording="r", system="s", reference=False) as live:

        def step(end, seconds):
            with streamder.timed(live.hypothesis, end):
                time.sleep(seconds)
                live.hypothesis.add("x", end - 0.1, end)

        step(0.1, 0.01)
        page.goto(server.home)
        expect(page.locator("#streams .state")).to_have_text("live")
        for tenths in range(2, 8):
            step(tenths / 10, 0.3)
        expect(page.locator("#attention")).to_contain_text(
            re.compile(r"falling behind.*RTF \d\.\d\d in the last minute")
        )
        page.locator("#attention a").click()
        expect(page.locator(".tiles dt").first).to_have_text("Latency now")
        expect(page.locator(".tiles dt").last).to_have_text("Speaker changes")
    page.goto(server.home)
    expect(page.locator("#streams .state")).to_have_text("finished")
    expect(page.locator("#attention")).to_have_count(0)


def test_recent_speed_decides_and_not_the_mean(server):
    with streamder.connect(server.url, recording="r", system="s", reference=False) as live:
        for second in range(1, 1861):
            live.hypothesis.advance(second, compute=0.1 if second <= 1800 else 3)
        now = live.snapshot()
        assert (now.rtf < 0.2, now.recent.rtf, now.health.state) == (True, 3, "behind")


def test_a_stream_waits_for_a_reference_that_is_far_behind(server):
    server.send(turn("reference", "A", 0, 4))
    with server.socket("/ingest") as ingest:
        states = []
        for seq, message in enumerate([turn("s", "x", 5, 6), turn("s", "x", 500, 501), event("close", "s")], 1):
            ask(ingest, {"producer": "p", "seq": seq, "events": [message]})
            states.append(health(server)["state"])
    assert [*states, health(server)["state"]] == ["live", "waiting", "waiting", "waiting"]
    assert health(server)["since"] == server.streams()["r", "s"]["reference_heard"]


def test_what_has_not_begun_has_a_row(page, expect, server):
    server.send(*whole("reference", REFERENCE, "prepared"))
    with streamder.connect(server.url, recording="starting", system="s") as live:
        page.goto(server.home)
        rows = page.locator("#not-begun tbody tr")
        expect(rows).to_have_text([re.compile("starting.*no turn yet"), re.compile("prepared.*no run yet")])
        expect(page.get_by_text("No streams yet")).to_have_count(0)
        live.hypothesis.add("x", 0, 1)
        expect(rows).to_have_count(1)
    assert len(json.loads(server.get("/api/status")[1])["not_begun"]) == 1
