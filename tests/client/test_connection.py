import asyncio
import json

import numpy as np
import pytest

import streamder
from relay import unreliable
from samples import HYPOTHESIS, REFERENCE, SECONDS, feed, parts, rttm
from servers import ServerThread, whole
from streamder.simulation import System, conversation


def test_plain_code(server):
    with streamder.connect(server.url, recording="r", system="s", uem=[(0, 10)], details=True) as remote:
        feed(remote, REFERENCE, HYPOTHESIS[:1])
        remote.hypothesis.start("y", np.float32(6))
        with streamder.timed(remote.hypothesis, 0) as step:
            step.time, step.audio = 10, 12
    final = next(iter(streamder.subscribe(server.url, system="s")))
    assert (final.recording, final.finished, parts(final), final.lag) == ("r", True, SECONDS, 2)
    assert final.rtf == pytest.approx(final.compute_percentiles.max / 12, abs=1e-9) != 0
    assert {"type": "snapshot"} | json.loads(final.to_json()) == server.snapshot("r", "s")


def test_asyncio_code(server):
    async def main():
        async with streamder.connect(server.url, recording="r") as remote:
            feed(remote, REFERENCE, HYPOTHESIS)
        async for snapshot in streamder.subscribe(server.url):
            return snapshot

    assert parts(asyncio.run(main())) == SECONDS


def test_only_sides_written_to_are_closed_and_only_on_success(server):
    with pytest.raises(ZeroDivisionError), streamder.connect(server.url, recording="r", system="crashed") as remote:
        remote.hypothesis.advance(1 / len([feed(remote, [], HYPOTHESIS)][1:]))
    with streamder.connect(server.url, recording="r", system="s") as remote:
        feed(remote, [], HYPOTHESIS)
    assert server.snapshot("r", "s")["waiting_for"] == "reference"
    server.send(*whole("reference", REFERENCE))
    assert (server.snapshot("r", "s")["finished"], server.snapshot("r", "crashed")["committed"]) == (True, 6)


def test_refusals_are_raised(server):
    with streamder.connect(server.url, recording="r") as remote:
        with pytest.raises(streamder.InputError, match="nan"):
            remote.hypothesis.add("x", 0, float("nan"))
        remote.hypothesis.stop("x", 1)
        with pytest.raises(streamder.InputError, match="without a start"):
            remote.flush()
    with pytest.raises(streamder.ConflictError, match="collar"), streamder.connect(server.url, recording="r", collar=1):
        pass
    with pytest.raises(streamder.InputError, match="colar"):
        streamder.connect(server.url, recording="r", colar=1)


def test_with_the_server_gone_calls_return_until_the_queue_is_full():
    with ServerThread() as server:
        remote = streamder.connect(server.url, recording="r", queue=3, timeout=0.2).__enter__()
    for time in range(3):
        remote.hypothesis.advance(time)
    with pytest.raises(streamder.BufferFullError, match="3 events wait"):
        remote.hypothesis.advance(3)
    with pytest.raises(streamder.ServerError, match="gave up"):
        remote.__exit__(None, None, None)
    with pytest.raises(streamder.ServerError, match="cannot reach"), streamder.connect(server.url, recording="r"):
        pass


@pytest.mark.parametrize("seed", range(2))
def test_dropped_connections_change_no_number(server, cli, write, seed):
    reference = list(conversation(3600, seed=seed))
    files = ["-r", write("ref.rttm", rttm(reference)), "-s", write("hyp.rttm", rttm(System().diarize(reference)))]
    replay = ["replay", *files, "--speed", "max", "--rtf", 0.1]
    with unreliable(server.port, seed) as (url, cuts):
        assert cli(*replay, "--url", url, "--system", "dropped").status == 0
    assert cli(*replay, "--url", server.url, "--system", "steady").status == 0

    dropped, steady = server.snapshot("r", "dropped"), server.snapshot("r", "steady")
    assert len(cuts) >= 5
    assert parts(dropped) == parts(streamder.score(files[1], files[3]))
    # When the mapping is seen to change depends on when snapshots are taken.
    assert {name for name in steady if dropped[name] != steady[name]} <= {
        "system",
        "mapping_changes",
        "mapping_change_count",
        "pace",
    }


@pytest.mark.parametrize("url", ["127.0.0.1:8765", "ws://127.0.0.1:99999", "ws://["])
def test_a_bad_url_is_named(url):
    with pytest.raises(streamder.InputError, match="ws://HOST:PORT"):
        streamder.connect(url, recording="r")
