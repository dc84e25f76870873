"""Ending every process that a system has started, however the system or the runner itself ends."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, a descendant whose parent ends becomes our child, and so can still be found."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


def ending(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"


def supervise(runner: int, command: list[str]) -> None:
    """Run a worker, and clear up after it. It cannot do that itself if it crashes, or is stuck in native code."""
    adopt_orphans()
    worker = subprocess.Popen(command)
    while worker.poll() is None and os.getppid() == runner:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(0.1)
    kill_descendants(os.getpid())
    status = worker.wait()
    if status < 0:  # end as it did, so that the runner can say how
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)
