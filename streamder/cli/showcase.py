"""What `streamder demo` plays."""

import asyncio
import os
import sys
import threading
import webbrowser

from streamder.cli.terminal import number, percent, tell
from streamder.core.events import REFERENCE_SOURCE
from streamder.core.settings import StreamSettings
from streamder.live.playback import play, steps
from streamder.live.producer import Producer
from streamder.live.server import Server
from streamder.live.subscription import subscribe
from streamder.simulation import System, conversation

RECORDING = "simulated-meeting"
SYSTEMS = {  # with their made-up RTF and lag
    "careful": (System(miss=0.03, confusion=0.05, false_alarm=0.05, seed=1), 0.6, 2.0),
    "hasty": (System(miss=0.10, confusion=0.22, false_alarm=0.2, lag=0.3, seed=2), 0.08, 0.5),
}


async def showcase(port: int, seconds: float, speed: float, seed: int, browser: bool) -> None:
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
