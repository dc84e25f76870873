"""What `score`, `compare` and `run` print, and the status with which they end."""

import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from streamder.cli import gates, options
from streamder.cli.console import progress, tell
from streamder.cli.questions import Questions
from streamder.core.model.errors import counted, listed, named_in_errors, shown
from streamder.corpus.clock import ClockCheck
from streamder.corpus.compare import Standing, compare
from streamder.corpus.matching import Matched
from streamder.corpus.report import Report, flat
from streamder.corpus.scoring import score_matched
from streamder.formats.recordings import bare
from streamder.formats.times import Took
from streamder.render import tables
from streamder.render.blocks import Block, Facts
from streamder.render.markdown import as_markdown
from streamder.render.md_eval import md_eval_lines
from streamder.render.spreadsheet import to_csv
from streamder.render.terminal import as_text, to_json

FAILED = 1


def show_report(
    arguments: Namespace, questions: Questions, system: str, report: Report, clock: ClockCheck | None = None
) -> int:
    gates.require_timing(arguments, [report])
    answers = questions.answers(report, complete=not report.failures)
    failures = [f"overall: {failure}" for failure in gates.failures(arguments, report.overall, answers.change)]
    failures += _failed_runs({system: report.failures})
    tell("notice", *report.notices)

    @cache
    def blocks() -> list[Block]:
        return tables.report(report) + questions.blocks(answers) if report.recordings else []

    if arguments.format == "json":
        print(to_json(report.to_dict() | answers.to_dict() | ({"clock": clock} if clock else {})))
    elif arguments.format == "md-eval":
        tell("settings", str(report.settings))
        print(md_eval_lines(report.overall))
    elif arguments.format == "csv":
        pools = [
            *[(f"*** GROUP {name} ***", group) for name, group in answers.groups.items()],
            ("*** OVERALL ***", report.overall),
        ]
        print(
            to_csv(
                report.to_records()
                + [flat({"recording": name} | each.to_dict(), each.settings) for name, each in pools]
            )
        )
    else:
        _print(arguments, blocks(), report.notices, failures)
    if arguments.format in ("md-eval", "csv") and answers.change:
        print(as_text(questions.blocks(answers._replace(groups={}))), file=sys.stderr)
    if arguments.html and report.recordings:
        _write_html(arguments, {system: report}, compare({system: report}), report.notices, failures, blocks())
    return _status(failures)


def show_ranking(
    arguments: Namespace,
    questions: Questions,
    systems: Mapping[str, Matched],
    times: Mapping[str | None, Mapping[str, Took]] | None = None,
) -> int:
    """Runs can fail or be missing, so systems are ranked on the recordings that all of them have finished."""
    failed = {system: matched.failures for system, matched in systems.items() if matched.failures}
    ranked = {system: matched for system, matched in systems.items() if matched.recordings}
    names = [set(matched.recordings) for matched in ranked.values()] or [set()]
    common, notices = set.intersection(*names), [f"{system}: not ranked" for system in systems if system not in ranked]
    if left_out := set.union(*names) - common:
        notices.append(
            f"{counted(len(left_out), 'recording')} left out, as not every system finished: {listed(left_out)}"
        )
    if not common:
        return _status(
            ["no recording was finished by every system, so there is nothing to rank", *_failed_runs(failed)]
        )

    reports, answers = {}, {}
    with progress("Scoring") as show:
        for system, matched in ranked.items():
            with named_in_errors(f"system {shown(system)}"):
                own_times = None if times is None else times.get(system, {})
                reports[system] = score_matched(
                    matched.only(common), own_times, None, arguments.delays, arguments.explain
                )
                answers[system] = questions.answers(reports[system], complete=not failed)
            show(len(reports), len(ranked))
        standings = compare(reports, seed=arguments.seed)
    gates.require_timing(arguments, reports.values())
    notices += [f"{system}: {notice}" for system, report in reports.items() for notice in report.notices]
    failures = [
        f"{each.system}: {failure}"
        for each in standings
        for failure in gates.failures(arguments, each.overall, answers[each.system].change)
    ] + _failed_runs(failed)
    tell("notice", *notices)

    blocks = tables.leaderboard(standings)
    blocks += [block for each in standings for block in questions.blocks(answers[each.system], each.system)]
    if arguments.format == "json":
        about = {"settings": standings[0].overall.settings.to_dict(), "seed": arguments.seed, "notices": notices}
        rows = [each.to_dict() | answers[each.system].to_dict() for each in standings]
        print(to_json(about | {"failures": failed, "systems": rows}))
    elif arguments.format == "csv":
        print(to_csv(standings.to_records()))
    else:
        _print(arguments, blocks, notices, failures)
    if arguments.html:
        _write_html(arguments, reports, standings, notices, failures, blocks)
    return _status(failures)


def _write_html(
    arguments: Namespace,
    reports: Mapping[str, Report],
    standings: list[Standing],
    notices: Sequence[str],
    failures: list[str],
    blocks: list[Block],
) -> None:
    from streamder.web.html import Contents, write_html  # most runs of a command write no report

    files, recordings = options.audio(arguments), next(iter(reports.values())).recordings
    audio = {name: files[bare(name)] for name in recordings if bare(name) in files}
    if files and (silent := recordings.keys() - audio.keys()):
        notices = [*notices, f"there is no audio for {listed(silent)}"]
        tell("notice", notices[-1])
    given = {"Reference": arguments.reference or [getattr(arguments, "reference_list", "")], "UEM": arguments.uem}
    named = Facts([(what, listed([Path(path).name for path in paths])) for what, paths in given.items() if paths])
    with progress("Drawing") as show:
        contents = Contents(reports, standings, tables.remarks(notices, failures), [named, *blocks], audio)
        write_html(arguments.html, contents, show)


def _print(arguments: Namespace, blocks: list[Block], notices: Sequence[str], failures: list[str]) -> None:
    """Markdown is read away from standard error, so it carries what that says."""
    if arguments.format == "markdown":
        print(as_markdown(tables.remarks(notices, failures) + blocks))
    elif blocks:
        print(as_text(blocks))


def _failed_runs(systems: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [f"{system} on {name}: {why}".rstrip() for system, failed in systems.items() for name, why in failed.items()]


def _status(failures: list[str]) -> int:
    tell("failed", *[line for failure in failures for line in failure.split("\n")])
    return FAILED if failures else 0
