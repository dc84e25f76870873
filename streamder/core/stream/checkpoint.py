"""A stream as versioned bytes: plain MessagePack, so loading runs no code."""

import zlib

import msgspec
import numpy as np

from streamder.core.model.errors import InputError, require_known_format
from streamder.core.model.packed import HYPOTHESIS, TaggedTurn
from streamder.core.model.settings import StreamSettings
from streamder.core.model.snapshot import Deferred
from streamder.core.model.ticks import FOREVER
from streamder.core.scoring.tally import Tally
from streamder.core.stream.ledger import Ledger
from streamder.core.stream.listener import Listener
from streamder.core.stream.mapping_log import MappingLog
from streamder.core.stream.state import Limits, Progress, Stream
from streamder.core.stream.timing import Samples, Timing
from streamder.core.stream.turn_taking import TurnTaking

MAGIC = b"streamder-state"
VERSION = 2  # format 1 lacks only fields that have a default


class _Tally(msgspec.Struct):
    total: int
    miss: int
    false_alarm: int
    voiced: int
    misdetected: int
    reference_speech: dict[int, int]
    hypothesis_speech: dict[int, int]
    cells: list[tuple[int, int, int]]  # row, column and ticks, where any time is shared


class _Ledger(msgspec.Struct):
    committed: int
    tallies: list[_Tally]
    pending: list[list[TaggedTurn]]
    open: dict[int, int]
    starts: list[int]
    blocks: list[bytes]
    speech: tuple[int, int]
    scope: tuple[int, int]


class _Stream(msgspec.Struct):
    settings: StreamSettings
    limits: Limits
    labels: list[list[str | None]]
    reference: Progress
    hypothesis: Progress
    timing: Timing
    refused: int
    revisions: int
    relabelled: int
    mappings: MappingLog
    ledgers: list[_Ledger]
    scores: Samples = msgspec.field(default_factory=Samples)
    listener: Listener | None = None
    turn_taking: TurnTaking | None = None


def dump(stream: Stream) -> bytes:
    stream.require_whole()
    stream.commit()
    saved = _Stream(
        stream.settings,
        stream.limits,
        [speakers.labels for speakers in stream.speakers.values()],
        stream.reference,
        stream.hypothesis,
        stream.timing,
        stream.refused,
        stream.revisions,
        stream.relabelled,
        stream.mappings.value,
        [_dump_ledger(ledger) for ledger in stream.ledgers],
        stream.scores,
        stream.listener,
        stream.turn_taking,
    )
    body = msgspec.msgpack.encode(saved)
    return MAGIC + bytes([VERSION]) + _checksum(body) + body


def load(data: bytes) -> Stream:
    header = len(MAGIC) + 5
    if len(data) < header or data[: len(MAGIC)] != MAGIC:
        raise InputError("these bytes are not a saved streamder state")
    version, checksum, body = data[len(MAGIC)], data[header - 4 : header], data[header:]
    require_known_format("this state", version, VERSION)
    if checksum != _checksum(body):
        raise InputError("this saved state is damaged or cut short")
    saved = msgspec.msgpack.decode(body, type=_Stream)
    stream = Stream(saved.settings, saved.limits)
    stream.ledgers += [Ledger(stream.rules) for _ in saved.ledgers[1:]]
    for side, labels in zip(stream.speakers, saved.labels, strict=True):
        stream.enrol(side, labels)
    stream.reference, stream.hypothesis = saved.reference, saved.hypothesis
    stream.timing, stream.refused, stream.scores = saved.timing, saved.refused, saved.scores
    stream.revisions, stream.relabelled, stream.mappings = (
        saved.revisions,
        saved.relabelled,
        Deferred.known(saved.mappings),
    )
    stream.listener, stream.turn_taking = saved.listener, saved.turn_taking or stream.turn_taking
    for values, ledger in zip(saved.ledgers, stream.ledgers, strict=True):
        _load_ledger(values, ledger)
    if version == 1 and not (saved.timing.steps.counts or saved.timing.lags.counts):  # its first step is yet to come
        stream.listener = Listener()
        for turn in stream.ledger.turns(HYPOTHESIS, 0, FOREVER):
            stream.listener.add(*turn)
    return stream


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)


def _dump_ledger(ledger: Ledger) -> _Ledger:
    return _Ledger(
        ledger.committed,
        [_dump_tally(tally) for tally in ledger.tallies.values()],
        [buffer.listed() for buffer in ledger.pending.values()],
        ledger.open,
        ledger.blocks.starts,
        ledger.blocks.packed,
        ledger.speech,
        ledger.scope,
    )


def _load_ledger(saved: _Ledger, ledger: Ledger) -> None:
    ledger.committed, ledger.open = saved.committed, saved.open
    ledger.speech, ledger.scope = saved.speech, saved.scope
    ledger.blocks.starts, ledger.blocks.packed = saved.starts, saved.blocks
    for buffer, turns in zip(ledger.pending.values(), saved.pending, strict=True):
        for turn in turns:
            buffer.add(turn)
    for tally, values in zip(ledger.tallies.values(), saved.tallies, strict=True):
        _load_tally(values, tally)


def _dump_tally(tally: Tally) -> _Tally:
    shared = tally.shared[0]
    rows, columns = shared.nonzero()
    cells = np.array((rows, columns, shared[rows, columns])).T.tolist()
    spoken, heard = (
        {code: ticks for code, ticks in enumerate(speech[0].tolist()) if ticks}
        for speech in (tally.reference_speech, tally.hypothesis_speech)
    )
    (paired, total, answered), (voiced, misdetected) = tally.sums[:, 0].tolist(), tally.voicing[:, 0].tolist()
    return _Tally(total, total - paired, answered - paired, voiced, misdetected, spoken, heard, cells)


def _load_tally(saved: _Tally, tally: Tally) -> None:
    paired = saved.total - saved.miss
    tally.sums[:, 0] = paired, saved.total, paired + saved.false_alarm
    tally.voicing[:, 0] = saved.voiced, saved.misdetected
    tally.reference_speech[0, list(saved.reference_speech)] = list(saved.reference_speech.values())
    tally.hypothesis_speech[0, list(saved.hypothesis_speech)] = list(saved.hypothesis_speech.values())
    for row, column, ticks in saved.cells:
        tally.shared[0, row, column] = ticks
