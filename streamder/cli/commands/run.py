"""`streamder run`."""

import os
import re
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from streamder.cli import gates, options, questions
from streamder.cli.console import progress, tell
from streamder.cli.results import show_ranking, show_report
from streamder.core.model.errors import InputError, shown
from streamder.core.stream.evaluator import Evaluator
from streamder.corpus.scoring import score_matched
from streamder.render.blocks import number, percent
from streamder.runner.running import Plan, match_audio, run_systems
from streamder.runner.sweeps import sweep
from streamder.runner.systems import Command


def configure(parser: ArgumentParser) -> None:
    system = parser.add_mutually_exclusive_group(required=True)
    system.add_argument("function", nargs="?", metavar="FILE.py:NAME|MODULE:NAME", help="takes (audio, hypothesis)")
    system.add_argument(
        "--command", dest="shell", metavar="COMMAND", help="reads 16-bit PCM, and writes RTTM lines or events"
    )

    group = parser.add_argument_group("input (files or folders)")
    group.add_argument(
        "--audio", nargs="+", action="extend", required=True, metavar="PATH", help="WAV, FLAC, OGG or MP3"
    )
    group.add_argument(
        "-r", "--reference", nargs="+", action="extend", required=True, metavar="REF", help="the true turns"
    )
    options.add_reading(group, "reference")
    options.add_matching(group)

    group, usual = parser.add_argument_group("running"), Plan()
    group.add_argument("--chunk", type=float, default=usual.chunk, metavar="SECONDS", help="default: %(default)s")
    group.add_argument(
        "--rate", type=int, default=usual.rate, metavar="HZ", help="resample to this (default: %(default)s)"
    )
    group.add_argument("--realtime", action="store_true", help="pace the chunks, and read the wall clock")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE[,VALUE...]",
        help="an option; several values give one system each",
    )
    group.add_argument("--jobs", type=int, default=usual.jobs, metavar="N", help="recordings at once; it can raise RTF")
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="fail a system that takes no audio for so long")

    group = parser.add_argument_group("output")
    group.add_argument("--system", metavar="NAME", help="default: the function's file or module, or the program")
    group.add_argument("--out", default="runs", metavar="FOLDER", help="for each run's events (default: %(default)s)")
    group.add_argument("--resume", action="store_true", help="keep the recordings that an earlier run finished")
    group.add_argument("--url", help="also send the events to this server, for its dashboard")
    group.add_argument("--format", choices=["table", "json", "csv", "markdown"], default="table")
    options.add_html(group)
    options.add_seed(group)
    options.add_settings(parser)
    questions.configure(parser)
    gates.configure(parser, times=False)


def run(arguments: Namespace) -> int:
    plan = Plan(**{name: getattr(arguments, name) for name in Plan._fields}).checked()
    if arguments.shell is None and not re.fullmatch(r".+:\w+", arguments.function):
        raise InputError(f"name the function as FILE.py:NAME or MODULE:NAME, not {shown(arguments.function)}")
    systems = sweep(arguments.system or _default_name(arguments), arguments.set, as_text=arguments.shell is not None)
    reference = options.read_side(arguments, "reference", arguments.reference)
    inputs = match_audio(
        arguments.audio, reference, arguments.uem, options.settings(arguments), arguments.skip_unmatched
    )
    asked = questions.Questions.of(arguments, [inputs.matched])
    diarizer = arguments.function if arguments.shell is None else Command(arguments.shell)

    with progress("Running") as show:
        meter = _Meter(len(systems) * sum(file.seconds for file in inputs.audio.values()), show)
        results = run_systems(diarizer, systems, inputs, plan, meter.update)
    if len(results) > 1:
        return show_ranking(arguments, asked, results)
    [(system, matched)] = results.items()
    return show_report(
        arguments, asked, system, score_matched(matched, delays=arguments.delays, explain=arguments.explain)
    )


def _default_name(arguments: Namespace) -> str:
    if arguments.shell is not None:
        words = [word.strip("\"'") for word in arguments.shell.split() if "=" not in word]
        scripts = [word for word in words[1:2] if os.path.isfile(word)]  # as in `python mine.py`
        return Path([*scripts, *words, ""][0]).stem or "command"
    where, _, function = arguments.function.rpartition(":")
    module = Path(where).stem if where.endswith(".py") else where
    return str(module if function == "diarize" else f"{module}.{function}")


class _Meter:
    """The audio done so far, and the running DER: on a bar for a person, and now and then as a line for a log."""

    def __init__(self, seconds: float, show: Callable[..., None]) -> None:
        self._seconds, self._show = seconds, show
        self._every = 0.25 if sys.stderr.isatty() else 10.0
        self._due = time.monotonic() + self._every
        self._reached: dict[tuple[str, str], float] = {}

    def update(self, system: str, recording: str, live: Evaluator) -> None:
        self._reached[system, recording] = live.hypothesis.watermark
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._every
            now, done = live.snapshot(), sum(list(self._reached.values()))
            state = f"{system} on {recording}: DER {percent(now.der)}, RTF {number(now.rtf, 3)}"
            self._show(done, self._seconds, state)
            if not sys.stderr.isatty():
                tell("running", f"{done / self._seconds:.0%}, {state}")
