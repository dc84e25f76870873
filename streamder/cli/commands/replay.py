"""`streamder replay`."""

from argparse import ArgumentParser, Namespace
from collections import deque
from pathlib import Path

from streamder.cli import options
from streamder.cli.console import progress, tell
from streamder.client.playback import play, recorded, steps
from streamder.client.producer import Producer, new_run_id
from streamder.core.model.errors import InputError, counted
from streamder.core.model.events import REFERENCE_SOURCE, check_system
from streamder.core.model.settings import SPANS, Settings
from streamder.corpus.matching import match
from streamder.formats.source import opened
from streamder.live.protocol import Open, Request, decode_lines


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser)
    options.add_settings(parser)
    parser.add_argument("--events", metavar="JSONL", help="play exported events instead of -r and -s")
    options.add_url(parser)
    options.add_speed(parser, default=1.0)
    parser.add_argument("--system", metavar="NAME", help="default: the hypothesis file's name")
    parser.add_argument(
        "--rtf", type=options.not_negative, help="report this share of each step as compute time (default: none)"
    )


def run(arguments: Namespace) -> int:
    check_system(arguments.system)
    (_play_events if arguments.events else _play_turns)(arguments)
    return 0


def _play_events(arguments: Namespace) -> None:
    others = (arguments.reference, arguments.hypothesis, arguments.uem, arguments.rtf, options.settings(arguments))
    if any(others):
        raise InputError("--events holds its own turns, settings and compute times: give no others")
    with opened(Path(arguments.events)) as text, Producer(arguments.url) as producer, progress("Playing"):
        deque(play(producer, [recorded(decode_lines(text), arguments.system)], arguments.speed), maxlen=0)
    tell("played", arguments.events)


def _play_turns(arguments: Namespace) -> None:
    references, hypotheses = options.files(arguments)
    system = arguments.system or options.system_name(*hypotheses)
    check_system(system)
    corpora = (
        options.read_side(arguments, "reference", references),
        options.read_side(arguments, "hypothesis", hypotheses),
    )
    given = options.settings(arguments)
    recordings, _, notices, *_ = match(*corpora, Settings(**given), arguments.uem, arguments.skip_unmatched)
    tell("notice", *notices)

    with Producer(arguments.url) as producer, progress("Playing") as show:
        sides, longest, run = [], 0.0, new_run_id()
        openings: list[Request] = []
        for recording, (reference, hypothesis, own) in recordings.items():
            duration = max([end for side in (reference, hypothesis) for _, _, end in side], default=0.0)
            longest = max(longest, duration)
            settings = given | {name: getattr(own, name) for name in SPANS}
            openings.append(Open(recording, **settings, run=run, system=system))
            sides.append(steps(recording, REFERENCE_SOURCE, reference, duration, run=run))
            sides.append(steps(recording, system, hypothesis, duration, arguments.rtf, run=run))
        for now in play(producer, [[(0.0, openings)], *sides], arguments.speed):
            show(now, longest)
    tell("played", f"{counted(len(recordings), 'recording')} as {system!r}, run {run}")
