"""Score finished files."""

from argparse import ArgumentParser, Namespace

import msgspec

from streamder.cli import exports, gates, options, tables
from streamder.cli.reports import write_html
from streamder.cli.terminal import progress, tell
from streamder.core.errors import InputError
from streamder.corpus.clock import ClockCheck, check_clock
from streamder.corpus.leaderboard import compare
from streamder.corpus.report import Report
from streamder.corpus.scoring import score_corpus
from streamder.formats.reading import read_turns
from streamder.formats.times import Took, read_times
from streamder.formats.uem import read_uem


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
        sides = read_turns(references, is_reference=True), read_turns(hypotheses)
        settings |= {
            "uem": read_uem(arguments.uem) if arguments.uem else None,
            "skip_unmatched": arguments.skip_unmatched,
        }
        times = _times(arguments.times) if arguments.times else None
        report = score_corpus(*sides, times=times, progress=show, **settings)
        clock = check_clock(*sides, within=arguments.clock_check, **settings) if arguments.clock_check else None
    if clock:
        tell("clock", str(clock))
    tell("notice", *report.notices)
    if arguments.format == "md-eval":
        tell("settings", str(report.settings))
    print(_formatted(report, clock, arguments.format))
    if arguments.html:
        system = options.system_name(hypotheses[0])
        reports = {system: report}
        write_html(arguments, sides[0], {system: sides[1]}, settings["uem"], reports, compare(reports))
    return gates.status(arguments, {"overall": report.overall})


def _times(file: str) -> dict[str, Took]:
    by_system = read_times(file)
    if len(by_system) > 1:
        raise InputError(f"{file} has the times of {len(by_system)} systems, and `score` takes one")
    return next(iter(by_system.values()), {})


def _formatted(report: Report, clock: ClockCheck | None, kind: str) -> str:
    if kind == "json":
        return msgspec.json.encode(report.to_dict() | ({"clock": clock} if clock else {})).decode()
    if kind == "md-eval":
        return exports.md_eval(report.overall)
    if kind == "csv":
        scores = [*report.recordings.items(), ("*** OVERALL ***", report.overall)]
        return exports.to_csv(
            [{"recording": name, **score.to_dict(), "settings": str(score.settings)} for name, score in scores]
        )
    return tables.report(report)
