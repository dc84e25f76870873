import doctest
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import api_page
from streamder.cli import COMMANDS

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


def test_the_api_page_is_true():
    pytest.importorskip("pyspark", reason="the page has Spark's names too")
    assert api_page.PAGE.read_text("utf-8") == api_page.page(), "run: python tests/api_page.py"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_ends_with_an_example_of_real_options(cli, command):
    *rest, example = cli(command, "--help").out.splitlines()
    assert example.startswith(f"example: streamder {command} ")
    assert {word for word in example.split() if word.startswith("-")} <= set(re.findall(r"-[\w-]+", " ".join(rest)))


def test_the_tutorial(tmp_path, server):
    folder = shutil.copytree(ROOT / "demo/tutorial", tmp_path / "tutorial")

    def follow(line):
        line = line.replace("ws://127.0.0.1:8765", server.url).removeprefix("python ")
        line = re.sub("^streamder", "-m streamder", line)
        command = f"{shlex.quote(sys.executable)} {line}"
        return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, timeout=60)

    lines = re.findall(r"```sh\n(.*?)\n```", (ROOT / "docs/tutorial.md").read_text("utf-8"))
    steps = [follow(line) for line in lines if not line.startswith("streamder serve")]  # the fixture is that server
    assert [step.returncode for step in steps] == [0, 0, 0, 0, 0, 0, 1], [step.stderr for step in steps]
    _, _, explained, _, sweep, _, gate = (step.stdout for step in steps)
    assert ("Worst 1" in explained, "meeting" in gate, len(server.streams())) == (True, True, 3)
    assert re.search(r"threshold=[\d.]+", sweep)[0] == "threshold=0.03"
