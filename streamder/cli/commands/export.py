"""`streamder export`."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from streamder.cli import options
from streamder.core.model.errors import InputError
from streamder.formats import rttm
from streamder.live.protocol import encode
from streamder.server import export
from streamder.server.journal import Journal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recording")
    parser.add_argument("--system", metavar="NAME", help='or "reference"; events default to every system')
    parser.add_argument("--format", choices=["rttm", "jsonl"], default="rttm")
    options.add_db(parser)


def run(arguments: Namespace) -> int:
    if arguments.format == "rttm" and not arguments.system:
        raise InputError("RTTM holds one side: give --system NAME, or --system reference")
    with closing(Journal(arguments.db, serving=False)) as journal:
        stream = journal, arguments.recording, arguments.system
        if arguments.format == "rttm":
            sys.stdout.writelines(rttm.lines(arguments.recording, export.turns(*stream)))
        else:
            sys.stdout.writelines(f"{encode(event).decode()}\n" for event in export.events(*stream))
    return 0
