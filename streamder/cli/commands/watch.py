"""`streamder watch`."""

import signal
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from streamder.cli import options
from streamder.cli.console import tell
from streamder.core.model.events import REFERENCE_SOURCE
from streamder.core.model.settings import StreamSettings
from streamder.core.model.snapshot import Snapshot
from streamder.formats.growing import GrowingFile
from streamder.formats.uem import read_uem
from streamder.live.protocol import Deleted, StreamKey, to_feed_snapshot
from streamder.render.live import streams
from streamder.render.terminal import as_text, to_json
from streamder.watcher import Watcher


def configure(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("input (a file, or - for standard input)")
    source = group.add_mutually_exclusive_group()
    source.add_argument("-r", "--reference", metavar="REF", help="not needed if HYP has the reference's events too")
    source.add_argument("--no-reference", action="store_true", help="report timing and revisions only")
    group.add_argument("-s", "--hypothesis", default="-", metavar="HYP", help="default: standard input")
    options.add_matching(group)
    options.add_settings(parser, live=True)
    options.add_interval(parser)
    options.add_delays(parser)
    parser.add_argument(
        "--idle", type=options.not_negative, metavar="SECONDS", help="finish after so long with no input"
    )
    parser.add_argument(
        "--format",
        choices=["table", "jsonl"],
        default="table" if sys.stdout.isatty() else "jsonl",
        help="default: table on a terminal, else jsonl",
    )


POLL = 0.05


def run(arguments: Namespace) -> int:
    options.require_one_stdin(arguments.reference, arguments.hypothesis, *(arguments.uem or ()))
    reference = GrowingFile(Path(arguments.reference)) if arguments.reference else None
    hypothesis = GrowingFile(Path(arguments.hypothesis))
    if reference:
        reference.require_exists()
    if arguments.hypothesis != "-" and not Path(arguments.hypothesis).exists():
        tell("notice", f"waiting for {hypothesis.name} to appear")
    settings = StreamSettings(**options.settings(arguments), reference=not arguments.no_reference)
    uem = read_uem(arguments.uem) if arguments.uem else None
    system = options.system_name(arguments.hypothesis)
    watcher = Watcher(
        reference, hypothesis, "system" if system == REFERENCE_SOURCE else system, settings, uem, arguments.delays
    )

    with _interruption() as interrupted, (_table if arguments.format == "table" else _lines)(watcher) as show:
        heard, shown, fresh = time.monotonic(), 0.0, False
        try:
            while not interrupted.is_set():
                complete, busy, now = hypothesis.complete, watcher.poll(), time.monotonic()
                if busy:
                    heard, fresh = now, True
                elif complete or (arguments.idle is not None and now - heard >= arguments.idle):
                    tell("notice", *watcher.finish(arguments.skip_unmatched))
                    break
                if fresh and now - shown >= arguments.interval:
                    show()
                    # A table of thousands of streams is slow to draw, and must not starve the reading.
                    shown, fresh = now + 5 * (time.monotonic() - now), False
                if not busy:
                    time.sleep(POLL)
        finally:
            show()
    return 0


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Ctrl-C as a flag, so that it cannot land in the middle of a count."""
    interrupted = threading.Event()
    before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _lines(watcher: Watcher) -> Iterator[Callable[[], None]]:
    printed: dict[StreamKey, str] = {}
    gone: set[StreamKey] = set()  # while a file is read again, they may yet come back

    def show() -> None:
        for key, stream in watcher.changes().items():
            (gone.discard if stream else gone.add)(key)
            if stream and (line := to_json(stream)) != printed.get(key):
                printed[key] = line
                print(line, flush=True)

    yield show
    for key in sorted(gone & printed.keys()):
        print(to_json(Deleted(*key)))


@contextmanager
def _table(watcher: Watcher) -> Iterator[Callable[[], None]]:
    from rich.live import Live
    from rich.text import Text

    snapshots: dict[StreamKey, Snapshot] = {}
    delayed: dict[StreamKey, list[dict[str, float]]] = {}
    live = Live(Text("Waiting for the first turn"), auto_refresh=False)

    def show() -> None:
        for key, stream in watcher.changes().items():
            if stream:
                snapshots[key] = to_feed_snapshot(stream)
                delayed[key] = stream.get("at_delay", [])
            else:
                snapshots.pop(key, None)
        if snapshots:
            live.update(Text(as_text(streams(dict(sorted(snapshots.items())), delayed))), refresh=True)

    try:
        with live:
            yield show
    finally:
        if not live.console.is_terminal:
            print(flush=True)  # rich ends its last line only on a terminal
