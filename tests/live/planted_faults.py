"""The `streamder` command with one fault put in, to show that the model finds it: planted_faults.py FAULT ARGUMENTS"""

import sys

import msgspec

from streamder.cli import main
from streamder.core.model.errors import ConflictError
from streamder.core.model.events import Add, Close, Stop
from streamder.live.protocol import decode_message
from streamder.live.recording import Recording
from streamder.live.references import References
from streamder.server.journal import Journal


def merged_reruns():
    sound = Recording._begin

    def begin(self, event, writer, sender, now, before):
        if before and not before.closed:
            event.apply(before.evaluator.hypothesis)
            return [before]
        return sound(self, event, writer, sender, now, before)

    Recording._begin = begin


def skip_events_seen_before(when):
    sound, seen = References.apply, set()

    def apply(self, event, writer, *rest):
        content = msgspec.structs.replace(event, run=None)
        if when(event, writer) and (content in seen if writer.correcting else event in seen):
            return []
        seen.update([content, event])
        return sound(self, event, writer, *rest)

    References.apply = apply


def skipped_corrections():
    skip_events_seen_before(lambda event, writer: writer.correcting and isinstance(event, Add))


def skipped_repeats():
    skip_events_seen_before(lambda event, writer: isinstance(event, Stop))


def unloadable():
    """A second `close` is accepted, but only because of something that the journal does not hold."""
    sound = Journal.entries

    def entries(self, name, after=0):
        closed = set()
        for entry in sound(self, name, after):
            if isinstance(message := decode_message(entry.message), Close):
                if message in closed:
                    raise ConflictError("the reference is closed")
                closed.add(message)
            yield entry

    Journal.entries = entries


globals()[sys.argv[1]]()
sys.exit(main(sys.argv[2:]))
