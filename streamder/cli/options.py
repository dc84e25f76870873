"""Options that several commands share."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from streamder.core.model.errors import InputError
from streamder.core.model.settings import CONVENTIONS, DELAYS, REGIONS, FixedMapping, StreamSettings
from streamder.formats.fields import Fields
from streamder.formats.files import Paths, stem_of
from streamder.formats.reading import read_turns
from streamder.formats.recordings import Corpus
from streamder.formats.source import opened
from streamder.live.network import DEFAULT_PORT, DEFAULT_URL


def add_files(parser: ArgumentParser, hypothesis: str = "the system's turns") -> None:
    group = parser.add_argument_group("input (files, folders, or - for standard input)")
    group.add_argument(
        "-r", "--reference", nargs="+", action="extend", default=[], metavar="REF", help="the true turns"
    )
    group.add_argument("-s", "--hypothesis", nargs="+", action="extend", default=[], metavar="HYP", help=hypothesis)
    group.add_argument("-R", dest="reference_list", metavar="LIST", help="a file with a REF on each line")
    group.add_argument("-S", dest="hypothesis_list", metavar="LIST", help="a file with a HYP on each line")
    add_reading(group, "reference", "hypothesis")
    add_matching(group)


def add_reading(group: Any, *sides: str) -> None:
    for side in sides:
        group.add_argument(
            f"--{side}-fields",
            type=_fields,
            metavar="FIELD=NAME,...",
            help=f"what the {side}'s table or JSON holds, such as speaker=who,start=2,end=3,unit=ms",
        )
    group.add_argument("--pair-by-name", action="store_true", help="name recordings after their files, not their ids")


def read_side(arguments: Namespace, side: str, paths: Paths) -> Corpus:
    fields = getattr(arguments, f"{side}_fields")
    return read_turns(paths, is_reference=side == "reference", fields=fields, by_name=arguments.pair_by_name)


def add_matching(group: Any) -> None:
    group.add_argument("-u", "--uem", nargs="+", action="extend", help="the spans to score")
    group.add_argument("--skip-unmatched", action="store_true", help="leave out recordings whose ids do not match")


def files(arguments: Namespace) -> tuple[list[str], list[str]]:
    """The reference's paths and the hypothesis's."""
    references = arguments.reference + _listed(arguments.reference_list)
    hypotheses = arguments.hypothesis + _listed(arguments.hypothesis_list)
    if not references or not hypotheses:
        raise InputError("give a reference with -r or -R, and a hypothesis with -s or -S")
    if getattr(arguments, "audio", None) and not arguments.html:
        raise InputError("--audio is for the report: give --html too")
    require_one_stdin(*references, *hypotheses, *(arguments.uem or ()))
    return references, hypotheses


def require_one_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise InputError("standard input (-) can be read only once")


def system_name(path: str, *more: str) -> str:
    """Several files are named after the folder that has them."""
    if path == "-":
        return "system"
    if more:
        return Path(os.path.commonpath([os.path.abspath(each) for each in (path, *more)])).name or "system"
    return Path(path).resolve().name if Path(path).is_dir() else stem_of(Path(path))


def add_settings(parser: ArgumentParser, live: bool = False) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument(
        "-c", "--collar", type=float, metavar="SECONDS", help="left out on each side of every reference boundary"
    )
    regions = group.add_mutually_exclusive_group()
    regions.add_argument("--regions", choices=REGIONS, help="score time by its number of reference speakers")
    regions.add_argument("-1", dest="regions", action="store_const", const="nonoverlap", help="--regions nonoverlap")
    group.add_argument("--frame", type=float, metavar="SECONDS", help="score on a grid instead of exactly")
    group.add_argument("--convention", choices=CONVENTIONS, help="whose choices to follow; default is pyannote's")
    group.add_argument("--details", action="store_true", default=None, help="add JER, overlap DER, purity and more")
    group.add_argument("--mapping", type=_mapping, metavar="identity|HYP=REF,...", help="instead of the best one")
    if live:
        group.add_argument(
            "--lateness", type=float, metavar="SECONDS", help="how long to wait for turns that are out of order"
        )
        group.add_argument(
            "--history", type=float, metavar="SECONDS", help="how far back a turn may still come (default: a day)"
        )


def settings(arguments: Namespace) -> dict[str, Any]:
    """The settings that were given."""
    names = set(StreamSettings.__struct_fields__) - {"uem", "reference"}  # those two options name files
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def add_delays(parser: Any) -> None:
    parser.add_argument(
        "--delays",
        type=lambda text: tuple(dict.fromkeys(map(not_negative, text.split(",")))),
        default=DELAYS,
        metavar="D,...",
        help="for a timed run, score what was on show so many seconds later (default: 0.5,1,2,5)",
    )


def add_seed(parser: Any) -> None:
    parser.add_argument("--seed", type=whole, default=0, help="for resampling (default: %(default)s)")


def add_port(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=_port, default=DEFAULT_PORT, help="0 picks a free one (default: %(default)s)")


def add_html(parser: Any) -> None:
    parser.add_argument(
        "--html", type=_report_path, metavar="FILE", help="also write a report with the dashboard's views"
    )


def _report_path(text: str) -> Path:
    """Checked at once, so that no long run ends in a refusal."""
    from streamder.web.html import require_no_other_file

    try:
        require_no_other_file(Path(text))
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None
    return Path(text)


def add_audio(parser: Any) -> None:
    parser.add_argument(
        "--audio", nargs="+", action="extend", metavar="PATH", help="files or folders, to hear errors in the browser"
    )


def audio(arguments: Namespace) -> dict[str, Path]:
    """By the files' names."""
    if not arguments.audio:
        return {}
    from streamder.formats.audio import find_audio  # most commands need not load libsndfile

    return {name: file.path for name, file in find_audio(arguments.audio).items()}


def add_url(parser: ArgumentParser) -> None:
    parser.add_argument("--url", default=DEFAULT_URL, help="the server (default: %(default)s)")


def add_db(parser: ArgumentParser) -> None:
    parser.add_argument("--db", default="streamder.db", metavar="PATH", help="the journal (default: %(default)s)")


def add_interval(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--interval",
        type=not_negative,
        default=0.25,
        metavar="SECONDS",
        help="least time between a stream's snapshots (default: %(default)s)",
    )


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


def whole(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _port(text: str) -> int:
    if whole(text) > 65535:
        raise ArgumentTypeError(f"{text} is not a port from 0 to 65535")
    return int(text)


def _fields(text: str) -> Fields:
    try:
        return Fields.of(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None


def _mapping(text: str) -> FixedMapping:
    if text == "identity":
        return "identity"
    pairs = [[label.strip() for label in pair.split("=")] for pair in text.split(",")]
    if any(len(pair) != 2 for pair in pairs) or len({pair[0] for pair in pairs}) < len(pairs):
        raise ArgumentTypeError(f"{text!r} is not `identity`, or pairs like x=A,y=B with each label once")
    return {pair[0]: pair[1] for pair in pairs}


def _listed(file: str | None) -> list[str]:
    if file is None:
        return []
    with opened(Path(file)) as text:
        return [line.strip() for line in text if line.strip()]
