"""Real servers on loopback, and plain clients for them."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from websockets.sync.client import connect

from streamder.core.model.settings import StreamSettings
from streamder.server.app import Server

PATIENCE = 30
OF_THE_MOMENT = {"run", "began", "heard", "reference_heard", "pace", "health"}  # snapshot fields that no replay repeats


class Reachable:
    port = 0

    @property
    def url(self):
        return f"ws://127.0.0.1:{self.port}"

    @property
    def home(self):
        return f"http://127.0.0.1:{self.port}/"

    def socket(self, path, **options):
        return connect(self.url + path, proxy=None, **options)

    def send(self, *events, producer=None):
        """Send one batch from a new producer, and return its refusals."""
        with self.socket("/ingest") as ingest:
            return ask(ingest, {"producer": producer or str(time.time_ns()), "seq": 1, "events": events})["errors"]

    def get(self, path, **headers):
        """The status, the body and the headers."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers

    def streams(self):
        return {(now["recording"], now["system"]): now for now in json.loads(self.get("/api/streams")[1])}

    def runs(self, recording="r"):
        return {now["run"]: now for now in json.loads(self.get(f"/api/runs?recording={recording}")[1])}

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (\S+)", self.get("/metrics")[1], re.MULTILINE)[1])

    def snapshot(self, recording, system):
        with self.socket(f"/feed?recording={recording}&system={system}") as feed:
            return receive(feed)


class ServerThread(Reachable):
    def __init__(self, interval=0.01, db=":memory:", access=None, limits=None, **settings):
        self.arguments = StreamSettings(**settings), interval, str(db), access, limits

    def __enter__(self):
        ready = Future()

        async def serve():
            async with Server(*self.arguments).listening(self.port) as port:
                self.stop = asyncio.Event()
                ready.set_result((asyncio.get_running_loop(), port))
                await self.stop.wait()

        self.thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
        self.thread.start()
        self.loop, self.port = ready.result(PATIENCE)
        return self

    def __exit__(self, *error):
        self.loop.call_soon_threadsafe(self.stop.set)
        self.thread.join(PATIENCE)


class ServerProcess(Reachable):
    def __init__(self, folder, *options, program=("-m", "streamder"), **popen):
        self.folder, self.options, self.program, self.popen = folder, options, program, popen
        self.log = folder / "server.log"

    def __enter__(self):
        command = [sys.executable, *self.program, "serve", "--port", str(self.port), *map(str, self.options)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=log, **self.popen)
        listening = eventually(lambda: re.search(r"://\S+:(\d+)", self.log.read_text()) or self.process.poll())
        assert self.process.poll() is None, self.log.read_text()
        self.port = int(listening[1])
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()


@contextmanager
def stalled_viewer(server):
    """Opens the feed, and never reads it."""
    with socket.socket() as raw:
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        raw.connect(("127.0.0.1", server.port))
        upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
        raw.sendall(
            f"GET /feed HTTP/1.1\r\nHost: localhost\r\n{upgrade}\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        assert raw.recv(12) == b"HTTP/1.1 101"
        yield


def eventually(condition, patience=PATIENCE, every=0.01):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return result


def receive(connection):
    return json.loads(connection.recv(PATIENCE))


def ask(connection, message):
    connection.send(message if isinstance(message, str | bytes) else json.dumps(message))
    return receive(connection)


def event(kind, source, recording="r", **fields):
    return {"type": kind, "recording": recording, "source": source, **fields}


def turn(source, speaker, start, end, recording="r", **run):
    return event("turn", source, recording, speaker=speaker, start=start, end=end, **run)


def whole(source, turns, recording="r", **run):
    """A side's turns, and its close."""
    return [*[turn(source, *each, recording, **run) for each in turns], event("close", source, recording, **run)]
