"""Score finished files."""

from argparse import ArgumentParser, Namespace

from streamder.cli import exports, gates, options, tables
from streamder.cli.terminal import progress, tell
from streamder.core.errors import InputError
from streamder.corpus.report import Report
from streamder.corpus.scoring import score_corpus
from streamder.formats.times import Took, read_times


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser)
    options.add_settings(parser)
    parser.add_argument("--format", choices=["table", "json", "csv", "md-eval"], default="table")
    gates.configure(parser)


def run(arguments: Namespace) -> int:
    gates.require_usable(arguments)
    settings = options.settings(arguments)
    if arguments.format == "md-eval":
        settings = {"convention": "md-eval", **settings, "details": True}
    with progress("Scoring") as show:
        report = score_corpus(
            *options.files(arguments),
            uem=arguments.uem,
            skip_unmatched=arguments.skip_unmatched,
            times=_times(arguments.times) if arguments.times else None,
            progress=show,
            **settings,
        )
    tell("notice", *report.notices)
    if arguments.format == "md-eval":
        tell("settings", str(report.settings))
    print(_formatted(report, arguments.format))
    return gates.status(arguments, {"overall": report.overall})


def _times(file: str) -> dict[str, Took]:
    by_system = read_times(file)
    if len(by_system) > 1:
        raise InputError(f"{file} has the times of {len(by_system)} systems, and `score` takes one")
    return next(iter(by_system.values()), {})


def _formatted(report: Report, kind: str) -> str:
    if kind == "json":
        return report.to_json()
    if kind == "md-eval":
        return exports.md_eval(report.overall)
    if kind == "csv":
        scores = [*report.recordings.items(), ("*** OVERALL ***", report.overall)]
        return exports.to_csv(
            [{"recording": name, **score.to_dict(), "settings": str(score.settings)} for name, score in scores]
        )
    return tables.report(report)
