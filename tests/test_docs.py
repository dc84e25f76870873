import doctest
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if ">>>" in page.read_text("utf-8")], ids=lambda p: p.name)
def test_examples_run(page, server):
    failed, attempted = doctest.testfile(str(page), module_relative=False, globs={"url": server.url}, encoding="utf-8")
    assert (failed, attempted > 0) == (0, True)


def test_the_protocol_pages_events_give_its_snapshot(server):
    events, shown = re.findall(r"```json\n(.*?)```", (ROOT / "docs/protocol.md").read_text("utf-8"), re.DOTALL)
    assert server.send(*map(json.loads, events.splitlines())) == []
    shown, snapshot = json.loads(shown), server.snapshot("r1", "diart")
    assert shown.pop("settings").items() <= snapshot["settings"].items()
    assert shown.items() <= snapshot.items()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"^.*bin/pytest$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)[0]
    assert command in (ROOT / ".ci/run").read_text()
