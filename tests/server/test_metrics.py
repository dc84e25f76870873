import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from samples import HYPOTHESIS, REFERENCE, SECONDS
from servers import ServerThread, event, eventually, turn, whole

MANUAL = (Path(__file__).parents[2] / "docs/server.md").read_text()
RULES = re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]


def samples(server, system):
    """A system's metrics, by their names and other labels."""
    server.streams()  # they follow the snapshots
    families = text_string_to_metric_families(server.get("/metrics")[1])
    return {
        " ".join([each.name.removeprefix("streamder_"), *each.labels.values()]): each.value
        for family in families
        for each in family.samples
        if each.labels.pop("system", None) == system
    }


def test_a_systems_seconds_are_summed_over_its_recordings(server):
    name = 'a "quoted"\\name'
    for recording in "ab":
        server.send(event("advance", name, recording, time=0, compute=0))
        server.send(*whole("reference", REFERENCE, recording), *whole(name, HYPOTHESIS, recording))
    found = samples(server, name)
    seconds = ["speech_seconds", "error_seconds miss", "error_seconds false_alarm", "error_seconds confusion"]
    assert [found[each] for each in seconds] == [2 * each for each in SECONDS]
    assert found["system_streams finished"] == 2


def test_compute_and_latency(server):
    server.send(turn("s", "x", 0, 10), event("advance", "s", time=10, compute=2, shown=11.5))
    found = samples(server, "s")
    assert (found["compute_seconds"], found["audio_seconds"]) == (2, 10)
    assert found["latency_seconds_bucket 1.0"] == 0 < found["latency_seconds_bucket 30.0"]
    assert found["latency_seconds_bucket 30.0"] == found["latency_seconds_count"]


def test_labels_are_bounded(server):
    server.send(*[turn(f"s{n}", "x", 0, 1, f"r{n}") for n in range(60)])
    others = samples(server, "(others)")
    assert sum(count for name, count in others.items() if name.startswith("system_streams")) == 10
    assert len(set(re.findall(r'system="(.*?)"', server.get("/metrics")[1]))) == 51


def test_a_restart_does_not_count_old_speech_again(tmp_path):
    with ServerThread(db=tmp_path / "j") as server:
        server.send(turn("reference", "A", 0, 100), event("advance", "reference", time=100))
        server.send(event("advance", "s", time=60))
    with ServerThread(db=tmp_path / "j") as server:
        server.send(event("advance", "s", time=70))
        eventually(lambda: samples(server, "s")["speech_seconds"] == 10)


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH")
def test_the_manuals_alerts_fire_for_the_right_system(server, write):
    server.send(turn("s", "x", 0, 1))
    samples(server, "s")
    served = server.get("/metrics")[1]
    assert all(name in served for name in re.findall(r"streamder_\w+|process_\w+", RULES))
    assert all(f'state="{state}"' in served for state in ("behind", "gone"))
    series = {"process_start_time_seconds": "1x30"}
    for system, wrong, troubled in (("good", 6, 0), ("bad", 30, 1)):
        series[f'streamder_speech_seconds{{system="{system}"}}'] = "0+60x30"
        series[f'streamder_error_seconds{{system="{system}",kind="miss"}}'] = f"0+{wrong}x30"
        for state in ("behind", "gone"):
            series[f'streamder_system_streams{{system="{system}",state="{state}"}}'] = f"{troubled}x30"
    expected = {
        "DiarizationErrorHigh": {},
        "DiarizerFallingBehind": {"state": "behind"},
        "ProducerDead": {"state": "gone"},
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "alert_rule_test": [
            {"eval_time": "20m", "alertname": name, "exp_alerts": [{"exp_labels": {"system": "bad", **labels}}]}
            for name, labels in expected.items()
        ],
    }
    tests = write("tests.yml", json.dumps({"rule_files": [str(write("rules.yml", RULES))], "tests": [case]}))
    checked = subprocess.run(["promtool", "test", "rules", tests], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
