import os
import re

import pytest

import streamder
from samples import HYPOTHESIS, REFERENCE, feed, rttm
from servers import ServerProcess, event, eventually, turn, whole
from streamder.simulation import System, conversation

HOSTILE = "<img src=x onerror=alert(1)>"


def test_numbers_update_survive_a_restart_and_end_on_the_batch_score(page, expect, served):
    reference = list(conversation(600))
    hypothesis = list(System().diarize(reference))
    early, later = [t for t in hypothesis if t[1] < 300], [t for t in hypothesis if t[1] >= 300]
    page.goto(served.home)
    expect(page.get_by_role("heading")).to_have_text("No streams yet")

    served.send(
        *whole("reference", reference), *[turn("s", *t) for t in early], event("advance", "s", time=300, compute=30)
    )
    page.get_by_role("link", name="s on r").click()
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
    expect(page.get_by_role("link", name="Whole")).to_have_attribute("aria-current", "false")
    box = lanes.bounding_box()
    page.mouse.move(box["x"] + 500, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 60, steps=5)
    page.mouse.up()
    expect(page).not_to_have_url(pinned)
    page.get_by_role("link", name="Whole").click()
    expect(lanes).to_contain_text("9:00")
    assert page.get_by_role("link", name="Earlier").get_attribute("href").count("from=0.00") == 1


def test_labels_stay_text(page, expect, server):
    server.send(*whole("reference", [(HOSTILE, 0, 9)], HOSTILE), *whole(HOSTILE, [("<b>x</b>", 0, 5)], HOSTILE))
    assert "script-src 'self'" in server.get("/")[2]["Content-Security-Policy"]
    page.goto(server.home)
    page.get_by_role("link", name=HOSTILE).first.click()
    lanes = page.get_by_role("img", name="Timeline")
    expect(lanes).to_contain_text("<b>x</b>")
    expect(page.locator(".recall")).to_contain_text(HOSTILE)
    lanes.locator("[data-lane=Miss] path").hover()
    expect(page.get_by_role("tooltip")).to_contain_text(f"{HOSTILE} missed")
    curve = page.get_by_role("img", name="DER from the start")
    expect(curve).to_contain_text("%")
    curve.evaluate("chart => Plotly.Fx.hover(chart, [{curveNumber: 3, pointNumber: 1}])")
    expect(curve.locator(".hoverlayer")).to_contain_text(HOSTILE)
    expect(page.locator("img, b")).to_have_count(0)


def test_a_thousand_streams_sort_and_filter(page, expect, server):
    server.send(
        *[
            e
            for n in range(1000)
            for e in (*whole("reference", [("A", 0, 1000)], f"c{n}"), *whole("s", [("x", n, 1000)], f"c{n}"))
        ]
    )
    page.goto(server.home)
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
        page.goto(f"{server.home}#/stream?recording=r")
        page.get_by_label("Token").fill("guess")
        page.keyboard.press("Enter")
        expect(page.locator("#login")).to_contain_text("That token was refused")
        page.get_by_label("Token").fill("read ")
        page.evaluate("() => { login.requestSubmit(); login.requestSubmit(); }")
        expect(page.locator(".recall")).to_contain_text("33.3%")
        second = page.context.new_page()
        second.goto(server.home)
        expect(second.get_by_role("status")).to_have_text("Connected")
        eventually(
            lambda: "streamder_connections 3.0" in server.get("/metrics", Authorization="Bearer read")[1]
        )  # and this one


@pytest.mark.parametrize("command", ["score", "compare"])
def test_the_report_stands_alone(page, expect, cli, write, tmp_path, command):
    breaking = "</script><script>alert(1)</script>"
    systems = [write("one.rttm", rttm([(breaking, 0, 5), ("y", 6, 10)])), write("two.rttm", rttm(REFERENCE))]
    files = ["-r", write("ref.rttm", rttm(REFERENCE)), "-s", *systems[: 1 + (command == "compare")]]
    assert cli(command, *files, "--html", tmp_path / "report.html").status == 0
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#systems")).to_contain_text("71.43%")
    page.get_by_role("link", name="r", exact=True).first.click()
    expect(page.locator(".timeline .heading")).to_have_text(["Reference", "one", "two"][: 2 + (command == "compare")])
    expect(page.get_by_role("img", name="DER from the start")).to_contain_text("%")
    expect(page.locator(".recall").first).to_contain_text(breaking)


def test_failed_replaced_and_differently_scored_runs_stay_out_of_the_pool(page, expect, server):
    for name in ("sound", "broken", "other"):
        server.send(*whole("reference", REFERENCE, name, run="a"), *whole("s", REFERENCE, name, run="a"))
    server.send(*whole("s", HYPOTHESIS, "sound", run="b"), *whole("reference", REFERENCE[:1], "other", run="b"))
    server.send(turn("s", "x", 6, 9, "broken", run="b"), event("fail", "s", "broken", run="b"))
    page.goto(server.home)
    pools = page.locator("#systems tbody tr")
    expect(pools).to_have_text([re.compile("partial: 1 failed.*71.43%"), re.compile("0.00%")])
    expect(page.locator("#systems p").last).to_contain_text("another reference")
    expect(page.locator("#streams tbody tr")).to_contain_text(["failed", "(another reference)", "finished"])


def test_the_overview_needs_no_chart_code_and_that_is_compressed(page, expect, server):
    server.send(*whole("reference", REFERENCE), *whole("s", HYPOTHESIS))
    page.goto(server.home)
    expect(page.locator("#systems")).to_contain_text("71.43%")
    assert page.evaluate("globalThis.Plotly") is None
    page.get_by_role("link", name="r", exact=True).click()
    expect(page.get_by_role("img", name="DER from the start")).to_contain_text("%")
    [(sent, whole_size)] = page.evaluate(
        "performance.getEntriesByType('resource').filter((r) => r.name.includes('plotly'))"
        ".map((r) => [r.encodedBodySize, r.decodedBodySize])"
    )
    assert 0 < sent < 0.4 * whole_size


def test_back_restores_the_filter_and_the_scroll(page, expect, server):
    server.send(*[e for n in range(60) for side in ("reference", "s") for e in whole(side, REFERENCE, f"c{n}")])
    page.goto(f"{server.home}#/?filter=c")
    page.get_by_role("link", name="c9", exact=True).evaluate("link => { scrollTo(0, 120); link.click(); }")
    expect(page.get_by_role("heading", level=1)).to_have_text("c9")
    page.evaluate("history.back()")
    expect(page.get_by_label("Filter")).to_have_value("c")
    assert page.evaluate("scrollY") == 120
