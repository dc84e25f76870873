"""`streamder score`."""

from argparse import ArgumentParser, Namespace

from streamder.cli import gates, options, questions
from streamder.cli.console import progress, tell
from streamder.cli.results import show_report
from streamder.core.model.errors import InputError
from streamder.core.model.settings import Settings
from streamder.corpus.clock import clock_offset
from streamder.corpus.matching import match
from streamder.corpus.scoring import score_matched
from streamder.formats.times import Took, read_times


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser)
    options.add_settings(parser)
    parser.add_argument("--format", choices=["table", "json", "csv", "markdown", "md-eval"], default="table")
    parser.add_argument(
        "--clock-check",
        type=options.positive,
        nargs="?",
        const=2.0,
        metavar="SECONDS",
        help="also estimate the hypothesis's clock offset, up to this much (default: 2); it is never applied",
    )
    options.add_html(parser)
    options.add_audio(parser)
    options.add_seed(parser)
    questions.configure(parser)
    gates.configure(parser)


def run(arguments: Namespace) -> int:
    settings = options.settings(arguments)
    if arguments.format == "md-eval":
        settings = {"convention": "md-eval", **settings, "details": True}
    with progress("Scoring") as show:
        references, hypotheses = options.files(arguments)
        sides = (
            options.read_side(arguments, "reference", references),
            options.read_side(arguments, "hypothesis", hypotheses),
        )
        matched = match(*sides, Settings(**settings), arguments.uem, arguments.skip_unmatched)
        asked, times = (
            questions.Questions.of(arguments, [matched]),
            _times(arguments.times) if arguments.times else None,
        )
        report = score_matched(matched, times, show, arguments.delays, arguments.explain)
        clock = clock_offset(matched, arguments.clock_check) if arguments.clock_check else None
    if clock:
        tell("clock", str(clock))
    return show_report(arguments, asked, options.system_name(*hypotheses), report, clock)


def _times(file: str) -> dict[str, Took]:
    by_system = read_times(file)
    if len(by_system) > 1:
        raise InputError(f"{file} has the times of {len(by_system)} systems, and `score` takes one")
    return next(iter(by_system.values()), {})
