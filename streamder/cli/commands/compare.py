"""`streamder compare`."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from streamder.cli import gates, options, questions
from streamder.cli.console import progress
from streamder.cli.results import show_ranking
from streamder.core.model.errors import InputError, named_in_errors, shown
from streamder.core.model.settings import Settings
from streamder.corpus.matching import match
from streamder.formats.times import read_times
from streamder.formats.uem import read_uem


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser, hypothesis="a file or folder for each system, as PATH or NAME=PATH")
    options.add_settings(parser)
    parser.add_argument("--format", choices=["table", "json", "csv", "markdown"], default="table")
    options.add_seed(parser)
    options.add_html(parser)
    options.add_audio(parser)
    questions.configure(parser)
    gates.configure(parser)


def run(arguments: Namespace) -> int:
    references, hypotheses = options.files(arguments)
    paths, settings, systems = _named(hypotheses), Settings(**options.settings(arguments)), {}
    with progress("Reading") as show:
        reference = options.read_side(arguments, "reference", references)
        uem = read_uem(arguments.uem) if arguments.uem else None
        times = read_times(arguments.times) if arguments.times else None
        if times and None in times:
            raise InputError(f"{arguments.times} needs a system column")
        for system, path in paths.items():
            with named_in_errors(f"system {shown(system)}"):
                hypothesis = options.read_side(arguments, "hypothesis", path)
                systems[system] = match(reference, hypothesis, settings, uem, arguments.skip_unmatched)
            show(len(systems), len(paths))
    return show_ranking(arguments, questions.Questions.of(arguments, systems.values()), systems, times)


def _named(given: list[str]) -> dict[str, str]:
    """Each system's path by its name: the one given, else the file's, else the whole path if those clash."""
    if len(given) == 1 and Path(given[0]).is_dir():  # perhaps the output of `run`, with a folder for each system
        given = sorted({str(file.parent) for file in Path(given[0]).glob("[!.]*/*.jsonl")}) or given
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
