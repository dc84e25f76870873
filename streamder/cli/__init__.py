"""The `streamder` command. Only the module of the command that is given is loaded."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from streamder import __version__
from streamder.cli.console import tell
from streamder.core.model.errors import StreamderError

COMMANDS = {
    "demo": "Open the dashboard on two simulated systems and a simulated meeting.",
    "run": "Run a diarizer on audio, and measure its DER, RTF and latency.",
    "score": "Score finished files.",
    "watch": "Score growing RTTM or JSON Lines files, or standard input, as they are written.",
    "compare": "Rank several systems on one reference.",
    "serve": "Take events over a websocket, store them, and publish running scores.",
    "replay": "Play files into a server, as a live system would.",
    "runs": "List the runs in a server's journal.",
    "export": "Write stored runs out as RTTM, or as events that `replay --events` plays back.",
    "delete": "Delete recordings, systems or runs from a running server.",
}
EXAMPLES = {
    "demo": "--minutes 5",
    "run": "mine.py:diarize --audio clips/ -r reference.rttm --set threshold=0.4,0.5",
    "score": "-r reference.rttm -s system.rttm -c 0.25 --explain",
    "watch": "-r reference.rttm -s growing.rttm",
    "compare": "-r reference.rttm -s one.rttm other.rttm --html report.html",
    "serve": "--db scores.db -c 0.25 --keep 30d",
    "replay": "-r reference.rttm -s system.rttm --speed 20",
    "runs": "meeting1 --db scores.db",
    "export": "meeting1 --system diart --db scores.db",
    "delete": "meeting1 --system diart",
}
BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="streamder", description="Score speaker diarization while it runs.")
    parser.add_argument("--version", action="version", version=f"streamder {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    argv = sys.argv[1:] if argv is None else argv
    for name, summary in COMMANDS.items():
        example = f"example: streamder {name} {EXAMPLES[name]}"
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=example,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name in argv[:1]:
            module = import_module(f"streamder.cli.commands.{name}")
            module.configure(command)
            command.set_defaults(command=module.run)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # labels are in any script, whatever the locale
    try:
        status: int = arguments.command(arguments)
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
