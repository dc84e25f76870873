"""What the pages show is true, and they say what they leave out."""

import re

import pytest

import streamder
from samples import HYPOTHESIS, REFERENCE, rttm
from servers import ServerThread, event, turn, whole

TALK = [("AB"[at % 2], 10 * at, 10 * at + 9) for at in range(60)]


@pytest.fixture
def report(page, expect, cli, write, tmp_path):
    def opened(command, reference, *more, **systems):
        files = [write(f"{name}.rttm", text) for name, text in systems.items()]
        outcome = cli(
            command, "-r", write("ref.rttm", reference), "-s", *files, *more, "--html", tmp_path / "report.html"
        )
        assert outcome.status == 0, outcome.err
        page.goto((tmp_path / "report.html").as_uri())
        return outcome

    return opened


def test_a_report_has_what_the_command_prints_with_the_notices_first(page, expect, report):
    reference = "".join(rttm(REFERENCE, name) for name in ("IS1", "IS2", "ES1"))
    outcome = report(
        "compare",
        reference,
        "--details",
        one=rttm(HYPOTHESIS, "IS1") + rttm(REFERENCE, "IS2"),
        twin=reference,
        two=reference,
    )
    expect(page.locator("#view section").first).to_contain_text(outcome.err.removeprefix("notice: ").strip())
    shown = page.locator("#summary").inner_text().split()
    assert {word.rstrip(":") for word in outcome.out.split() if word.strip("-")} <= {word.rstrip(":") for word in shown}
    assert "'ref.rttm'" in shown
    expect(page.locator("#systems td.rank")).to_have_text(["1", "1", "3"])

    page.get_by_label("Filter").fill("IS")
    expect(page.locator("#streams tbody tr")).to_have_count(6)
    expect(page.locator("#systems tbody tr").last).to_contain_text("35.71%")
    page.get_by_role("link", name="one on ES1").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ES1")


def test_unscored_time_is_grey(page, expect, report, write):
    report("score", rttm(TALK), "-u", write("all.uem", "r 1 120 300\n"), s=rttm(TALK[::2]))
    expect(page.locator("#streams tbody td").last).to_have_text("5:00")
    page.get_by_role("link", name="s", exact=True).click()
    expect(page.locator(".heads")).to_contain_text("scored to 5:00")
    expect(page.locator("path.unscored").last).to_have_attribute("d", re.compile("(M[^M]+){2}"))
    curve = page.get_by_role("img", name="DER over 60 s")
    expect(curve).to_contain_text("%")
    grey, drawn = curve.evaluate(
        "c => [c.layout.shapes.map((s) => [s.x0, s.x1]), c.data[3].x.filter((x, i) => c.data[3].y[i] != null)]"
    )
    assert (grey, min(drawn) > 120, max(drawn) <= 300) == ([[0, 120], [300, 599]], True, True)


def test_partial_pools_are_marked_and_settings_are_ranked_apart(page, expect, server):
    server.send(
        *whole("reference", TALK),
        *whole("sound", TALK[::2]),
        turn("crashed", "x", 0, 1),
        event("advance", "crashed", time=1),
    )
    server.send(
        {"type": "open", "recording": "q", "collar": 0.25},
        *whole("reference", TALK, "q"),
        *[e for n in range(12) for e in whole(f"s{n}", TALK, "q")],
    )
    page.goto(server.home)
    page.get_by_role("link", name="Show all 14").click()
    expect(page.locator("#systems table")).to_have_count(2)
    rows = page.locator("#systems table").last.locator("tbody tr")
    expect(rows).to_have_text(
        [re.compile("^1sound50.00%"), re.compile("^–crashed partial: 0.19% of the speech.*0.00%")]
    )


def test_systems_are_compared_in_one_picture(page, expect, report):
    report("compare", rttm(TALK), good=rttm(TALK[1:]), poor=rttm(TALK[::2]), third=rttm(TALK[::3]))
    page.get_by_role("link", name="r", exact=True).first.click()
    headings = page.locator(".timeline .heading")
    expect(headings).to_have_text(["Reference", "good", "poor", "third"])
    page.get_by_role("navigation", name="Systems").get_by_role("link", name="third").click()
    expect(headings).to_have_text(["Reference", "good", "poor"])
    curve = page.get_by_role("img", name="DER from the start")
    expect(page.locator(".legend").first).to_contain_text("goodpoor▲")
    expect(curve).to_contain_text("%")
    last = curve.evaluate("c => c.data.filter((trace) => trace.mode === 'lines').map((trace) => trace.y.at(-1))")
    assert last == pytest.approx([1 / 60, 0.5])


