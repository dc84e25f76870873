"""Open the dashboard on two simulated systems and a simulated meeting."""

from argparse import ArgumentParser, Namespace

from streamder.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_port(parser)
    options.add_speed(parser, default=10.0)
    parser.add_argument("--minutes", type=options.positive, default=5.0, help="meeting length (default: %(default)g)")
    parser.add_argument("--seed", type=int, default=0, help="picks the meeting")
    parser.add_argument("--no-browser", action="store_true", help="do not open the dashboard")


def run(arguments: Namespace) -> int:
    import asyncio

    from streamder.cli.showcase import showcase

    asyncio.run(
        showcase(arguments.port, 60 * arguments.minutes, arguments.speed, arguments.seed, not arguments.no_browser)
    )
    return 0
