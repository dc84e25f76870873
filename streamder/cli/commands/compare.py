"""`streamder compare`."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from streamder.cli import gates, options
from streamder.cli.console import progress, tell
from streamder.core.model.errors import InputError, named_in_errors, shown
from streamder.core.model.settings import Settings
from streamder.corpus.compare import compare
from streamder.corpus.matching import match
from streamder.corpus.scoring import score_matched
from streamder.formats.reading import read_turns
from streamder.formats.times import read_times
from streamder.formats.uem import read_uem
from streamder.render import tables
from streamder.render.spreadsheet import to_csv
from streamder.render.terminal import to_json
from streamder.web.html import write_html


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser, hypothesis="a file or folder for each system, as PATH or NAME=PATH")
    options.add_settings(parser)
    parser.add_argument("--format", choices=["table", "json", "csv"], default="table")
    parser.add_argument("--seed", type=options.whole, default=0, help="for resampling (default: %(default)s)")
    options.add_html(parser)
    gates.configure(parser)


def run(arguments: Namespace) -> int:
    gates.require_usable(arguments)
    references, hypotheses = options.files(arguments)
    systems, settings, scored = _named(hypotheses), Settings(**options.settings(arguments)), {}
    with progress("Scoring") as show:
        reference = read_turns(references, is_reference=True)
        uem = read_uem(arguments.uem) if arguments.uem else None
        times = read_times(arguments.times) if arguments.times else None
        if times and None in times:
            raise InputError(f"{arguments.times} needs a system column")
        for system, path in systems.items():
            with named_in_errors(f"system {shown(system)}"):
                matched = match(reference, path, settings, uem, arguments.skip_unmatched)
                scored[system] = matched, score_matched(matched, None if times is None else times.get(system, {}))
            show(len(scored), len(systems))
        reports = {system: report for system, (_, report) in scored.items()}
        standings = compare(reports, seed=arguments.seed)
    tell("notice", *[f"{system}: {notice}" for system, report in reports.items() for notice in report.notices])

    settings, rows = standings[0].overall.settings, [standing.to_dict() for standing in standings]
    if arguments.format == "json":
        print(to_json({"settings": settings, "seed": arguments.seed, "systems": rows}))
    elif arguments.format == "csv":
        for row in rows:
            row["der_low"], row["der_high"] = row.pop("interval") or (None, None)
            row["settings"] = str(settings)
        print(to_csv(rows))
    else:
        print(tables.leaderboard(standings))
    if arguments.html:
        with progress("Drawing") as show:
            write_html(arguments.html, scored, standings, show)
    return gates.status(arguments, {standing.system: standing.overall for standing in standings})


def _named(given: list[str]) -> dict[str, str]:
    """Each system's path by its name: the one given, else the file's, else the whole path if those clash."""
    unnamed = [item for item in given if "=" not in item or Path(item).exists()]
    stems = Counter(map(options.system_name, unnamed))
    systems: dict[str, str] = {}
    for item in given:
        name, _, path = item.partition("=")
        if item in unnamed:
            name, path = options.system_name(item) if stems[options.system_name(item)] == 1 else item, item
        if name in systems:
            raise InputError(f"two systems are called {shown(name)}: name them as NAME=PATH")
        systems[name] = path
    return systems
