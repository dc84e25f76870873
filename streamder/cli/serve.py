"""Take events over a websocket, store them, and publish running scores."""

from argparse import ArgumentParser, Namespace

from streamder.cli import options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    options.add_port(parser)
    options.add_db(parser)
    options.add_interval(parser)
    group = parser.add_argument_group("access (tokens are in STREAMDER_TOKEN and STREAMDER_VIEWER_TOKEN)")
    group.add_argument("--allow-host", action="append", default=[], metavar="NAME", help="a name that clients use")
    group.add_argument(
        "--allow-origin", action="append", default=[], metavar="URL", help="a site whose pages may connect"
    )
    group.add_argument("--certificate", metavar="PEM", help="serve TLS with this chain")
    group.add_argument("--key", metavar="PEM", help="its private key, if in another file")
    options.add_settings(parser, live=True)


def run(arguments: Namespace) -> int:
    from streamder.cli.serving import serve

    serve(arguments)
    return 0
