import json
import subprocess
import sys
from collections import defaultdict

import pytest

from samples import PARTS
from servers import receive


def test_every_expected_row(data, cli):
    rows = [json.loads(line) for line in (data / "expected.jsonl").read_text().splitlines()]
    assert rows
    for row in rows:
        files = ["-r", data / row.pop("reference"), "-s", data / row.pop("hypothesis")]
        files += ["-u", data / uem] if (uem := row.pop("uem")) else []
        settings = [f"--{name}={row.pop(name)}" for name in ("collar", "regions", "convention")]
        within, source = row.pop("within"), row.pop("source")
        overall = json.loads(cli("score", *files, *settings, "--details", "--format", "json").out)["overall"]
        assert {name: overall[name] for name in row} == pytest.approx(row, abs=within), (files, settings, source)


def test_compare_ranks_the_ami_systems(data, cli):
    ami = data / "ami"
    systems = [*ami.glob("diart-*.rttm"), ami / "vbx.rttm"]
    out = cli("compare", "-r", ami / "reference.rttm", "-u", ami / "all.uem", "-s", *systems, "--format", "json").out
    assert [round(100 * system["der"], 2) for system in json.loads(out)["systems"]] == [24.14, 27.46, 30.40, 34.08]


def test_ami_through_a_real_socket(data, served):
    ami = data / "ami"
    files = ["-r", ami / "reference.rttm", "-s", ami / "diart-5.0s.rttm", "-u", ami / "all.uem"]
    seen, finals = defaultdict(set), {}
    with served.socket("/feed") as feed:
        command = [sys.executable, "-m", "streamder", "replay", *files, "--url", served.url, "--speed", "max"]
        with subprocess.Popen(command) as replay:
            while len(finals) < 16:
                snapshot = receive(feed)
                seen[snapshot["recording"]].add(snapshot["der"])
                if snapshot["finished"]:
                    finals[snapshot["recording"]] = snapshot

    assert replay.returncode == 0
    assert sum(len(values) >= 3 for values in seen.values()) >= 8
    pooled = [round(sum(final[part] for final in finals.values()), 3) for part in PARTS]
    assert pooled == [30713.924, 3062.760, 1550.237, 3820.310]
    assert {(final["system"], final["rtf"]) for final in finals.values()} == {("diart-5.0s", None)}
