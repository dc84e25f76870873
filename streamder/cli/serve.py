"""Take events over a websocket, and publish running scores."""

from argparse import ArgumentParser, Namespace

from streamder.cli import options
from streamder.cli.terminal import tell
from streamder.core.settings import StreamSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    options.add_port(parser)
    options.add_interval(parser)
    options.add_settings(parser, live=True)


def run(arguments: Namespace) -> int:
    import asyncio

    from streamder.live.server import Server

    async def serve() -> None:
        server = Server(StreamSettings(**options.settings(arguments)), arguments.interval)
        async with server.listening(arguments.host, arguments.port) as port:
            tell("listening", f"ws://{arguments.host}:{port}")
            await asyncio.Event().wait()

    asyncio.run(serve())
    return 0
