"""Options that several commands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from streamder.core.settings import REGIONS
from streamder.live.protocol import DEFAULT_PORT

SETTINGS = ("collar", "regions", "frame", "lateness")


def add_files(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("input (files, folders, or - for standard input)")
    group.add_argument("-r", "--reference", nargs="+", action="extend", required=True, metavar="REF")
    group.add_argument("-s", "--hypothesis", nargs="+", action="extend", required=True, metavar="HYP")
    group.add_argument("-u", "--uem", nargs="+", action="extend", help="the spans to score")
    group.add_argument("--skip-unmatched", action="store_true", help="leave out recordings whose ids do not match")


def add_settings(parser: ArgumentParser, live: bool = False) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument(
        "-c", "--collar", type=float, metavar="SECONDS", help="left out on each side of every reference boundary"
    )
    regions = group.add_mutually_exclusive_group()
    regions.add_argument("--regions", choices=REGIONS, help="score time by its number of reference speakers")
    regions.add_argument("-1", dest="regions", action="store_const", const="nonoverlap", help="--regions nonoverlap")
    group.add_argument("--frame", type=float, metavar="SECONDS", help="score on a grid instead of exactly")
    if live:
        group.add_argument(
            "--lateness", type=float, metavar="SECONDS", help="how long to wait for turns that are out of order"
        )


def settings(arguments: Namespace) -> dict[str, Any]:
    """The settings that were given."""
    return {name: value for name in SETTINGS if (value := getattr(arguments, name, None)) is not None}


def add_port(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=_port, default=DEFAULT_PORT, help="0 picks a free one (default: %(default)s)")


def add_speed(parser: ArgumentParser, default: float) -> None:
    parser.add_argument(
        "--speed",
        type=lambda text: math.inf if text == "max" else positive(text),
        default=default,
        metavar="N|max",
        help="times real time (default: %(default)g)",
    )


def positive(text: str) -> float:
    if (value := not_negative(text)) == 0:
        raise ArgumentTypeError("must be above 0")
    return value


def not_negative(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
