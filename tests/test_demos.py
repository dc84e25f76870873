import subprocess
import sys
from pathlib import Path

DEMOS = Path(__file__).parents[1] / "demo"


def run(name, *arguments):
    return subprocess.check_output([sys.executable, DEMOS / name, *arguments], text=True, timeout=60)


def test_long_recording():
    lines = run("long_recording.py").splitlines()
    assert len(lines) == 11
    assert lines[-1].startswith("finished at 3")


def test_producer_and_feed_client(server):
    assert run("producer.py", server.url).count('"errors":[]') == 3
    assert "DER 71.43%" in run("feed_client.py", server.url)
