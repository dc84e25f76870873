"""Rank several systems on one reference."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

import msgspec

from streamder.cli import exports, gates, options, tables
from streamder.cli.reports import write_html
from streamder.cli.terminal import progress, tell
from streamder.core.errors import InputError, named_in_errors, shown
from streamder.corpus.leaderboard import compare
from streamder.corpus.scoring import score_corpus
from streamder.formats.reading import read_turns
from streamder.formats.times import read_times
from streamder.formats.uem import read_uem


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
    systems, answers, reports = _named(hypotheses), {}, {}
    with progress("Scoring") as show:
        reference = read_turns(references, is_reference=True)
        uem = read_uem(arguments.uem) if arguments.uem else None
        times = read_times(arguments.times) if arguments.times else None
        if times and None in times:
            raise InputError(f"{arguments.times} needs a system column")
        for system, path in systems.items():
            with named_in_errors(f"system {shown(system)}"):
                answers[system] = read_turns(path)
                reports[system] = score_corpus(
                    reference,
                    answers[system],
                    uem=uem,
                    skip_unmatched=arguments.skip_unmatched,
                    times=None if times is None else times.get(system, {}),
                    **options.settings(arguments),
                )
            show(len(reports), len(systems))
        standings = compare(reports, seed=arguments.seed)
    tell("notice", *[f"{system}: {notice}" for system, report in reports.items() for notice in report.notices])

    settings, rows = standings[0].overall.settings, [standing.to_dict() for standing in standings]
    if arguments.format == "json":
        print(msgspec.json.encode({"settings": settings, "seed": arguments.seed, "systems": rows}).decode())
    elif arguments.format == "csv":
        for row in rows:
            row["der_low"], row["der_high"] = row.pop("interval") or (None, None)
            row["settings"] = str(settings)
        print(exports.to_csv(rows))
    else:
        print(tables.leaderboard(standings))
    if arguments.html:
        write_html(arguments, reference, answers, uem, reports, standings)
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
