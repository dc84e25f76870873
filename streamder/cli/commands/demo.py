"""`streamder demo`."""

import asyncio
import os
import sys
import threading
import webbrowser
from argparse import ArgumentParser, Namespace

from streamder.cli import options
from streamder.cli.console import tell
from streamder.client.playback import play, steps
from streamder.client.producer import Producer
from streamder.client.subscription import subscribe
from streamder.core.model.events import REFERENCE_SOURCE
from streamder.core.model.settings import StreamSettings
from streamder.render.blocks import number, percent
from streamder.server.app import Server
from streamder.simulation import System, conversation


def configure(parser: ArgumentParser) -> None:
    options.add_port(parser)
    options.add_speed(parser, default=10.0)
    parser.add_argument("--minutes", type=options.positive, default=5.0, help="meeting length (default: %(default)g)")
    parser.add_argument("--seed", type=int, default=0, help="picks the meeting")
    parser.add_argument("--no-browser", action="store_true", help="do not open the dashboard")


RECORDING = "simulated-meeting"
SYSTEMS = {  # with their made-up RTF and lag
    "careful": (System(miss=0.03, confusion=0.05, false_alarm=0.05, seed=1), 0.6, 2.0),
    "hasty": (System(miss=0.10, confusion=0.22, false_alarm=0.2, lag=0.3, seed=2), 0.08, 0.5),
}


def run(arguments: Namespace) -> int:
    asyncio.run(
        _serve(arguments.port, 60 * arguments.minutes, arguments.speed, arguments.seed, not arguments.no_browser)
    )
    return 0


async def _serve(port: int, seconds: float, speed: float, seed: int, browser: bool) -> None:
    settings, stop = StreamSettings(collar=0.25), threading.Event()
    async with Server(settings, interval=0.5).listening(port) as port:
        url, page = f"ws://127.0.0.1:{port}", f"http://127.0.0.1:{port}/"
        tell("demo", f"turns and compute times are simulated; {settings}", f"dashboard at {page}")
        # With no screen, Linux would open a text browser over the scores.
        if browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            threading.Thread(
                target=webbrowser.open, args=[f"{page}#/stream?recording={RECORDING}"], daemon=True
            ).start()
        player = asyncio.create_task(asyncio.to_thread(_play, url, seconds, speed, seed, stop))
        try:
            await asyncio.gather(_print_scores(url), asyncio.shield(player))
        finally:
            stop.set()
            await player  # while the server can still acknowledge what it has sent
        if sys.stdout.isatty():
            tell("demo", "the meeting is over; the dashboard stays up until Ctrl-C")
            await asyncio.Event().wait()


def _play(url: str, seconds: float, speed: float, seed: int, stop: threading.Event) -> None:
    meeting = list(conversation(seconds, seed=seed))
    sides = [steps(RECORDING, REFERENCE_SOURCE, meeting, seconds)]
    sides += [
        steps(RECORDING, name, system.diarize(meeting), seconds, rtf, lag)
        for name, (system, rtf, lag) in SYSTEMS.items()
    ]
    with Producer(url) as producer:
        for _ in play(producer, sides, speed):
            if stop.is_set():
                return


async def _print_scores(url: str) -> None:
    playing = set(SYSTEMS)
    async for now in subscribe(url, recording=RECORDING):
        if now.total or now.finished:
            parts = f"miss {now.miss_rate or 0:6.2%}  false alarm {now.false_alarm_rate or 0:6.2%}"
            state = "final" if now.finished else f"{now.committed:.0f} s"
            print(
                f"{state:>5} {now.system:7} DER {percent(now.der):>6}  {parts}  "
                f"confusion {now.confusion_rate or 0:6.2%}  RTF {number(now.rtf)}",
                flush=True,
            )
        if now.finished:
            playing.discard(now.system)
        if not playing:
            return
