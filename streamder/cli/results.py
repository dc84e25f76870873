"""What `score`, `compare` and `run` print, and the status with which they end."""

from argparse import Namespace
from collections.abc import Mapping

from streamder.cli import gates
from streamder.cli.console import progress, tell
from streamder.core.model.errors import counted, listed, named_in_errors, shown
from streamder.corpus.clock import ClockCheck
from streamder.corpus.compare import Standing, compare
from streamder.corpus.matching import Matched
from streamder.corpus.report import Report
from streamder.corpus.scoring import score_matched
from streamder.formats.times import Took
from streamder.render import tables
from streamder.render.md_eval import md_eval_lines
from streamder.render.spreadsheet import to_csv
from streamder.render.terminal import to_json
from streamder.web.html import write_html

FAILED = 1


def show_report(
    arguments: Namespace, system: str, matched: Matched, report: Report, clock: ClockCheck | None = None
) -> int:
    gates.require_rtf(arguments, [report])
    tell("notice", *report.notices)
    if arguments.format == "json":
        print(to_json(report.to_dict() | ({"clock": clock} if clock else {})))
    elif arguments.format == "md-eval":
        tell("settings", str(report.settings))
        print(md_eval_lines(report.overall))
    elif arguments.format == "csv":
        scores = [*report.recordings.items(), ("*** OVERALL ***", report.overall)]
        print(to_csv([{"recording": name, **each.to_dict(), "settings": str(each.settings)} for name, each in scores]))
    elif report.recordings:
        print(tables.report(report))
    if arguments.html and report.recordings:
        _write_html(arguments.html, {system: (matched, report)}, compare({system: report}))
    return max(gates.status(arguments, {"overall": report.overall}), _tell_failures({system: matched}))


def show_ranking(
    arguments: Namespace, systems: Mapping[str, Matched], times: Mapping[str | None, Mapping[str, Took]] | None = None
) -> int:
    """Runs can fail or be missing, so systems are ranked on the recordings that all of them have finished."""
    ranked = {system: matched for system, matched in systems.items() if matched.recordings}
    names = [set(matched.recordings) for matched in ranked.values()] or [set()]
    common, notices = set.intersection(*names), [f"{system}: not ranked" for system in systems if system not in ranked]
    if left_out := set.union(*names) - common:
        notices.append(
            f"{counted(len(left_out), 'recording')} left out, as not every system finished: {listed(left_out)}"
        )
    if not common:
        tell("failed", "no recording was finished by every system, so there is nothing to rank")
        return max(FAILED, _tell_failures(systems))

    scored = {}
    with progress("Scoring") as show:
        for system, matched in ranked.items():
            with named_in_errors(f"system {shown(system)}"):
                own_times = None if times is None else times.get(system, {})
                scored[system] = matched, score_matched(matched.only(common), own_times, delays=arguments.delays)
            show(len(scored), len(ranked))
        reports = {system: report for system, (_, report) in scored.items()}
        standings = compare(reports, seed=arguments.seed)
    gates.require_rtf(arguments, reports.values())
    notices += [f"{system}: {notice}" for system, report in reports.items() for notice in report.notices]
    tell("notice", *notices)

    settings, rows = standings[0].overall.settings, [standing.to_dict() for standing in standings]
    if arguments.format == "json":
        failures = {system: matched.failures for system, matched in systems.items() if matched.failures}
        about = {"settings": settings.to_dict(), "seed": arguments.seed, "notices": notices, "failures": failures}
        print(to_json(about | {"systems": rows}))
    elif arguments.format == "csv":
        for row in rows:
            row["der_low"], row["der_high"] = row.pop("interval") or (None, None)
            row["settings"] = str(settings)
        print(to_csv(rows))
    else:
        print(tables.leaderboard(standings))
    if arguments.html:
        _write_html(arguments.html, scored, standings)
    return max(gates.status(arguments, {each.system: each.overall for each in standings}), _tell_failures(systems))


def _write_html(path: str, systems: Mapping[str, tuple[Matched, Report]], standings: list[Standing]) -> None:
    with progress("Drawing") as show:
        write_html(path, systems, standings, show)


def _tell_failures(systems: Mapping[str, Matched]) -> int:
    failures = [(system, *each) for system, matched in systems.items() for each in matched.failures.items()]
    for system, recording, reason in failures:
        tell("failed", *f"{system} on {recording}: {reason}".rstrip().split("\n"))
    return FAILED if failures else 0
