"""`connect`: write to a server as to an evaluator."""

import asyncio
from contextlib import ExitStack
from typing import Any, Self

import msgspec

from streamder.client.producer import Producer
from streamder.core.model.errors import InputError
from streamder.core.model.events import REFERENCE_SOURCE, check_system
from streamder.core.model.settings import check_uem
from streamder.live.network import DEFAULT_URL
from streamder.live.protocol import Open
from streamder.live.remote import RemoteSide


class Connection:
    """Use in `with` or `async with`. Only entering, leaving and `flush` wait for the network."""

    def __init__(self, producer: Producer, opening: Open, system: str) -> None:
        self._producer, self._opening = producer, opening
        self._exits = ExitStack()
        self.reference = RemoteSide(producer.send, opening.recording, REFERENCE_SOURCE)
        self.hypothesis = RemoteSide(producer.send, opening.recording, system)

    def flush(self) -> None:
        """Wait until the server has acknowledged everything, and raise any refusal."""
        self._producer.flush()

    def __enter__(self) -> Self:
        with ExitStack() as exits:
            exits.enter_context(self._producer)
            if self._opening.settings():
                self._producer.send(self._opening)
                self.flush()  # no turn may be scored under settings that were refused
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *raised: Any) -> None:
        if raised[0] is not None:
            # A run that failed stays open: closing it would score all that it never heard as missed.
            self._exits.__exit__(*raised)
            return
        with self._exits:
            self.flush()
            for side in (self.reference, self.hypothesis):
                if side.written:
                    side.close()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *raised: Any) -> None:
        await asyncio.to_thread(self.__exit__, *raised)


def connect(
    url: str = DEFAULT_URL,
    *,
    recording: str,
    system: str = "system",
    token: str | None = None,
    queue: int = 100_000,
    timeout: float = 60.0,
    **settings: Any,
) -> Connection:
    """A connection with `reference` and `hypothesis`. `settings` are an evaluator's; the rest are the server's.

    `token` defaults to STREAMDER_TOKEN.
    `queue` is how many events may wait to be acknowledged, and `timeout` how long `flush` bears no progress.
    """
    check_system(system)
    if "uem" in settings:
        settings["uem"] = check_uem(settings["uem"])
    try:
        opening = msgspec.convert({"recording": recording, **settings}, Open)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting: {error}") from None
    return Connection(Producer(url, token=token, queue=queue, timeout=timeout), opening, system)
