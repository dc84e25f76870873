"""Every refusal. A call that raises one of these has changed nothing."""

import reprlib
from collections.abc import Collection

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
shown = _short.repr  # a user's value in a message: quoted, escaped and of bounded length


class StreamderError(Exception):
    """Base of all errors. `code` names the kind on the wire."""

    code = "error"


class InputError(StreamderError, ValueError):
    """A value, file or message that has no meaning."""

    code = "invalid"


class ClosedError(StreamderError):
    """An event for a side that has closed."""

    code = "closed"


class TooLateError(StreamderError):
    """A change or query about time that has left the history."""

    code = "too_late"


class LimitError(StreamderError):
    """Input past a stated limit."""

    code = "limit"


class BufferFullError(LimitError):
    """Too much is waiting, for a stalled side or for the network."""

    code = "buffer_full"


class ConflictError(StreamderError):
    """A message that contradicts what a server already holds."""

    code = "conflict"


class UnnamedRunError(ConflictError):
    """Events that name no run, and that could be either a new run or late turns of the last one."""


class ServerError(StreamderError):
    """The server cannot be reached, or has turned this client away."""

    code = "server"


class StorageError(ServerError):
    """The journal cannot be read or written."""

    code = "storage"


class InternalError(ServerError):
    """A fault of the server's own."""

    code = "internal"


def require_known_format(subject: str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(f"{subject} has format {found}, and this release reads up to {newest}: upgrade streamder")


def error_from_code(code: str, message: str) -> StreamderError:
    kinds = (InputError, ClosedError, TooLateError, LimitError, BufferFullError, ConflictError, InternalError)
    return next((kind for kind in kinds if kind.code == code), StreamderError)(printable(message))


class named_in_errors:
    """A context whose refusals begin with what they are about."""

    def __init__(self, subject: str) -> None:
        self._subject = subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, StreamderError):
            raise type(error)(f"{self._subject}: {error}") from None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Collection[str], most: int = 5) -> str:
    first = ", ".join(map(shown, sorted(names, key=str)[:most]))
    return first if len(names) <= most else f"{first} and {len(names) - most:,} more"


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
