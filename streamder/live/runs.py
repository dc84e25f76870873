"""A run, and who may write to it."""

from typing import Any

import msgspec

from streamder.core.model.errors import ConflictError, shown
from streamder.core.model.events import MAX_NAME
from streamder.core.stream.evaluator import Evaluator
from streamder.live.event_log import EventLog
from streamder.live.protocol import Tags, encode

NO_REFERENCE = 0


class Writer(msgspec.Struct):
    """Who sends events: a named run or, for events that name none, a connection."""

    key: str
    order: int  # writers are numbered as a recording first hears of them
    began: float
    system: str | None = None
    tags: Tags = {}
    reference: int = NO_REFERENCE  # the number of the one that it has brought
    restarted: bool = False  # it has sent `open` again, and no reference event since
    again: EventLog | None = None  # its closed reference, as it is sending that again after a restart
    correcting: list[int] = []  # the references that it is correcting, since a `replace`
    refused: dict[str, str] = {}  # the sources that it may no longer write to, and why
    deleted: set[str] = set()  # the systems whose unnamed runs it was writing when they were deleted

    def require_not_deleted(self, system: str) -> None:
        if system in self.deleted:
            raise ConflictError(f"this connection's run of system {shown(system)} was deleted")


def writer_key(run: str | None, sender: str) -> str:
    return f"run {run}" if run else f"sender {sender}"


def unnamed_run(system: str) -> str:
    """The id that a run gets if its events name none."""
    return f"unnamed:{system}"[:MAX_NAME]


class Run(msgspec.Struct):
    """One attempt by one system at one recording."""

    id: str
    system: str
    writer: str | None  # its key; None if that is not known, and any connection may go on
    order: int
    began: float
    heard: float
    tags: Tags
    evaluator: Evaluator | None  # None once it is frozen
    reference: int = NO_REFERENCE  # the number of the one that it is scored against
    brought: bool = False  # if not, it follows the recording's latest
    replaced: bool = False
    first: tuple[bool, float | None] | None = None  # whether its first event was an `advance`, and its time
    failed_by: str | None = None  # the sender whose events do not resume it
    last: bytes = b"{}"  # its score as JSON, once it is frozen
    reference_heard: float | None = None

    @property
    def unnamed(self) -> bool:
        return self.id == unnamed_run(self.system)

    @property
    def closed(self) -> bool:
        """Whether its hypothesis is complete."""
        return self.evaluator.hypothesis.closed if self.evaluator else bool(self.score().get("finished", True))

    @property
    def is_over(self) -> bool:
        live = self.evaluator
        return live is None or live.waiting_for is None or live.hypothesis.failure is not None

    def score(self) -> dict[str, Any]:
        if self.evaluator is None:
            last: dict[str, Any] = msgspec.json.decode(self.last)
            return last
        side = self.evaluator.hypothesis
        return self.evaluator.snapshot().to_dict() | {"watermark": side.watermark, "closed": side.closed}

    def freeze(self) -> None:
        """Keep only its score. It takes no more events."""
        self.last, self.evaluator = encode(self.score()), None
