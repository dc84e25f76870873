"""Random clients against the registry, the server through kills, and `watch`. tests/spark has the same for Spark."""

import json
import random
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest

import streamder
from run_model import observed, script
from servers import PATIENCE, ServerProcess, ask
from streamder.core.model.settings import StreamSettings
from streamder.formats.growing import GrowingFile
from streamder.live import storage
from streamder.live.protocol import Delete, decode_request
from streamder.live.registry import Registry
from streamder.watcher import Watcher


def state(recording):
    for reference in recording.references.by_number.values():
        reference.turns_digest()  # which is worked out when first needed, and then stored
    return storage.dump(recording)


@pytest.mark.parametrize("seed", range(150))
def test_the_registry_through_saving_and_loading(seed):
    registry, rng = Registry(lambda _: StreamSettings()), random.Random(seed)
    for step in script(seed):
        message, before = decode_request(json.dumps(step.event).encode()), dict(registry.recordings)
        saved = None if step.accepted or not before else state(before["r"])
        try:
            registry.delete(message, step.sender) if isinstance(message, Delete) else registry.apply(
                message, step.sender, 0
            )
        except streamder.StreamderError:
            assert not step.accepted, step
            assert saved == (state(before["r"]) if before else None), step
        else:
            assert step.accepted, step
        if rng.random() < 0.03:
            registry.recordings = {name: storage.load(storage.dump(each)) for name, each in registry.recordings.items()}
        if step.streams is not None:
            snapshots = [each.snapshot(run) for each in registry.recordings.values() for run in each.streams.values()]
            assert observed(snapshots) == step.streams


def drive(server, seed):
    """Three recordings at once. A kill finds a checkpoint only if a clean stop or a delete has made one."""
    rng, expected, numbers = random.Random(seed), {}, Counter()
    scripts = {name: script(name, name) for name in (f"{letter}{seed}" for letter in "abc")}

    def steady():
        return {key: now | {"pace": None, "connected": None, "health": None} for key, now in server.streams().items()}

    for stop in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        with server.socket("/ingest") as ingest:
            for _ in range(300):
                name = rng.choice([name for name, steps in scripts.items() if steps])
                step = scripts[name].pop(0)
                numbers[step.sender] += 1
                ack = ask(ingest, {"producer": step.sender, "seq": numbers[step.sender], "events": [step.event]})
                assert (not ack["errors"]) == step.accepted, (step, ack)
                if step.streams is not None:
                    expected[name] = step.streams
                    assert observed(now for key, now in server.streams().items() if key[0] == name) == step.streams
        before = steady()
        server.process.send_signal(stop)
        server.process.wait(PATIENCE)
        server.__enter__()
        assert steady() == before
    assert {name: observed(now for key, now in before.items() if key[0] == name) for name in scripts} == expected


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals")
@pytest.mark.parametrize("seed", range(3))
def test_the_server_through_kills(served, seed):
    drive(served, seed)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals")
@pytest.mark.parametrize("fault", ["merged_reruns", "skipped_corrections", "skipped_repeats", "unloadable"])
def test_the_model_catches_a_planted_fault(tmp_path, fault):
    program = [str(Path(__file__).with_name("planted_faults.py")), fault]
    with ServerProcess(tmp_path, program=program) as server, pytest.raises(AssertionError, match=r"==|Step"):
        [drive(server, seed) for seed in range(3)]


@pytest.mark.parametrize("seed", range(15))
def test_watch(seed, write):
    """It stops at a refusal, so it is given the accepted events."""
    path = write("events.jsonl", "")
    watcher, snapshots = Watcher(None, GrowingFile(path), "s", StreamSettings(), None), {}
    for step in script(seed):
        with path.open("a") as file:
            file.write(json.dumps(step.event) + "\n" if step.accepted else "")
        if step.streams is not None:
            while watcher.poll():
                pass
            snapshots |= watcher.changes()
            assert observed(filter(None, snapshots.values())) == step.streams
