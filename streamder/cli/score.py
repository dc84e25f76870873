"""Score finished files."""

from argparse import ArgumentParser, Namespace

from streamder.cli import options, tables
from streamder.cli.terminal import tell
from streamder.corpus.scoring import score_corpus


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser)
    options.add_settings(parser)
    parser.add_argument("--format", choices=["table", "json"], default="table")


def run(arguments: Namespace) -> int:
    report = score_corpus(
        arguments.reference,
        arguments.hypothesis,
        uem=arguments.uem,
        skip_unmatched=arguments.skip_unmatched,
        **options.settings(arguments),
    )
    tell("notice", *report.notices)
    print(report.to_json() if arguments.format == "json" else tables.report(report))
    return 0
