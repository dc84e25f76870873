"""A recording as versioned bytes, for the journal's checkpoints and for Spark's state."""

from collections.abc import Iterable, Iterator
from operator import methodcaller

import msgspec

from streamder.core.model.errors import InputError
from streamder.core.model.events import REFERENCE_SOURCE, Add, Advance, Close, Event, Start
from streamder.core.model.packed import REFERENCE, TIME_BITS
from streamder.core.model.settings import StreamSettings
from streamder.core.model.ticks import FOREVER, SECOND
from streamder.core.stream import checkpoint
from streamder.core.stream.evaluator import Evaluator
from streamder.live.event_log import EventLog
from streamder.live.recording import Recording
from streamder.live.runs import NO_REFERENCE, Run, Writer, unnamed_run, writer_key

VERSION = 2
FORMAT_1_SENDER = "format 1"


def dump(recording: Recording) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(recording, enc_hook=methodcaller("to_bytes"))


def load(data: bytes) -> Recording:
    if data[0] != VERSION:
        raise InputError(f"the recording is not stored in format {VERSION}")
    return msgspec.msgpack.decode(data[1:], type=Recording, dec_hook=_load_part)


def _load_part(kind: type, data: bytes) -> Evaluator | EventLog:
    return Evaluator.from_bytes(data) if kind is Evaluator else EventLog(data)


class _Repeats1(msgspec.Struct):
    applied: dict[bytes, tuple[str, float]]  # the sender and the time of each reference event


class _Recording1(msgspec.Struct):
    streams: dict[str, bytes]
    blank: bytes | None  # an evaluator with the reference alone; dropped once a stream outlasted its history
    repeats: _Repeats1


def load_format_1(name: str, settings: bytes, data: bytes | None, now: float) -> Recording:
    """Format 1 had one reference and no runs. Each stream becomes an unnamed run, open to any connection."""
    recording = Recording(name, msgspec.json.decode(settings, type=StreamSettings), settled=True)
    if data is None:
        return recording
    saved = msgspec.msgpack.decode(data, type=_Recording1)
    if recording.settings.reference:
        for event in _reference_events(name, saved.blank or next(iter(saved.streams.values()))):
            recording.apply(event, FORMAT_1_SENDER, now)
    number = recording.references.latest
    if number != NO_REFERENCE and not saved.blank:
        recording.references.by_number[number].log = None
    for system, state in saved.streams.items():
        run = Run(unnamed_run(system), system, None, 0, now, now, {}, Evaluator.from_bytes(state), number)
        recording.runs[run.id] = recording.streams[system] = run
    share_reference(recording, {sender for sender, _ in saved.repeats.applied.values()}, now)
    return recording


def share_reference(recording: Recording, senders: Iterable[str], now: float) -> None:
    """Let these senders go on with the one reference that format 1 had."""
    for sender in senders:
        key = writer_key(None, sender)
        recording.writers[key] = Writer(key, 0, now, reference=recording.references.latest)


def _reference_events(name: str, state: bytes) -> Iterator[Event]:
    """Events that give the reference of a saved evaluator."""
    stream, names = checkpoint.load(state), (name, REFERENCE_SOURCE)
    labels, progress = stream.speakers[REFERENCE].labels, stream.reference
    for start, end, tag in sorted(set(stream.ledger.turns(REFERENCE, 0, FOREVER))):
        label = labels[tag >> TIME_BITS]
        yield (
            Start(*names, label, start / SECOND) if end == FOREVER else Add(*names, label, start / SECOND, end / SECOND)
        )
    if progress.advancing:
        yield Advance(*names, min(progress.watermark, progress.latest) / SECOND)
    if progress.closed:
        yield Close(*names)
