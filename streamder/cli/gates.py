"""Thresholds that turn a score into an exit status."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection, Mapping

from streamder.cli import options
from streamder.cli.console import tell
from streamder.core.model.errors import InputError
from streamder.corpus.report import Overall, Report


def configure(parser: ArgumentParser, times: bool = True) -> None:
    group = parser.add_argument_group("timing and gates (a failed gate exits 1)")
    options.add_delays(group)
    if times:
        group.add_argument("--times", metavar="CSV", help="seconds: columns recording, compute, audio, system")
    group.add_argument("--max-der", type=_rate, metavar="RATE", help="such as 0.25 or 25%%")
    group.add_argument("--max-rtf", type=options.not_negative, metavar="RTF", help="the mean over recordings")


def require_rtf(arguments: Namespace, reports: Collection[Report]) -> None:
    if arguments.max_rtf is not None and all(report.recordings and report.overall.rtf is None for report in reports):
        raise InputError("--max-rtf needs processing times: give them with --times, or score the events of a timed run")


def status(arguments: Namespace, scores: Mapping[str, Overall]) -> int:
    """A figure that is undefined fails its gate."""
    failures = [
        f"{name}: {figure} is {'undefined' if value is None else format(value, '.6g')}, and may be at most {most:g}"
        for name, overall in scores.items()
        for figure, value, most in (("DER", overall.der, arguments.max_der), ("RTF", overall.rtf, arguments.max_rtf))
        if most is not None and (value is None or round(value, 12) > most)
    ]
    tell("failed", *failures)
    return 1 if failures else 0


def _rate(text: str) -> float:
    value = options.not_negative(text.removesuffix("%"))
    if text.endswith("%"):
        return round(value / 100, 12)
    if value > 1:
        raise ArgumentTypeError(f"{text} would allow a DER of {value:.0%}: write {text}% or {value / 100:g}")
    return value
