"""A JSON Schema of the protocol, generated from the types that implement it."""

from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec

from streamder.core.model.results import Frames, Score
from streamder.core.stream.evaluator import Evaluator
from streamder.live import protocol
from streamder.live.protocol import RUN_FIELDS, FeedSnapshot


@cache
def schema() -> dict[str, Any]:
    """`$defs` has `ClientMessage` and `ServerMessage`; the root accepts either."""
    events = Annotated[list[protocol.Request], msgspec.Meta(max_length=protocol.MAX_BATCH_EVENTS)]
    fields = get_type_hints(protocol.Batch, include_extras=True) | {"events": events}
    batch = msgspec.defstruct("Batch", list(fields.items()), forbid_unknown_fields=True)

    plain, detailed = (Evaluator(details=details).snapshot().to_dict() for details in (False, True))
    snapshot = msgspec.defstruct(
        "Snapshot",
        [
            ("type", Literal["snapshot"]),
            *[(name, _on_the_wire(FeedSnapshot, name)) for name in (*RUN_FIELDS, *plain)],
            *[(name, _on_the_wire(FeedSnapshot, name), None) for name in detailed if name not in plain],
        ],
    )
    kinds = [protocol.Request, batch, protocol.Ack | protocol.Error | protocol.Deleted | protocol.Pong, snapshot]
    references, definitions = msgspec.json.schema_components(kinds)
    definitions |= {"ClientMessage": {"anyOf": references[:2]}, "ServerMessage": {"anyOf": references[2:]}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The streamder protocol",
        "anyOf": [{"$ref": "#/$defs/ClientMessage"}, {"$ref": "#/$defs/ServerMessage"}],
        "$defs": definitions,
    }


def _on_the_wire(owner: type, name: str) -> Any:
    """The type of a result's field or property, as `to_dict` writes it."""
    member = getattr(owner, name)
    hint = get_type_hints(member.fget)["return"] if isinstance(member, property) else get_type_hints(owner)[name]
    return reduce(or_, map(_as_object, get_args(hint))) if isinstance(hint, UnionType) else _as_object(hint)


@cache
def _as_object(kind: Any) -> Any:
    if kind is Frames:
        return msgspec.defstruct("Frames", list(get_type_hints(Frames).items()))
    if isinstance(kind, type) and issubclass(kind, Score):
        zeros: list[Any] = [0.0] * len(kind.__struct_fields__)
        return msgspec.defstruct(kind.__name__, [(name, _on_the_wire(kind, name)) for name in kind(*zeros).to_dict()])
    return kind
