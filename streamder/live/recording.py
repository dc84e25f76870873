"""One recording: a reference, shared by the streams of any number of systems."""

import msgspec

from streamder.core.model.errors import ClosedError, ConflictError, LimitError, TooLateError, shown
from streamder.core.model.events import REFERENCE_SOURCE, Add, Close, Event, Replace, Stop
from streamder.core.model.settings import StreamSettings
from streamder.core.stream.evaluator import Evaluator
from streamder.core.stream.state import Limits
from streamder.live.protocol import Message, Open
from streamder.live.repeats import Repeats

LIMITS = Limits(speakers=1000, pending=200_000)
MAX_SYSTEMS = 100


class _Saved(msgspec.Struct):
    streams: dict[str, bytes]
    blank: bytes | None
    repeats: Repeats
    forgotten: float


class Recording:
    def __init__(self, name: str, settings: StreamSettings, limits: Limits = LIMITS) -> None:
        self.name = name
        self.settings = settings
        self.streams: dict[str, Evaluator] = {}
        # The reference alone, for a system that joins to start from. Dropped once a stream outlasts its history.
        self.blank: Evaluator | None = Evaluator(settings, limits=limits)
        self.repeats = Repeats()
        self._forgotten = 0.0

    @classmethod
    def restored(cls, name: str, settings: bytes, checkpoint: bytes | None) -> "Recording":
        """From its settings as JSON, and what `to_bytes` gave."""
        recording = cls(name, msgspec.json.decode(settings, type=StreamSettings))
        if checkpoint:
            saved = msgspec.msgpack.decode(checkpoint, type=_Saved)
            recording.streams = {system: Evaluator.from_bytes(state) for system, state in saved.streams.items()}
            recording.blank = Evaluator.from_bytes(saved.blank) if saved.blank else None
            recording.repeats, recording._forgotten = saved.repeats, saved.forgotten
        return recording

    @property
    def finished(self) -> bool:
        return bool(self.streams) and all(stream.waiting_for is None for stream in self.streams.values())

    def to_bytes(self) -> bytes:
        streams = {system: stream.to_bytes() for system, stream in self.streams.items()}
        blank = self.blank.to_bytes() if self.blank else None
        return msgspec.msgpack.encode(_Saved(streams, blank, self.repeats, self._forgotten))

    def apply(self, message: Message, sender: str) -> list[str] | None:
        """The systems whose streams the message touched, or None if it was a repeat."""
        if isinstance(message, Open):
            self._require_settings(message)
            return []
        if message.source == REFERENCE_SOURCE:
            return self._apply_to_reference(message, sender)
        stream = self.streams.get(message.source) or self._joined()
        if stream.hypothesis.closed and not isinstance(message, Close):
            raise ClosedError(
                f"system {shown(message.source)} has finished on recording {shown(self.name)}: "
                "give this run another system name, or remove the recording with `streamder delete`"
            )
        message.apply(stream.hypothesis)
        self.streams[message.source] = stream
        self._forget(stream)
        return [message.source]

    def _require_settings(self, message: Open) -> None:
        for name, value in message.settings().items():
            if value != (fixed := getattr(self.settings, name)):
                raise ConflictError(
                    f"recording {shown(self.name)} has {name}={shown(fixed)}, not {shown(value)}: "
                    "settings are fixed at its first event, so use another recording name"
                )

    def _joined(self) -> Evaluator:
        if len(self.streams) >= MAX_SYSTEMS:
            raise LimitError(f"recording {shown(self.name)} is at its limit of {MAX_SYSTEMS} systems")
        if self.blank is None:
            raise TooLateError(
                f"recording {shown(self.name)} has run past its history of {self.settings.history} s, "
                "so no more systems can join; open long recordings with history=null"
            )
        return Evaluator.from_bytes(self.blank.to_bytes())

    def _apply_to_reference(self, event: Event, sender: str) -> list[str] | None:
        # All or none: the stream furthest on is the first to find an event too late, the last one to find no room.
        evaluators = list(self.streams.values())
        if len(evaluators) > 1:
            evaluators.sort(key=lambda stream: -stream.committed)
        if self.blank:
            evaluators.append(self.blank)
        if self.settings.reference and self.repeats.is_repeat(event, sender, evaluators[0].reference.closed):
            return None
        if isinstance(event, (Add, Stop, Replace)):
            evaluators[-1].reference.require_room(len(event.turns) if isinstance(event, Replace) else 1)
        for evaluator in evaluators:
            event.apply(evaluator.reference)
        self.repeats.remember(event, sender)
        return list(self.streams)

    def _forget(self, stream: Evaluator) -> None:
        """Keep memory flat: let go of reference events as they leave the history."""
        history = self.settings.history
        if history is not None and (oldest := stream.oldest) > self._forgotten + min(history, 3600):  # now and then
            self.blank, self._forgotten = None, oldest
            self.repeats.forget_before(min(other.committed for other in self.streams.values()) - history)
