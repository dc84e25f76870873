"""Score growing RTTM or JSON Lines files, or standard input, as they are written."""

import sys
from argparse import ArgumentParser, Namespace

from streamder.cli import options


def configure(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("input (a file, or - for standard input)")
    source = group.add_mutually_exclusive_group()
    source.add_argument("-r", "--reference", metavar="REF", help="not needed if HYP has the reference's events too")
    source.add_argument("--no-reference", action="store_true", help="report timing and revisions only")
    group.add_argument("-s", "--hypothesis", default="-", metavar="HYP", help="default: standard input")
    options.add_matching(group)
    options.add_settings(parser, live=True)
    options.add_interval(parser)
    parser.add_argument(
        "--idle", type=options.not_negative, metavar="SECONDS", help="finish after so long with no input"
    )
    parser.add_argument(
        "--format",
        choices=["table", "jsonl"],
        default="table" if sys.stdout.isatty() else "jsonl",
        help="default: table on a terminal, else jsonl",
    )


def run(arguments: Namespace) -> int:
    from streamder.cli.following import follow

    follow(arguments)
    return 0
