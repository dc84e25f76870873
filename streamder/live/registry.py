"""The recordings in memory, and the one way in which a message reaches them: on the server, in `watch` and on Spark."""

import logging
from collections.abc import Callable
from hashlib import blake2b
from typing import NamedTuple

from streamder.core.model.errors import ConflictError, InputError, InternalError, StreamderError, shown
from streamder.core.model.settings import StreamSettings
from streamder.core.stream.state import Limits
from streamder.live.protocol import Delete, Message, Open, encode
from streamder.live.recording import LIMITS, Recording
from streamder.live.runs import Run, writer_key

log = logging.getLogger(__name__)


class Deletion(NamedTuple):
    gone: list[Run]
    changed: list[Run]  # as they had followed a reference that went too
    marks: set[bytes]  # those added to `Registry.deleted`


class Registry:
    def __init__(self, defaults: Callable[[str], StreamSettings], limits: Limits = LIMITS) -> None:
        """`defaults` gives a new recording's settings, by its name."""
        self._defaults, self._limits = defaults, limits
        self.recordings: dict[str, Recording] = {}
        self.deleted: set[bytes] = set()  # marks of the writers whose work was deleted; they hold no names

    def apply(self, message: Message, sender: str, now: float) -> list[Run]:
        """The current runs that the message changed.

        A message that is refused makes no recording. After a fault of our own the recording may be half changed,
        so it is dropped, for the caller to load again as it last saved it.
        """
        name = message.recording
        recording = self.recordings.get(name)
        if self.deleted:
            self._require_unmarked(message, sender)
        try:
            recording = recording or Recording(name, self._defaults(name), self._limits)
            changed = recording.apply(message, sender, now)
        except StreamderError:
            raise
        except Exception:
            log.exception("failed on an event of recording %r", name)
            self.recordings.pop(name, None)
            raise InternalError("streamder failed on this event, and has not applied it") from None
        self.recordings[name] = recording
        return changed

    def require_not_deleted(self, message: Message, sender: str) -> None:
        """Raise what `apply` would, if the message's writer has had its work deleted."""
        self._require_unmarked(message, sender)
        recording = self.recordings.get(message.recording)
        writer = recording.writers.get(writer_key(message.run, sender)) if recording else None
        if writer and not isinstance(message, Open):
            writer.require_not_deleted(message.source)

    def _require_unmarked(self, message: Message, sender: str) -> None:
        """A connection that names no run may begin anew with `open`, which states the settings again."""
        key, recording = writer_key(message.run, sender), self.recordings.get(message.recording)
        if (recording and key in recording.writers) or (isinstance(message, Open) and not message.run):
            return
        if _mark(message.recording, key) in self.deleted:
            subject = f"run {shown(message.run)} on" if message.run else "what this connection sent to"
            advice = "start a new run" if message.run else "send `open` to begin anew"
            raise ConflictError(f"{subject} recording {shown(message.recording)} was deleted: {advice}")

    def delete(self, message: Delete, sender: str) -> Deletion:
        """The writers of what is deleted are refused from now on."""
        name, own = message.recording, writer_key(None, sender)
        if (recording := self.recordings.get(name)) is None:
            raise InputError(f"there is no recording {shown(name)}")
        if message.system is None and message.run is None:
            del self.recordings[name]
            gone, changed, keys = list(recording.runs.values()), list[Run](), recording.writers.keys() - {own}
        else:
            gone, changed = recording.delete(message.system, message.run)
            keys = {writer_key(run.id, "") for run in gone if not run.unnamed}
            if message.run is None:  # and its runs that have not yet said anything
                keys |= {key for key, writer in recording.writers.items() if writer.system == message.system}
            for key in keys:
                recording.writers.pop(key, None)
            for run in gone:  # a connection may be writing other systems too, and is refused only this one
                if run.unnamed and run.writer != own and (writer := recording.writers.get(run.writer or "")):
                    writer.deleted.add(run.system)
            recording.tidy()
        marks = {_mark(name, key) for key in keys}
        self.deleted |= marks
        return Deletion(gone, changed, marks)


def _mark(recording: str, writer: str) -> bytes:
    return blake2b(encode([recording, writer]), digest_size=12).digest()
