import asyncio
import json
import os
import socket
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import streamder
from relay import unreliable
from samples import HYPOTHESIS, REFERENCE, SECONDS, feed, parts, rttm
from servers import OF_THE_MOMENT, PATIENCE, ServerThread, whole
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
    assert {name for name in steady if dropped[name] != steady[name]} <= {"system", *OF_THE_MOMENT}


@pytest.mark.parametrize("url", ["127.0.0.1:8765", "ws://127.0.0.1:99999", "ws://["])
def test_a_bad_url_is_named(url):
    with pytest.raises(streamder.InputError, match="ws://HOST:PORT"):
        streamder.connect(url, recording="r")


def program(code, *arguments, **options):
    command = [
        sys.executable,
        "-c",
        f"import os, signal, sys, streamder\n{textwrap.dedent(code)}",
        *map(str, arguments),
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_refused(server):
    done = program(
        """
        with streamder.connect(sys.argv[1], recording="r") as live:
            if not os.fork():
                live.hypothesis.add("x", 0, 1)
            print(os.wait()[1] > 0)
            live.hypothesis.add("y", 0, 1)
        """,
        server.url,
    )
    assert (done.stdout, "does not survive a fork" in done.stderr) == ("True\n", True)
    assert not server.snapshot("r", "system")["failed"]


@pytest.mark.parametrize("leaving", ["with live: lose(); raise KeyboardInterrupt", "live.__enter__(); lose()"])
def test_events_that_could_not_be_delivered_are_counted(served, leaving):
    code = f"""
        live = streamder.connect(sys.argv[1], recording="r")
        def lose():
            os.kill(int(sys.argv[2]), signal.SIGSTOP)
            for time in range(7):
                live.hypothesis.advance(time)
        {leaving}
    """
    assert "7 events may be lost" in program(code, served.url, served.process.pid).stderr


def test_events_are_delivered_as_python_exits(server):
    program('streamder.connect(sys.argv[1], recording="r").__enter__().hypothesis.advance(9)', server.url)
    assert server.snapshot("r", "system")["watermark"] == 9


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "http_proxy", "ws_proxy"])
def test_loopback_is_reached_directly_whatever_the_proxy(server, monkeypatch, variable):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"http://127.0.0.1:{unused.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with streamder.connect(server.url, recording="r") as live:
            assert parts(feed(live, REFERENCE, HYPOTHESIS).finish()) == SECONDS


def test_a_full_queue_waits_for_a_healthy_server(server):
    with streamder.connect(server.url, recording="r", queue=50, reference=False) as live:
        for second in range(5000):
            live.hypothesis.add("x", second, second + 1)
    assert live.snapshot().committed == 5000


def test_a_refusal_holds_no_control_character(server):
    with streamder.connect(server.url, recording="r") as live:
        live.hypothesis.stop("\u009b2J\u202e", 1)
        with pytest.raises(streamder.InputError) as refusal:
            live.flush()
    assert str(refusal.value).isprintable()


def test_a_list_or_a_file_of_turns_goes_to_any_side(server, write):
    file, local = write("all.rttm", rttm(REFERENCE[::-1]) + rttm(HYPOTHESIS, "other")), streamder.Evaluator()
    with pytest.raises(streamder.InputError, match="'other', 'r': choose one"):
        streamder.send_turns(local.reference, file)
    streamder.send_turns(local.reference, file, recording="r")
    streamder.send_turns(local.hypothesis, HYPOTHESIS[::-1])
    with streamder.connect(server.url, recording="r") as remote:
        streamder.send_turns(remote.reference, file)
        streamder.send_turns(remote.hypothesis, file, recording="other")
    assert [(parts(now), now.finished, now.late) for now in (local.snapshot(), remote.snapshot())] == [
        (SECONDS, True, 0)
    ] * 2
