"""`streamder export`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from streamder.cli import options
from streamder.cli.console import tell
from streamder.core.model.errors import InputError, counted, listed, shown
from streamder.core.model.events import REFERENCE_SOURCE
from streamder.formats.events import final_turns
from streamder.formats.files import file_name
from streamder.formats.readers import rttm
from streamder.formats.source import file_faults
from streamder.live.protocol import is_hypothesis
from streamder.live.recording import Recording
from streamder.live.runs import Run
from streamder.render.terminal import to_json
from streamder.server import export
from streamder.server.journal import Journal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="*", metavar="RECORDING", help="with --out, the default is all of them")
    parser.add_argument("--system", metavar="NAME", help='or "reference"; events default to every system')
    parser.add_argument(
        "--run", dest="run_id", metavar="ID", help="default: the current one; `streamder runs` lists them"
    )
    parser.add_argument("--format", choices=["rttm", "jsonl"], default="rttm")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write a file for each recording")
    parser.add_argument("--overwrite", action="store_true", help="replace files that are there already")
    options.add_db(parser)


def run(arguments: Namespace) -> int:
    if arguments.format == "rttm" and not (arguments.system or arguments.run_id):
        raise InputError("RTTM holds one side: give --system NAME, --run ID, or --system reference")
    if not (arguments.recordings or arguments.out):
        raise InputError("name a recording, or give --out FOLDER to write them all")
    with closing(Journal(arguments.db, serving=False)) as journal, journal.unchanging():
        if arguments.out:
            _to_folder(journal, arguments)
        else:
            for name in arguments.recordings:
                recording, _ = journal.restore(name)
                runs = export.chosen_runs(recording, arguments.system, arguments.run_id)
                tell("notice", *_unfinished(name, runs))
                sys.stdout.writelines(_lines(journal, recording, runs, arguments))
    return 0


def _to_folder(journal: Journal, arguments: Namespace) -> None:
    names = arguments.recordings or [name for name in journal.recordings() if _is_wanted(journal, name, arguments)]
    if not names:
        raise InputError(f"{arguments.db} has nothing of {shown(arguments.run_id or arguments.system or 'any system')}")
    paths = {name: arguments.out / f"{file_name(name)}.{arguments.format}" for name in names}
    if not arguments.overwrite and (taken := [path.name for path in paths.values() if path.exists()]):
        raise InputError(f"{arguments.out} already has {listed(taken)}: choose another folder, or give --overwrite")
    written = 0
    for name, path in paths.items():
        recording, _ = journal.restore(name)
        runs = export.chosen_runs(recording, arguments.system, arguments.run_id)
        if arguments.format == "rttm" and arguments.system != REFERENCE_SOURCE and (notices := _unfinished(name, runs)):
            tell("notice", *[f"{notice}, and is left out: RTTM cannot say so" for notice in notices])
            continue
        with file_faults(str(path)):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w", encoding="utf-8") as file:
                file.writelines(_lines(journal, recording, runs, arguments))
        written += 1
    tell("exported", f"{counted(written, 'recording')} to {arguments.out}")


def _is_wanted(journal: Journal, name: str, arguments: Namespace) -> bool:
    if arguments.run_id:
        return any(run["run"] == arguments.run_id for run in export.run_snapshots(journal, name))
    return arguments.system in (None, REFERENCE_SOURCE) or any(
        run["system"] == arguments.system and not run["replaced"] for run in export.run_snapshots(journal, name)
    )


def _unfinished(name: str, runs: list[Run]) -> list[str]:
    return [
        f"{name}: the run of {shown(run.system)} has {'failed' if run.score()['failed'] else 'not finished'}"
        for run in runs
        if not run.closed
    ]


def _lines(journal: Journal, recording: Recording, runs: list[Run], arguments: Namespace) -> Iterator[str]:
    is_reference = arguments.system == REFERENCE_SOURCE
    if arguments.format == "jsonl":
        events = export.events(journal, recording, runs)
        return (f"{to_json(event)}\n" for event in events if not is_reference or not is_hypothesis(event))
    if is_reference:
        turns = final_turns(export.reference_events(recording, runs[0] if runs else None), is_reference=True)
    else:
        turns = final_turns(export.hypothesis_events(journal, recording.name, [runs[0].id]), is_reference=False)
    return rttm.lines(recording.name, turns)
