"""Tells a reference that is sent again, by each system's run, from a new or different one."""

from hashlib import blake2b

import msgspec

from streamder.core.model.errors import ConflictError
from streamder.core.model.events import Add, Advance, Close, Event, Replace, Start, Stop


class Repeats(msgspec.Struct):
    """The reference events applied so far: for each digest, who sent it and the time that it is about."""

    applied: dict[bytes, tuple[str, float]] = {}
    revised: bool = False
    repeated: dict[str, int] = {}  # how many of others' events each sender has brought again

    def is_repeat(self, event: Event, sender: str, closed: bool) -> bool:
        """Whether to pass over the event. Once the reference has closed, anything new is refused."""
        if isinstance(event, Close) and closed:
            self._require_complete(event, sender)
        if isinstance(event, (Advance, Close)):
            return closed
        known = self.applied.get(_digest(event))
        if known is None:
            if closed:
                raise _different(event, f"has no such {type(event).__struct_config__.tag} at {_time(event)} s")
            return False
        if known[0] != sender:
            self.repeated[sender] = self.repeated.get(sender, 0) + 1
            return True
        # After a replace, the same event from its first sender may well be meant: to undo it.
        return closed or not self.revised

    def remember(self, event: Event, sender: str) -> None:
        if not isinstance(event, (Advance, Close)):
            self.applied[_digest(event)] = sender, _time(event)
            self.revised |= isinstance(event, Replace)

    def forget_before(self, time: float) -> None:
        self.applied = {digest: known for digest, known in self.applied.items() if known[1] >= time}

    def _require_complete(self, close: Close, sender: str) -> None:
        count = self.repeated.pop(sender, 0)
        if 0 < count < len(self.applied) and all(author != sender for author, _ in self.applied.values()):
            raise _different(close, f"has {len(self.applied)} events, not {count}")


def _different(event: Event, how: str) -> ConflictError:
    return ConflictError(
        f"the reference of {event.recording!r} is closed and {how}: "
        "send a different reference under another recording name"
    )


def _time(event: Add | Start | Stop | Replace) -> float:
    return event.time if isinstance(event, Start | Stop) else event.start


def _digest(event: Add | Start | Stop | Replace) -> bytes:
    return blake2b(
        repr((type(event).__name__, _plain(msgspec.structs.astuple(event)[2:]))).encode(), digest_size=12
    ).digest()


def _plain(value: object) -> object:
    """Without the differences that scoring does not see."""
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return round(value, 6) if isinstance(value, float) else str(value)
