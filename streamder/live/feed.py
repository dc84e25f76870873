"""Snapshots out to viewers: each stream at most once an interval, and always its last."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from streamder.live.hub import StreamKey


class Filter(NamedTuple):
    recording: str | None = None
    system: str | None = None

    def matches(self, key: StreamKey) -> bool:
        return self.recording in (None, key[0]) and self.system in (None, key[1])


class Mailbox:
    """A viewer's unsent snapshots. Only the latest of a stream is kept, so a slow viewer costs bounded memory."""

    def __init__(self, wanted: Filter) -> None:
        self.wanted = wanted
        self._unsent: dict[StreamKey, bytes] = {}
        self._filled = asyncio.Event()

    def put(self, key: StreamKey, snapshot: bytes) -> None:
        self._unsent[key] = snapshot
        self._filled.set()

    async def take(self) -> bytes:
        while not self._unsent:
            self._filled.clear()
            await self._filled.wait()
        return self._unsent.pop(next(iter(self._unsent)))


class Feed:
    def __init__(self, snapshot_of: Callable[[StreamKey], bytes], interval: float) -> None:
        self._snapshot_of = snapshot_of
        self._interval = interval
        self._published: dict[StreamKey, bytes] = {}
        self._quiet_until: dict[StreamKey, float] = {}
        self._due: dict[StreamKey, asyncio.TimerHandle] = {}
        self._mailboxes: set[Mailbox] = set()

    def changed(self, key: StreamKey) -> None:
        if key not in self._due:
            self._due[key] = asyncio.get_running_loop().call_at(self._quiet_until.get(key, 0), self._publish, key)

    def present(self, wanted: Filter) -> dict[StreamKey, bytes]:
        return {
            key: self._snapshot_of(key) if key in self._due else self._published[key]
            for key in self._published | self._due
            if wanted.matches(key)
        }

    @contextmanager
    def mailbox(self, wanted: Filter) -> Iterator[Mailbox]:
        mailbox = Mailbox(wanted)
        for key, snapshot in self.present(wanted).items():
            mailbox.put(key, snapshot)
        self._mailboxes.add(mailbox)
        try:
            yield mailbox
        finally:
            self._mailboxes.remove(mailbox)

    def _publish(self, key: StreamKey) -> None:
        del self._due[key]
        snapshot = self._snapshot_of(key)
        if snapshot != self._published.get(key):
            self._published[key] = snapshot
            self._quiet_until[key] = asyncio.get_running_loop().time() + self._interval
            for mailbox in self._mailboxes:
                if mailbox.wanted.matches(key):
                    mailbox.put(key, snapshot)
