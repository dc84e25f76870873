"""`streamder score`."""

from argparse import ArgumentParser, Namespace

from streamder.cli import gates, options
from streamder.cli.console import progress, tell
from streamder.core.model.errors import InputError
from streamder.core.model.settings import Settings
from streamder.corpus.clock import ClockCheck, clock_offset
from streamder.corpus.compare import compare
from streamder.corpus.matching import match
from streamder.corpus.report import Report
from streamder.corpus.scoring import score_matched
from streamder.formats.times import Took, read_times
from streamder.render import tables
from streamder.render.md_eval import md_eval_lines
from streamder.render.spreadsheet import to_csv
from streamder.render.terminal import to_json
from streamder.web.html import write_html


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser)
    options.add_settings(parser)
    parser.add_argument("--format", choices=["table", "json", "csv", "md-eval"], default="table")
    parser.add_argument(
        "--clock-check",
        type=options.positive,
        nargs="?",
        const=2.0,
        metavar="SECONDS",
        help="also estimate the hypothesis's clock offset, up to this much (default: 2); it is never applied",
    )
    options.add_html(parser)
    gates.configure(parser)


def run(arguments: Namespace) -> int:
    gates.require_usable(arguments)
    settings = options.settings(arguments)
    if arguments.format == "md-eval":
        settings = {"convention": "md-eval", **settings, "details": True}
    with progress("Scoring") as show:
        references, hypotheses = options.files(arguments)
        matched = match(references, hypotheses, Settings(**settings), arguments.uem, arguments.skip_unmatched)
        report = score_matched(matched, _times(arguments.times) if arguments.times else None, show)
        clock = clock_offset(matched, arguments.clock_check) if arguments.clock_check else None
    if clock:
        tell("clock", str(clock))
    tell("notice", *report.notices)
    if arguments.format == "md-eval":
        tell("settings", str(report.settings))
    print(_formatted(report, clock, arguments.format))
    if arguments.html:
        system = options.system_name(hypotheses[0])
        with progress("Drawing") as show:
            write_html(arguments.html, {system: (matched, report)}, compare({system: report}), show)
    return gates.status(arguments, {"overall": report.overall})


def _times(file: str) -> dict[str, Took]:
    by_system = read_times(file)
    if len(by_system) > 1:
        raise InputError(f"{file} has the times of {len(by_system)} systems, and `score` takes one")
    return next(iter(by_system.values()), {})


def _formatted(report: Report, clock: ClockCheck | None, kind: str) -> str:
    if kind == "json":
        return to_json(report.to_dict() | ({"clock": clock} if clock else {}))
    if kind == "md-eval":
        return md_eval_lines(report.overall)
    if kind == "csv":
        scores = [*report.recordings.items(), ("*** OVERALL ***", report.overall)]
        return to_csv(
            [{"recording": name, **score.to_dict(), "settings": str(score.settings)} for name, score in scores]
        )
    return tables.report(report)