def test_a_near_silent_minute_is_marked_and_does_not_set_the_axis(page, expect, server):
    reference, hypothesis = [*TALK, ("A", 690, 690.1)], [*TALK[1:], ("x", 660, 700)]
    server.send(
        *whole("reference", reference),
        *[turn("s", *each) for each in hypothesis],
        event("advance", "s", time=700, compute=2.94),
    )
    page.goto(f"{server.home}#/stream?recording=r")
    curve = page.get_by_role("img", name="DER over 60 s")
    expect(curve).to_contain_text("%")
    top, marked = curve.evaluate("c => [c.layout.yaxis.range[1], c.data[4].x.length]")
    assert (top < 1.7, marked > 0) == (True, True)
    expect(page.locator(".tiles")).to_contain_text(re.compile("Last 60 s40 s wrong.*RTF now0.0042"))


def test_tooltips_give_true_times_and_call_sums_sums(page, expect, server):
    server.send(*whole("reference", [("A", 10, 100), ("B", 100, 4000)]), *whole("s", [("x", 10, 100)]))
    page.goto(f"{server.home}#/stream?recording=r&from=50&to=150")
    for lane, text in (("A", "0:50.0 or earlier to 1:40.0"), ("Miss", "1:40.0 to 2:30.0 or later")):
        bar = page.locator(f"[data-lane={lane}] path")
        expect(bar).to_be_visible()
        for across in (0.1, 0.35, 0.9):
            bar.hover(position={"x": across * bar.bounding_box()["width"], "y": 5})
            expect(page.get_by_role("tooltip")).to_contain_text(text)
    page.get_by_role("link", name="Whole").click()
    expect(page.locator(".remarks")).to_contain_text("summed in bins")
    page.locator("[data-lane=Miss] path").hover(force=True)
    expect(page.get_by_role("tooltip")).to_contain_text("a sum of 13.3 s between")
    expect(page.locator(".worst tbody tr")).to_have_text([re.compile("1:40.0 to 1:06:40.0.*B missed")])


def test_a_timeline_says_when_it_cannot_be_shown(page, expect):
    with ServerThread(history=100) as server:
        server.send(*whole("reference", TALK), *whole("s", TALK))
        page.goto(f"{server.home}#/stream?recording=r&from=0&to=50")
        expect(page.locator(".remarks")).to_contain_text("The turns before 8:19 have left the history")
        page.route("**/api/timeline*", lambda route: route.fulfill(status=503, body="the disk is full"))
        page.get_by_role("link", name="Later").click()
        expect(page.locator(".remarks")).to_contain_text("out of date: the disk is full")


def test_a_runs_tags_timing_and_earlier_runs_are_shown(page, expect, server):
    for version in ("v1", "v2"):
        with streamder.connect(server.url, recording="r", system="s", tags={"model": version}) as live:
            streamder.send_turns(live.reference, TALK)
            for speaker, start, end in TALK[1:]:
                live.hypothesis.add(speaker, start, end)
                live.hypothesis.advance(end, compute=1)
    page.goto(f"{server.home}#/stream?recording=r")
    expect(page.locator(".heads")).to_contain_text(re.compile("Median latency10.0 s.*model=v2"))
    expect(page.locator(".runs")).to_contain_text("model=v1")
    expect(page.locator(".explanation")).to_contain_text("of the error lies where one person talks")
    expect(page.get_by_role("img", name="DER against delay")).to_contain_text("10 s")


@pytest.mark.parametrize("name", ["hyp.rttm", "notes.html", "empty.rttm"])
def test_a_report_overwrites_no_other_file(name, cli, write, tmp_path):
    files = {"ref.rttm": rttm(REFERENCE), "hyp.rttm": rttm(HYPOTHESIS), "notes.html": "<p>Mine</p>", "empty.rttm": ""}
    paths = {each: write(each, text) for each, text in files.items()}
    score = "score", "-r", paths["ref.rttm"], "-s", paths["hyp.rttm"], "--html"
    status, _, err = cli(*score, paths[name])
    assert (status, "is not a report" in err, paths[name].read_text()) == (2, True, files[name])
    assert [cli(*score, tmp_path / "report.html").status for _ in range(2)] == [0, 0]
