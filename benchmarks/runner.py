"""`streamder run`: what it adds to decoding, how true its latency is, and what scoring at a delay costs."""

import time
from functools import partial
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import streamder
from benchmarks import commands, inputs, live
from benchmarks.measure import Row, best
from benchmarks.memory import as_main, peak_bytes

RATE, REFERENCE = 16000, [("A", 0, 1)]
IN_ONE_PROCESS = (
    "import streamder; streamder.run(lambda audio, _: sum(map(len, audio)), audio=sys.argv[1], reference=[('A', 0, 1)])"
)


def nothing(audio, hypothesis):
    for _ in audio:
        pass


def write_noise(path, seconds):
    """As hard to compress as quiet speech."""
    minute = np.random.default_rng(0).normal(0, 0.01, min(seconds, 60) * RATE)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(max(seconds // 60, 1)):
            file.write(minute)
    return path


def decode(path):
    for _ in soundfile.blocks(path, 1 << 17, dtype="float32"):
        pass


def overhead_rows(folder):
    (reference := folder / "reference.lab").write_text("0 1 A\n")
    (system := folder / "nothing.py").write_text("def diarize(audio, hypothesis):\n    for _ in audio:\n        pass\n")
    hour, ten_hours = (write_noise(folder / f"{hours}.flac", hours * inputs.HOUR) for hours in (1, 10))
    command = ["run", f"{system}:diarize", "-r", reference, "--out", folder / "runs", "--audio"]
    library = partial(streamder.run, nothing, audio=hour, reference=REFERENCE)
    process = partial(commands.python, "-m", "streamder", *command, hour)
    decoding, *taken = best(partial(decode, hour), library, process, rounds=3)
    for name, seconds in zip(("`run`", "`streamder run`"), taken, strict=True):
        yield Row(f"{name}, a system that does nothing, 1 hour of FLAC", seconds, decoding, "decoding it", 1 / 3)
    yield Row("Its compute, for each second of audio", library().overall.rtf, 0.001, "allowed", 1)
    peaks = [peak_bytes(as_main("streamder"), *command, audio) for audio in (ten_hours, hour)]
    yield Row("Peak memory of `streamder run`, 10 hours", *peaks, "at 1 hour", 1 / 1.1, in_bytes=True)
    peaks = [peak_bytes(IN_ONE_PROCESS, audio) for audio in (ten_hours, hour)]
    yield Row("Peak memory of `run`, which decodes too, 10 hours", *peaks, "at 1 hour", 1 / 1.1, in_bytes=True)


def latency_rows(folder):
    audio = write_noise(folder / "short.wav", 10)
    for rtf in (0.2, 1.5):
        by_stopwatch = []

        def sleeper(audio, hypothesis, rtf=rtf, by_stopwatch=by_stopwatch):
            began = time.perf_counter()
            for _ in audio:
                time.sleep(0.5 * rtf)
                hypothesis.add("x", audio.time - 0.5, audio.time)
                by_stopwatch.append(time.perf_counter() - began - (audio.time - 0.5))

        reports = {
            real: streamder.run(sleeper, audio=audio, reference=REFERENCE, realtime=real) for real in (False, True)
        }
        watched = by_stopwatch[20:]  # those of the run in real time
        for real, report in reports.items():
            found, clock = report.overall.latency_percentiles, "`--realtime`" if real else "default clock"
            for name, ours, theirs in (("median", found.p50, median_low(watched)), ("most", found.max, max(watched))):
                assert abs(ours - theirs) <= max(0.1 * theirs, 0.05), "the clock is off"
                yield Row(f"Latency at RTF {rtf}, {clock}, {name}", ours, theirs, "by a stopwatch", None)


def delay_rows():
    reference, hypothesis = inputs.recording(9 * inputs.HOUR)
    stream = streamder.Evaluator(collar=0.25)
    live.play(stream, live.half_seconds(reference, hypothesis, 9 * inputs.HOUR), str)
    stream.finish()
    scorers = [
        partial(streamder.score, reference, turns, collar=0.25) for turns in (stream.hypothesis.turns(), hypothesis)
    ]
    five, *batches = best(lambda: [stream.at_delay(delay) for delay in (0.5, 1, 2, 5, 10)], *scorers)
    yield Row("`at_delay` at five delays, 9 hours", five, batches[0], "`score` of the same fragments", 1 / 10)
    yield Row("`at_delay` at five delays, 9 hours", five, batches[1], "`score` of whole turns", 1 / 10)


def rows():
    with TemporaryDirectory() as folder:
        yield from overhead_rows(Path(folder))
        yield from latency_rows(Path(folder))
    yield from delay_rows()
