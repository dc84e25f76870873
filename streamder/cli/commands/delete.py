"""`streamder delete`."""

from argparse import ArgumentParser, Namespace

from streamder.cli import options
from streamder.client.producer import Producer
from streamder.live.protocol import Delete


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", metavar="RECORDING")
    options.add_url(parser)


def run(arguments: Namespace) -> int:
    with Producer(arguments.url) as producer:
        for recording in arguments.recordings:
            producer.send(Delete(recording))
    return 0
