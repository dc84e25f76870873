"""A vendor's message, as JSON text, a dict or its SDK's object."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from streamder.core.model.errors import InputError, shown

Parsed = TypeVar("Parsed")


def opened(message: Any, key: str = "type") -> tuple[str, Any]:
    """The message's kind, and the message ready for `read`."""
    if isinstance(message, str | bytes):
        try:
            message = msgspec.json.decode(message)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"the message is not JSON: {error}") from None
    kind = message.get(key) if isinstance(message, Mapping) else getattr(message, key, None)
    if not isinstance(kind, str):
        raise InputError(f"the message has no {key!r}: {shown(message)}")
    return kind, message


def read(message: Any, shape: type[Parsed]) -> Parsed:
    try:
        return msgspec.convert(message, shape, from_attributes=True)
    except msgspec.ValidationError as error:
        raise InputError(f"unexpected message: {error}") from None


def reason_in(error: Any) -> str:
    """Each vendor has its own name for it."""
    names = "reason", "description", "error"
    found = (error.get(name) if isinstance(error, Mapping) else getattr(error, name, None) for name in names)
    return str(next(filter(None, found), "the service reported an error"))
