"""The recordings in memory, and the one way in which a message reaches them: on the server, in `watch` and on Spark."""

import logging
from collections.abc import Callable

from streamder.core.model.errors import InternalError, StreamderError
from streamder.core.model.settings import StreamSettings
from streamder.core.stream.state import Limits
from streamder.live.protocol import Message, Open
from streamder.live.recording import LIMITS, Recording

log = logging.getLogger(__name__)


class Registry:
    def __init__(self, defaults: Callable[[str], StreamSettings], limits: Limits = LIMITS) -> None:
        """`defaults` gives a new recording's settings, by its name."""
        self._defaults, self._limits = defaults, limits
        self.recordings: dict[str, Recording] = {}

    def apply(self, message: Message, sender: str) -> list[str] | None:
        """The systems whose streams the message touched, or None if it was a repeat.

        A message that is refused makes no recording. After a fault of our own the recording may be half changed,
        so it is dropped, for the caller to load again as it last saved it.
        """
        name = message.recording
        try:
            if (recording := self.recordings.get(name)) is None:
                given = message.settings() if isinstance(message, Open) else {}
                recording = Recording(name, StreamSettings.of(self._defaults(name), **given), self._limits)
            systems = recording.apply(message, sender)
        except StreamderError:
            raise
        except Exception:
            log.exception("failed on an event of recording %r", name)
            self.recordings.pop(name, None)
            raise InternalError("streamder failed on this event, and has not applied it") from None
        self.recordings[name] = recording
        return systems
