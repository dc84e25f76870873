"""The messages on the wire, beyond a side's own events. docs/protocol.md is the reference."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import UNSET, Meta, Raw, UnsetType
from msgspec.structs import fields

from streamder.core.model.errors import InputError, StreamderError, named_in_errors, printable
from streamder.core.model.events import REFERENCE_SOURCE, Event, Name, SideEvent
from streamder.core.model.settings import SPANS, StreamSettings, check_spans
from streamder.core.model.snapshot import Deferred, Measures, Snapshot

MAX_MESSAGE_BYTES = 4 << 20
MAX_BATCH_EVENTS = 10_000


Tags: TypeAlias = Annotated[dict[Name, Name], Meta(max_length=16)] | Annotated[list[Name], Meta(max_length=16)]
_Spans: TypeAlias = Annotated[list[tuple[float, float]], Meta(max_length=10_000)]

# Each of a stream's settings, but optional.
_GivenSettings: Any = msgspec.defstruct(
    "_GivenSettings",
    [("recording", Name), *[(field.name, field.type | UnsetType, UNSET) for field in fields(StreamSettings)]],
    frozen=True,
)


class Open(
    _GivenSettings,  # type: ignore[misc]
    msgspec.Struct,
    frozen=True,
    tag_field="type",
    tag="open",
    forbid_unknown_fields=True,
    omit_defaults=True,
):
    """Fixes a recording's settings. Those left out are the server's, and those named here have limits on the wire.

    With `run`, it also says that this run's producer has started, or started again.
    """

    recording: Name
    uem: _Spans | UnsetType | None = UNSET
    ignored: _Spans | UnsetType | None = UNSET
    non_lexical: _Spans | UnsetType | None = UNSET
    mapping: Annotated[dict[Name, Name], Meta(max_length=1000)] | Literal["identity"] | UnsetType | None = UNSET
    run: Name | None = None
    system: Name | None = None
    tags: Tags | None = None

    def settings(self) -> dict[str, Any]:
        given = {
            name: value for name in StreamSettings.__struct_fields__ if (value := getattr(self, name)) is not UNSET
        }
        return given | {name: check_spans(given[name], name) for name in SPANS if name in given}


class Delete(
    msgspec.Struct, frozen=True, tag_field="type", tag="delete", forbid_unknown_fields=True, omit_defaults=True
):
    """Removes a recording, or only one system's runs on it, or only one run."""

    recording: Name
    system: Name | None = None
    run: Name | None = None


Message: TypeAlias = Open | Event
Request: TypeAlias = Message | Delete
StreamKey: TypeAlias = tuple[str, str]  # recording and system


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    """Events stay raw, so that each is decoded, and refused, on its own."""

    producer: Name
    seq: Annotated[int, Meta(ge=1, le=2**53)]
    events: Annotated[list[Raw], Meta(max_length=MAX_BATCH_EVENTS)]


class Refusal(msgspec.Struct):
    index: int
    code: str
    message: str


class Ack(msgspec.Struct, tag_field="type", tag="ack"):
    seq: int
    errors: list[Refusal]


class Error(msgspec.Struct, tag_field="type", tag="error", omit_defaults=True):
    """A message refused whole. `seq` is there if it was a batch."""

    code: str
    message: str
    seq: int | None = None

    @classmethod
    def of(cls, error: StreamderError, seq: int | None = None) -> "Error":
        return cls(error.code, str(error), seq)


class Deleted(msgspec.Struct, tag_field="type", tag="deleted"):
    """On the feed: this stream is gone."""

    recording: str
    system: str


class Pong(msgspec.Struct, tag_field="type", tag="pong"):
    """On the feed: the answer to the text `ping`."""


State: TypeAlias = Literal["live", "behind", "waiting", "gone", "failed", "finished"]


class Health(msgspec.Struct, frozen=True):
    """A stream's state as the server sees it, and the wall time since which it has been so."""

    state: State
    since: float


class FeedSnapshot(Snapshot, frozen=True, kw_only=True):
    """A snapshot, and the run that it is of. docs/protocol.md defines each field."""

    recording: str
    system: str
    run: str
    tags: Tags
    began: float
    heard: float
    watermark: float
    replaced: bool
    other_reference: bool
    closed: bool = False
    reference_heard: float | None = None
    connected: bool | None = None
    health: Health | None = None
    pace: float | None = None

    def to_dict(self) -> dict[str, Any]:
        about: dict[str, Any] = msgspec.to_builtins({name: getattr(self, name) for name in RUN_FIELDS})
        return about | super().to_dict()


RUN_FIELDS = [name for name in FeedSnapshot.__struct_fields__ if name not in Snapshot.__struct_fields__]


class _Envelope(msgspec.Struct):
    events: Raw = Raw()


encode = msgspec.json.Encoder().encode
decode_reply = msgspec.json.Decoder(Ack | Error).decode
_ENVELOPE, _BATCH, _MESSAGE, _REQUEST = map(msgspec.json.Decoder, (_Envelope, Batch, Message, Request))


def decode_batch(data: bytes) -> Batch | None:
    """The batch, or None if this is a lone message."""
    batch: Batch | None = _decode(_BATCH, data) if len(_decode(_ENVELOPE, data).events) else None
    return batch


def decode_message(data: bytes | Raw) -> Message:
    message: Message = _decode(_MESSAGE, data)
    return message


def decode_lines(lines: Iterable[str], first: int = 1) -> Iterator[Request]:
    """JSON Lines, numbered from `first`."""
    for number, line in enumerate(lines, first):
        if line.strip():
            with named_in_errors(f"line {number}, as a protocol event"):
                message = decode_request(line.encode())
            yield message


def decode_request(data: bytes) -> Request:
    request: Request = _decode(_REQUEST, data)
    return request


def refusals_in(reply: Ack | Error) -> Sequence[Refusal | Error]:
    return reply.errors if isinstance(reply, Ack) else [reply]


def to_feed_snapshot(values: dict[str, Any]) -> FeedSnapshot:
    return msgspec.convert(values | {"measures": Deferred.known(msgspec.convert(values, Measures))}, FeedSnapshot)


def excerpt(encoded: bytes) -> str:
    """Enough of a message to tell which it was."""
    return printable(encoded[:240].decode(errors="replace"))


def _decode(decoder: msgspec.json.Decoder[Any], data: bytes | Raw) -> Any:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(str(error)[:300]) from None
    except RecursionError:
        raise InputError("the message is nested too deeply") from None


def is_hypothesis(message: Request) -> bool:
    return isinstance(message, SideEvent) and message.source != REFERENCE_SOURCE
