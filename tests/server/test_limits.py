import json
import random
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

import streamder
from randomness import mangled
from samples import HYPOTHESIS, REFERENCE, parts, rttm
from servers import ServerProcess, ServerThread, ask, event, eventually, receive, stalled_viewer, turn, whole
from streamder.client.playback import steps
from streamder.live.protocol import encode
from streamder.server.limits import ServerLimits
from streamder.simulation import System, conversation


def test_message_size(server):
    with server.socket("/ingest") as ingest, pytest.raises(ConnectionClosed, match="message too big"):
        ask(ingest, " " * (4 * 2**20 + 1))
    with streamder.connect(server.url, recording="r") as remote, pytest.raises(streamder.LimitError, match="in parts"):
        remote.hypothesis.replace(0, None, [("x" * 250, 0, 1)] * 20_000)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ('{"a":' * 100_000 + "1" + "}" * 100_000, "nested too deeply"),
        (turn("s", [["x"]], 0, 1), "got `array`"),
        (turn("s", "x" * 257, 0, 1), "length <= 256"),
        (turn("s", "x", 0, 1, "r" * 257), "length <= 256"),
        ({"producer": "p", "seq": 1, "events": [{}] * 10_001}, "length <= 10000"),
        ({"type": "open", "recording": "r", "uem": [[0, 1]] * 10_001}, "length <= 10000"),
        (event("replace", "s", start=0, end=1, turns=[[n, 0, 1] for n in range(1001)]), "1,000 speakers"),
        (event("replace", "s", start=0, end=1, turns=[["x", 0, 1]] * 200_001), "200,000 pending turns"),
    ],
    ids=range(8),
)
def test_limits_on_a_message(server, message, cause):
    with server.socket("/ingest") as ingest:
        assert cause in ask(ingest, message)["message"]
    assert server.streams() == {}


def test_limits_on_systems_and_streams():
    with ServerThread(limits=ServerLimits(streams=102, resident=2)) as server:
        assert "100 systems" in server.send(*[turn(f"s{n}", "x", 0, 1) for n in range(101)])[0]["message"]
        errors = server.send(*[turn("s", "x", 0, 1, name) for name in "abc"], turn("s0", "x", 1, 2))
        assert [(error["index"], error["code"]) for error in errors] == [(2, "limit")]
        assert server.metric("streamder_resident_recordings") == 2


def test_limit_on_connections():
    with ServerThread(limits=ServerLimits(connections=3)) as server, ExitStack() as sockets:
        for _ in range(3):
            sockets.enter_context(server.socket("/feed"))
        with pytest.raises(InvalidStatus, match="503"):
            sockets.enter_context(server.socket("/feed"))


def test_a_viewer_that_stops_reading_is_dropped():
    with ServerThread(interval=0, limits=ServerLimits(send_seconds=0.1)) as server, stalled_viewer(server):
        server.send(
            {"type": "open", "recording": "r", "reference": False, "uem": [[n, n + 0.5] for n in range(10_000)]}
        )
        clock = iter(range(1, 10_000))
        eventually(
            lambda: (
                server.send(event("advance", "s", time=next(clock))) or server.metric("streamder_dropped_peers_total")
            )
        )


def test_fuzzed_messages_get_no_internal_error(server):
    rng = random.Random(0)
    good = [
        {
            "type": "open",
            "recording": "r",
            "collar": 0.25,
            "uem": [[0, 60]],
            "frame": 0.01,
            "history": 5,
            "mapping": {"x": "A"},
        },
        {"producer": "p", "seq": 1, "events": [turn("s", "x", 1, 2)]},
        {"type": "delete", "recording": "r"},
        *[turn(source, "x", 10, 20.5) for source in ("s", "reference")],
        *[event(kind, source, speaker=1, time=12) for kind in ("start", "stop") for source in ("s", "reference")],
        *[event("replace", source, start=1, end=None, turns=[["y", 2, 3]]) for source in ("s", "reference")],
        *[event("advance", source, time=14, compute=0.1, audio=15) for source in ("s", "reference")],
    ]
    seeds = [*[json.dumps(message).encode() for message in good], rttm(HYPOTHESIS).encode()]
    with server.socket("/ingest?recording=r&source=s&gap=0.5", max_queue=None) as ingest:
        for _ in range(10_000):
            ingest.send(mangled(rng, rng.choice(seeds)))
        ingest.send(json.dumps({"producer": "last", "seq": 77, "events": []}))
        codes = set()
        while "batch 77" not in (reply := receive(ingest)).get("message", ""):
            codes |= {refusal["code"] for refusal in reply.get("errors", [reply])}
    assert "invalid" in codes
    assert "internal" not in codes


@pytest.mark.skipif(sys.platform != "linux", reason="reads the server's memory from /proc")
def test_a_healthy_stream_among_bad_neighbours(tmp_path):
    reference = list(conversation(60))
    hypothesis = list(System().diarize(reference))
    over, floods = threading.Event(), []

    def flood():
        deadline = time.monotonic() + 20
        with server.socket("/ingest") as ingest:
            while not over.is_set() and time.monotonic() < deadline and len(floods) < 3_000_000:
                ingest.send(
                    json.dumps(event("advance", "s", f"flood{len(floods) % 200}", time=len(floods), compute=0.1))
                )
                floods.append(1)
            ingest.socket.shutdown(2)

    with ServerProcess(tmp_path, "--interval", 0.01) as server, stalled_viewer(server):
        server.send(
            *whole("reference", REFERENCE, "warm"), *whole("s", HYPOTHESIS, "warm"), *whole("reference", reference)
        )
        server.streams()
        before = server.metric("process_resident_memory_bytes")
        flooder = threading.Thread(target=flood)
        flooder.start()
        try:
            with (
                server.socket("/feed?recording=r") as viewer,
                server.socket("/ingest") as ingest,
                server.socket("/ingest", max_queue=None) as garbage,
            ):
                for now, messages in steps("r", "s", hypothesis, 60):
                    for _ in range(84):
                        garbage.send("{malformed")
                    for message in messages:
                        ingest.send(encode(message))
                    while (snapshot := receive(viewer))["committed"] < now:  # every step must get through
                        pass
                while not snapshot["finished"]:
                    snapshot = receive(viewer)
            eventually(lambda: server.metric('streamder_refusals_total{code="invalid"}') >= 10_000)
            grown = server.metric("process_resident_memory_bytes") - before
        finally:
            over.set()
            flooder.join()
    assert parts(snapshot) == parts(streamder.score(reference, hypothesis))
    assert len(floods) > 10_000
    assert grown < 100e6
    assert len(server.log.read_text().splitlines()) < 50
