"""Results as CSV, in which text stays text."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from streamder.core.model.errors import printable
from streamder.core.model.settings import BY_REGION

_NESTED = (*BY_REGION, "frames", "latency_percentiles")


def to_csv(rows: Sequence[dict[str, Any]]) -> str:
    flat = [_flattened(row) for row in rows]
    out = io.StringIO()
    writer = csv.DictWriter(out, list({name: None for row in flat for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return out.getvalue().rstrip("\n")


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if name in _NESTED:
            flat |= {f"{name}_{part}": figure for part, figure in (value or {}).items()}
        elif name == "at_delay":
            flat |= {f"der_after_{score['delay']:g}s": score["der"] for score in value}
        elif isinstance(value, str):
            # A spreadsheet would run these as formulas.
            flat[name] = "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
        elif not isinstance(value, dict | list | tuple):
            flat[name] = value
    return flat
