"""`streamder serve`."""

import asyncio
import logging
import os
import signal
import ssl
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from streamder.cli import options
from streamder.core.model.errors import InputError
from streamder.core.model.settings import StreamSettings
from streamder.live.network import is_loopback
from streamder.server.access import Access
from streamder.server.app import Server
from streamder.server.limits import ServerLimits


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    options.add_port(parser)
    options.add_db(parser)
    options.add_interval(parser)
    options.add_audio(parser)
    group = parser.add_argument_group("access (tokens are in STREAMDER_TOKEN and STREAMDER_VIEWER_TOKEN)")
    group.add_argument("--allow-host", action="append", default=[], metavar="NAME", help="a name that clients use")
    group.add_argument(
        "--allow-origin", action="append", default=[], metavar="URL", help="a site whose pages may connect"
    )
    group.add_argument("--certificate", metavar="PEM", help="serve TLS with this chain")
    group.add_argument("--key", metavar="PEM", help="its private key, if in another file")
    options.add_settings(parser, live=True)


log = logging.getLogger("streamder")


def run(arguments: Namespace) -> int:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.INFO)
    tokens = os.environ.get("STREAMDER_TOKEN"), os.environ.get("STREAMDER_VIEWER_TOKEN")
    access = Access(arguments.host, *tokens, arguments.allow_host, arguments.allow_origin)
    settings, tls = StreamSettings(**options.settings(arguments)), _tls(arguments.certificate, arguments.key)
    if not tls and not is_loopback(arguments.host):
        log.warning("without --certificate, tokens and events cross the network in the clear")
    _allow_enough_files()
    audio = options.audio(arguments)

    async def until_stopped() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        server = Server(settings, arguments.interval, arguments.db, access, audio=audio)
        async with server.listening(arguments.port, tls) as port:
            host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
            log.info("listening on ws%s://%s:%d, journal %s, %s", "s" * bool(tls), host, port, arguments.db, settings)
            log.info("dashboard at http%s://%s:%d/", "s" * bool(tls), host, port)
            await stop.wait()
        log.info("stopped")

    asyncio.run(until_stopped())
    return 0


def _tls(certificate: str | None, key: str | None) -> ssl.SSLContext | None:
    if not certificate:
        if key:
            raise InputError("--key needs --certificate")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    # A session ticket that arrives as websockets' threaded client sends its request can stall the handshake.
    context.num_tickets = 0
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(f"cannot use {certificate} and {key or 'no other file'} for TLS: {error.strerror}") from None
    return context


def _allow_enough_files() -> None:
    """The usual allowance of 1,024 is below the connection limit."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * ServerLimits().connections), hard))
