"""Results for other programs: CSV, and md-eval's lines."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from streamder.cli.terminal import printable
from streamder.core.errors import InputError
from streamder.core.settings import BY_REGION
from streamder.corpus.report import Overall

_NESTED = (*BY_REGION, "frames")


def to_csv(rows: Sequence[dict[str, Any]]) -> str:
    flat = [_flattened(row) for row in rows]
    out = io.StringIO()
    writer = csv.DictWriter(out, list({name: None for row in flat for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return out.getvalue().rstrip("\n")


def md_eval(overall: Overall) -> str:
    """The lines that recipes grep for, to the character."""
    if not overall.total or overall.ratios is None:
        raise InputError("no reference speech is scored, and md-eval's format has no way to say so")
    _, voiced = overall.ratios.detection_error
    lines = [("SCORED SPEAKER TIME", overall.total, 100 * overall.total * 1e6 / voiced, "speech")] + [
        (name, seconds, 100 * seconds / overall.total, "speaker time")
        for name, seconds in (
            ("MISSED SPEAKER TIME", overall.miss),
            ("FALARM SPEAKER TIME", overall.false_alarm),
            (" SPEAKER ERROR TIME", overall.confusion),
        )
    ]
    return "\n".join(
        [
            *[f"{name} ={time:10.2f} secs ({share:5.1f} percent of scored {of})" for name, time, share, of in lines],
            "-" * 45,
            f" OVERALL SPEAKER DIARIZATION ERROR = {100 * overall.error / overall.total:.2f}"
            " percent of scored speaker time  `(ALL)",
        ]
    )


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if name in _NESTED:
            flat |= {f"{name}_{part}": figure for part, figure in (value or {}).items()}
        elif isinstance(value, str):
            # A spreadsheet would run these as formulas.
            flat[name] = "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
        elif not isinstance(value, dict | list | tuple):
            flat[name] = value
    return flat
