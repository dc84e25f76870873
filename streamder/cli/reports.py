"""`--html`."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from streamder.cli.terminal import progress
from streamder.core.errors import InputError
from streamder.corpus.leaderboard import Standing
from streamder.corpus.matching import TurnsByRecording, UemByRecording, match
from streamder.corpus.report import Report


def write_html(
    arguments: Namespace,
    reference: TurnsByRecording,
    hypotheses: Mapping[str, TurnsByRecording],
    uem: UemByRecording | None,
    reports: Mapping[str, Report],
    standings: list[Standing],
) -> None:
    from streamder.web.report import html_report

    systems = {
        system: (report, match(reference, hypotheses[system], uem, arguments.skip_unmatched)[0])
        for system, report in reports.items()
    }
    with progress("Drawing") as show:
        page = html_report(systems, standings, show)
    try:
        Path(arguments.html).write_bytes(page.encode())
    except OSError as error:
        raise InputError(f"{arguments.html}: {error.strerror}") from None
