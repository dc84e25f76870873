"""How a stream's mapping has changed."""

import msgspec

from streamder.core.model.snapshot import MappingChange

LOGGED_CHANGES = 50


class MappingLog(msgspec.Struct):
    """A speaker's first mapping is no change."""

    current: dict[str, str] = {}
    count: int = 0
    latest: tuple[MappingChange, ...] = ()

    def note(self, labels: dict[str, str], time: float) -> None:
        if labels != self.current:
            changes = [
                MappingChange(time, speaker, old, labels.get(speaker))
                for speaker, old in self.current.items()
                if labels.get(speaker) != old
            ]
            self.current, self.count = labels, self.count + len(changes)
            self.latest = (*self.latest, *changes)[-LOGGED_CHANGES:]
