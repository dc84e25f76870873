import doctest
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if ">>>" in page.read_text("utf-8")], ids=lambda p: p.name)
def test_examples_run(page, server):
    failed, attempted = doctest.testfile(str(page), module_relative=False, globs={"url": server.url}, encoding="utf-8")
    assert (failed, attempted > 0) == (0, True)


def test_the_protocol_pages_events_give_its_snapshot(server):
    events, shown = re.findall(r"```json\n(.*?)```", (ROOT / "docs/protocol.md").read_text("utf-8"), re.DOTALL)
    assert server.send(*map(json.loads, events.splitlines())) == []
    assert json.loads(shown).items() <= (server.snapshot("r1", "diart") | {"settings": {"collar": 0.25}}).items()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"^.*bin/pytest$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)[0]
    assert command in (ROOT / ".ci/run").read_text()
