import os
import re

import pytest

import streamder
from samples import HYPOTHESIS, REFERENCE, feed, rttm
from servers import ServerProcess, event, turn, whole
from streamder.simulation import System, conversation

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def expect(page):
    """Playwright's assertions, on a page that must log no error and ask no other address for anything."""
    from playwright.sync_api import expect

    faults = []
    expect.set_options(timeout=20_000)
    # The browser itself logs each try at a server that is down.
    page.on("console", lambda m: m.type == "error" and "ERR_CONNECTION_" not in m.text and faults.append(m.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: faults.append("a dialog"))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:", "data:")) or faults.append(r.url))
    yield expect
    assert faults == []


def home(server):
    return f"http://127.0.0.1:{server.port}/"


def test_numbers_update_survive_a_restart_and_end_on_the_batch_score(page, expect, served):
    reference = list(conversation(600))
    hypothesis = list(System().diarize(reference))
    early, later = [t for t in hypothesis if t[1] < 300], [t for t in hypothesis if t[1] >= 300]
    page.goto(home(served))
    expect(page.get_by_role("heading")).to_have_text("No streams yet")

    served.send(
        *whole("reference", reference), *[turn("s", *t) for t in early], event("advance", "s", time=300, compute=30)
    )
    page.get_by_role("link", name="s", exact=True).click()
    der = page.locator("dd").first
    expect(der).to_have_text(f"{streamder.score(reference, early, uem=[(0, 300)]).der:.2%}")
    expect(page.get_by_role("img", name="Timeline")).to_contain_text("committed")

    served.__exit__()
    expect(page.get_by_role("status")).to_contain_text("Stale since")
    served.__enter__().send(*whole("s", later))
    expect(page.get_by_role("status")).to_have_text("Connected")
    expect(der).to_have_text(f"{streamder.score(reference, hypothesis).der:.2%}")
    expect(page.get_by_role("img", name="RTF")).to_contain_text("real time")

    page.reload()
    page.locator(".worst a").first.press("Enter")
    expect(page).to_have_url(re.compile("from=.*to="))
    pinned, lanes = page.url, page.get_by_role("img", name="Timeline")
    expect(lanes).to_contain_text(re.compile(r"\d:\d\d\.\d"))
    box = lanes.bounding_box()
    page.mouse.move(box["x"] + 500, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 60, steps=5)
    page.mouse.up()
    expect(page).not_to_have_url(pinned)


def test_labels_stay_text(page, expect, server):
    server.send(*whole("reference", [(HOSTILE, 0, 9)], HOSTILE), *whole(HOSTILE, [("<b>x</b>", 0, 5)], HOSTILE))
    assert "script-src 'self'" in server.get("/")[2]["Content-Security-Policy"]
    page.goto(home(server))
    page.get_by_role("link", name=HOSTILE).first.click()
    lanes = page.get_by_role("img", name="Timeline")
    expect(lanes).to_contain_text("hyp <b>x</b>")
    expect(page.locator(".recall")).to_contain_text(HOSTILE)
    lanes.evaluate("chart => Plotly.Fx.hover(chart, [{curveNumber: 1, pointNumber: 1}])")
    expect(lanes.locator(".hoverlayer")).to_contain_text(HOSTILE)
    expect(page.locator("img, b")).to_have_count(0)


def test_a_thousand_streams_sort_and_filter(page, expect, server):
    server.send(
        *[
            e
            for n in range(1000)
            for e in (*whole("reference", [("A", 0, 1000)], f"c{n}"), *whole("s", [("x", n, 1000)], f"c{n}"))
        ]
    )
    page.goto(home(server))
    rows = page.locator("#streams tbody tr")
    expect(page.locator("#systems")).to_contain_text("49.95%")
    page.get_by_role("link", name="DER", exact=True).click()
    expect(rows.first).to_contain_text("c999")
    page.get_by_label("Filter").fill("c12 finished")
    expect(rows).to_have_count(11)


def test_it_asks_for_the_token(page, expect, tmp_path):
    with ServerProcess(
        tmp_path, env=os.environ | {"STREAMDER_TOKEN": "write", "STREAMDER_VIEWER_TOKEN": "read"}
    ) as server:
        with streamder.connect(server.url, recording="r", token="write") as remote:
            feed(remote, REFERENCE, HYPOTHESIS)
        page.goto(f"{home(server)}#/stream?recording=r")
        for token, status in (("guess", "That token was refused"), ("read", "Connected")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_role("status")).to_have_text(status)
        expect(page.locator(".recall")).to_contain_text("33.3%")


@pytest.mark.parametrize("command", ["score", "compare"])
def test_the_report_stands_alone(page, expect, cli, write, tmp_path, command):
    breaking = "</script><script>alert(1)</script>"
    systems = [write("one.rttm", rttm([(breaking, 0, 5), ("y", 6, 10)])), write("two.rttm", rttm(REFERENCE))]
    files = ["-r", write("ref.rttm", rttm(REFERENCE)), "-s", *systems[: 1 + (command == "compare")]]
    assert cli(command, *files, "--html", tmp_path / "report.html").status == 0
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#systems")).to_contain_text("71.43%")
    page.get_by_role("link", name="r", exact=True).first.click()
    expect(page.get_by_role("img", name="Timeline")).to_have_count(1 + (command == "compare"))
    expect(page.get_by_role("img", name="Timeline").first).to_contain_text("ref A")
    expect(page.locator(".recall").first).to_contain_text(breaking)


def test_failed_replaced_and_differently_scored_runs_stay_out_of_the_pool(page, expect, server):
    for name in ("sound", "broken", "other"):
        server.send(*whole("reference", REFERENCE, name, run="a"), *whole("s", REFERENCE, name, run="a"))
    server.send(*whole("s", HYPOTHESIS, "sound", run="b"), *whole("reference", REFERENCE[:1], "other", run="b"))
    server.send(turn("s", "x", 6, 9, "broken", run="b"), event("fail", "s", "broken", run="b"))
    page.goto(home(server))
    pools = page.locator("#systems tbody tr")
    expect(pools).to_have_text([re.compile("0.00%.*another reference"), re.compile("71.43%.*convention$")])
    expect(page.locator("#streams tbody tr")).to_contain_text(["failed", "(another reference)", "finished"])
