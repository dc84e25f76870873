"""`streamder runs`."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from streamder.cli import options
from streamder.core.model.errors import InputError, listed
from streamder.render import live
from streamder.render.terminal import as_text, to_json
from streamder.server import export
from streamder.server.journal import Journal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="*", metavar="RECORDING", help="default: all")
    parser.add_argument("--system", metavar="NAME", help="only this system's")
    parser.add_argument("--format", choices=["table", "jsonl"], default="table")
    options.add_db(parser)


def run(arguments: Namespace) -> int:
    with closing(Journal(arguments.db, serving=False)) as journal, journal.unchanging():
        known = journal.recordings()
        if unknown := set(arguments.recordings) - known.keys():
            raise InputError(f"there is no recording {listed(unknown)}, only {listed(known) or 'none'}")
        runs = [each for name in arguments.recordings or sorted(known) for each in export.run_snapshots(journal, name)]
    runs = [each for each in runs if arguments.system in (None, each["system"])]
    if arguments.format == "jsonl":
        sys.stdout.writelines(f"{to_json(each)}\n" for each in runs)
    else:
        print(as_text([live.runs(runs)], width=sys.maxsize))
    return 0
