"""The two kinds of system that a command line can name: a Python function, and a command in any language."""

import importlib.util
import io
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import msgspec
import numpy as np
import psutil

from streamder.core.model.errors import InputError, StreamderError, named_in_errors, shown
from streamder.core.model.events import REFERENCE_SOURCE, Event, Sink
from streamder.formats.audio import Samples32
from streamder.formats.readers.rttm import turns_in
from streamder.runner.feeding import Audio, Diarizer
from streamder.runner.processes import adopt_orphans, ending, kill_descendants

_RTTM = re.compile(r"\s*(SPEAKER\s|SPKR-INFO\s|(?i:speaker)\s+\S+\s+\S+\s+[\d.])")  # not "Speaker model ..."


def load_function(name: str) -> Diarizer:
    """From `FILE.py:NAME` or `MODULE:NAME`."""
    where, _, attribute = name.rpartition(":")
    if where.endswith(".py"):
        path = Path(where).resolve()
        if not path.is_file():
            raise InputError(f"{where}: No such file")
        sys.path.insert(0, str(path.parent))
        specification = importlib.util.spec_from_file_location(path.stem, path)
        assert specification
        assert specification.loader
        module = importlib.util.module_from_spec(specification)
        sys.modules.setdefault(path.stem, module)
        specification.loader.exec_module(module)
    else:
        sys.path.insert(0, os.getcwd())
        module = importlib.import_module(where)
    function = getattr(module, attribute, None)
    if not callable(function):
        raise InputError(f"{where} has no function {shown(attribute)}")
    return cast(Diarizer, function)


@dataclass(frozen=True)
class Command:
    """A shell command that reads 16-bit mono PCM, and writes RTTM lines or protocol events."""

    line: str

    def __call__(self, audio: Audio, hypothesis: Sink, /, **options: object) -> None:
        # In variables, so that no value is read as shell syntax.
        given = {"STREAMDER_RECORDING": audio.recording, "STREAMDER_RATE": audio.rate, **options}
        environment = os.environ | {name: str(value) for name, value in given.items()}
        adopt_orphans()
        audio.clock.cpu_seconds = _cpu_seconds_of_children
        audio.clock.restart()
        process = subprocess.Popen(
            self.line, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        assert process.stdout
        reading = threading.Thread(target=_read_output, args=(process.stdout, hypothesis), daemon=True)
        reading.start()
        _write_audio(process, audio)
        status = process.wait()
        kill_descendants(os.getpid())  # or one that holds the pipe would keep it open
        reading.join()
        if status:
            raise StreamderError(f"the command {ending(status)}")


def _write_audio(process: "subprocess.Popen[bytes]", audio: Audio) -> None:
    """The clock starts when the command first reads. All before that is start-up, as for a function."""
    assert process.stdin
    with suppress(BrokenPipeError), process.stdin as pipe:
        pipe.write(_pcm(audio.peek()[:1]))  # one sample, to see when it is taken
        pipe.flush()
        while _unread_bytes(pipe):
            if process.poll() is not None:
                return
            time.sleep(0.002)
        audio.clock.restart()
        for index, chunk in enumerate(audio):
            if audio.clock.failure:
                return kill_descendants(os.getpid())
            pipe.write(_pcm(chunk if index else chunk[1:]))
            pipe.flush()


def _pcm(samples: Samples32) -> bytes:
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes()


def _unread_bytes(pipe: IO[bytes]) -> int:
    if sys.platform == "win32":
        return 0
    import fcntl
    import termios

    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def _cpu_seconds_of_children() -> float:
    """Of those that have ended, and of those that are running."""
    worker = psutil.Process()
    seconds = sum(worker.cpu_times()[2:4])
    for child in worker.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(child.cpu_times()[:4])
    return float(seconds)


def _read_output(pipe: IO[bytes], hypothesis: Sink) -> None:
    """Any other line is taken for a log, and passed on."""
    understood, other = False, None
    with io.TextIOWrapper(pipe, "utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.lstrip().startswith("{") and '"type"' in line:
                    with named_in_errors(f"line {number}"):
                        _hear_event(line, hypothesis)
                elif _RTTM.match(line):
                    for _, turn in turns_in([line], number):
                        hypothesis.add(*turn)
                else:
                    other = other or line.strip()
                    print(line, end="", file=sys.stderr, flush=True)
                    continue
                understood = True
            except StreamderError as error:
                hypothesis.fail(f"the command's output, {error}")
    if other and not understood:
        hypothesis.fail(f"the command wrote no RTTM line and no event, only text such as {shown(other)}")


def _hear_event(line: str, hypothesis: Sink) -> None:
    """It need not name its recording or source."""
    try:
        values = msgspec.json.decode(line, type=dict[str, Any])
        if values.get("type") != "open":
            event: Event = msgspec.convert({"recording": "-", "source": "-"} | values, Event)
            if event.source == REFERENCE_SOURCE:
                raise InputError("a system cannot write the reference")
            event.apply(hypothesis)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a protocol event: {error}") from None
