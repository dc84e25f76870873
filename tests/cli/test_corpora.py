import json
import subprocess
import sys
from collections import defaultdict

import pytest

from samples import PARTS, parts
from servers import receive


def test_expected_totals(data, cli):
    rows = [json.loads(line) for line in (data / "expected.jsonl").read_text().splitlines()]
    rows = [row for row in rows if row["convention"] == "default" and "total" in row]
    assert rows
    for row in rows:
        files = ["-r", data / row["reference"], "-s", data / row["hypothesis"]]
        files += ["-u", data / row["uem"]] if row["uem"] else []
        out = cli("score", *files, "-c", row["collar"], "--regions", row["regions"], "--format", "json").out
        assert parts(json.loads(out)["overall"]) == pytest.approx(parts(row), abs=row["within"]), row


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
