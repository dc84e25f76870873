"""The `streamder` command. Each of COMMANDS is a module here; the server, charts and terminal load only when used."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from streamder import __version__
from streamder.cli import compare, delete, demo, export, replay, score, serve, watch
from streamder.cli.terminal import tell
from streamder.core.errors import StreamderError

COMMANDS = (demo, score, watch, compare, serve, replay, export, delete)
BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="streamder", description="Score speaker diarization while it runs.")
    parser.add_argument("--version", action="version", version=f"streamder {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # labels are in any script, whatever the locale
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except StreamderError as error:
        tell("error", *str(error).split("\n"))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return PIPE_CLOSED
    return status
