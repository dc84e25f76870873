"""The sockets: `/ingest` takes events, and `/feed` sends snapshots."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from streamder.core.errors import InputError
from streamder.core.settings import StreamSettings
from streamder.live import access, protocol
from streamder.live.feed import Feed, Filter, Mailbox
from streamder.live.hub import Hub

SEND_DEADLINE = 10.0


class Server:
    def __init__(self, defaults: StreamSettings, interval: float) -> None:
        self.hub = Hub(defaults, on_change=lambda key: self.feed.changed(key))
        self.feed: Feed = Feed(self.hub.encoded_snapshot, interval)

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Serve until the block ends. Yields the port, which the system chooses if given 0."""
        self._host = host
        try:
            server = await serve(
                self._handle,
                host,
                port,
                process_request=self._route,
                max_size=protocol.MAX_MESSAGE_BYTES,
                compression=None,
                close_timeout=1,
            )
        except OSError as error:
            raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None
        async with server:
            yield next(iter(server.sockets)).getsockname()[1]

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        try:
            access.check(request.headers, self._host)
        except access.Denied as denied:
            return connection.respond(denied.status, f"{denied}\n")
        if urlsplit(request.path).path in ("/ingest", "/feed"):
            return None
        return connection.respond(HTTPStatus.NOT_FOUND, "the sockets are /ingest and /feed\n")

    async def _handle(self, connection: ServerConnection) -> None:
        assert connection.request
        url = urlsplit(connection.request.path)
        query = dict(parse_qsl(url.query))
        with suppress(ConnectionClosed):
            if url.path == "/ingest":
                await self._ingest(connection, query)
            else:
                await self._view(connection, Filter(query.get("recording"), query.get("system")))

    async def _ingest(self, connection: ServerConnection, query: dict[str, str]) -> None:
        sender = uuid4().hex
        try:
            rttm = self.hub.rttm_reader(query, sender)
        except InputError as error:
            return await _send(connection, protocol.encode(protocol.Error.of(error)))
        while True:
            if reply := self.hub.receive(await connection.recv(decode=False), sender, rttm):
                await _send(connection, protocol.encode(reply))
            await asyncio.sleep(0)  # receiving what is already queued never yields

    async def _view(self, connection: ServerConnection, wanted: Filter) -> None:
        with self.feed.mailbox(wanted) as mailbox:
            delivery = asyncio.create_task(_deliver(mailbox, connection))
            try:
                async for _ in connection:  # a connection that is not read from stops answering pings
                    await asyncio.sleep(0)
            finally:
                delivery.cancel()


async def _deliver(mailbox: Mailbox, connection: ServerConnection) -> None:
    with suppress(ConnectionClosed):
        while True:
            await _send(connection, await mailbox.take())


async def _send(connection: ServerConnection, message: bytes) -> None:
    """Drop a peer that has stopped reading: keepalive does not, once the write buffer is full."""
    try:
        async with asyncio.timeout(SEND_DEADLINE):
            await connection.send(message, text=True)
    except TimeoutError:
        connection.transport.abort()
