"""The port: who gets in, the plain GETs, and starting and stopping."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from errno import EADDRINUSE
from http import HTTPStatus
from ssl import SSLContext
from time import monotonic
from urllib.parse import parse_qsl, urlsplit

from websockets.asyncio import server as sockets
from websockets.datastructures import MultipleValuesError
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.typing import Subprotocol

from streamder.core.errors import InputError, ServerError, StorageError
from streamder.core.settings import StreamSettings
from streamder.live import api, protocol
from streamder.live.access import SUBPROTOCOL, Access, Denied
from streamder.live.feed import Feed, Filter
from streamder.live.hub import Hub
from streamder.live.intake import Intake
from streamder.live.journal import IN_MEMORY, Journal
from streamder.live.metrics import Metrics
from streamder.live.peers import Peer
from streamder.live.scribe import Scribe

MAX_CONNECTIONS = 4096
SWEEP_SECONDS, PARTING_SECONDS = 1.0, 1.5

log = logging.getLogger(__name__)
# The library's reports of bad handshakes can quote headers, and so tokens.
_unheard = logging.Logger("streamder.websockets", logging.CRITICAL + 1)


class Server:
    def __init__(
        self, defaults: StreamSettings, interval: float, db: str = IN_MEMORY, access: Access | None = None
    ) -> None:
        self._access = access or Access()
        self._metrics = metrics = Metrics()
        self._scribe = Scribe(Journal(db, serving=True), metrics)
        self._hub = Hub(defaults, self._scribe, on_change=lambda key: self._feed.changed(key))
        self._feed: Feed = Feed(self._hub, interval)
        self._intake = Intake(self._hub, self._scribe, metrics)
        self._connections: set[sockets.ServerConnection] = set()
        metrics.connections.set_function(lambda: len(self._connections))
        metrics.streams.set_function(lambda: len(self._hub.streams))
        metrics.resident.set_function(lambda: len(self._hub.resident))

    @asynccontextmanager
    async def listening(self, port: int, tls: SSLContext | None = None) -> AsyncIterator[int]:
        """Serve until the block ends. Yields the port, which the system chooses if given 0."""
        try:
            await self._hub.restore()
            server = await self._listen(port, tls)
            upkeep = asyncio.create_task(self._keep_house())
            try:
                yield next(iter(server.sockets)).getsockname()[1]
            finally:
                upkeep.cancel()
                await self._part(server)
                await self._hub.sweep(everything=True)
                if self._scribe.fault:
                    log.error("stopping with events that were never stored or acknowledged")
        finally:
            self._scribe.close()

    async def _listen(self, port: int, tls: SSLContext | None) -> sockets.Server:
        connections = self._connections

        class Counted(sockets.ServerConnection):
            """Known from its first byte: a peer that never finishes its handshake takes a place too."""

            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                connections.add(self)

            def connection_lost(self, exc: Exception | None) -> None:
                connections.discard(self)
                super().connection_lost(exc)

        try:
            return await sockets.serve(
                self._handle,
                self._access.host,
                port,
                ssl=tls,
                create_connection=Counted,
                process_request=self._route,
                select_subprotocol=_subprotocol,
                max_size=protocol.MAX_MESSAGE_BYTES,
                max_queue=4,
                compression=None,
                close_timeout=1,
                server_header=None,
                logger=_unheard,
                backlog=1024,
            )
        except OSError as error:
            cause = "it is in use; choose another with --port" if error.errno == EADDRINUSE else error.strerror
            raise InputError(f"cannot listen on {self._access.host} port {port}: {cause}") from None

    async def _part(self, server: sockets.Server) -> None:
        server.close()
        with suppress(TimeoutError):
            return await asyncio.wait_for(server.wait_closed(), PARTING_SECONDS)
        for connection in list(self._connections):  # those that have stopped reading never take a close
            connection.transport.abort()
        self._intake.stop()
        await server.wait_closed()

    async def _keep_house(self) -> None:
        next_tidy = 0.0
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            await self._hub.sweep()
            if monotonic() > next_tidy:
                next_tidy = monotonic() + 86400
                with suppress(StorageError):
                    await self._scribe.read(Journal.forget_old_producers)

    async def _route(self, connection: sockets.ServerConnection, request: Request) -> Response | None:
        try:
            path, query = _parsed(request)
            self._access.check_names(request.headers)
            if path == "/healthz":
                if self._scribe.fault:
                    return api.respond(b"cannot store events\n", status=HTTPStatus.SERVICE_UNAVAILABLE)
                return api.respond(b"ok\n")
            if len(self._connections) > MAX_CONNECTIONS:
                raise Denied(HTTPStatus.SERVICE_UNAVAILABLE, f"at the limit of {MAX_CONNECTIONS:,} connections")
            if path == "/api/access":  # a page cannot see why a websocket was refused
                return api.respond(protocol.encode({"granted": self._access.may_read(request.headers)}), api.JSON)
            if page := api.page(path):
                return page
            self._access.check_token(request.headers, writing=path == "/ingest")
            if path in ("/ingest", "/feed"):
                return None
            body, kind = await api.data(path, query, self._hub, self._feed, self._metrics)
            return api.respond(body, kind, origin=request.headers.get("Origin"))
        except ServerError as error:
            denied = Denied(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except (ValueError, MultipleValuesError):
            denied = Denied(HTTPStatus.BAD_REQUEST, "malformed request")
        except Denied as error:
            denied = error
        self._metrics.denied.labels(denied.status.value).inc()
        log.info("turned %s away: %s", connection.remote_address, denied)
        return api.respond(f"{denied}\n".encode(), status=denied.status)

    async def _handle(self, connection: sockets.ServerConnection) -> None:
        assert connection.request
        path, query = _parsed(connection.request)
        peer = Peer(connection, self._metrics)
        try:
            await (peer.ingest(self._intake, query) if path == "/ingest" else peer.view(self._feed, Filter.of(query)))
        except ConnectionClosed:
            pass
        except Exception:
            log.exception("failed on the connection of %s", connection.remote_address)
            raise


def _parsed(request: Request) -> tuple[str, dict[str, str]]:
    url = urlsplit(request.path)
    return url.path, dict(parse_qsl(url.query))


def _subprotocol(_: sockets.ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    return Subprotocol(SUBPROTOCOL) if SUBPROTOCOL in offered else None
