"""Results as tables in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import Any

_RATES = {"der": "DER", "miss_rate": "Miss", "false_alarm_rate": "False alarm", "confusion_rate": "Confusion"}


def html_table(scores: Iterable[tuple[str, Any]], caption: object = "") -> str:
    head = "".join(f"<th>{title}</th>" for title in ("", *_RATES.values(), "Speech"))
    rows = [
        f"<tr><th>{escape(str(name))}</th>"
        + "".join("<td>–</td>" if (rate := getattr(score, part)) is None else f"<td>{rate:.2%}</td>" for part in _RATES)
        + f"<td>{score.total:.3f} s</td></tr>"
        for name, score in scores
    ]
    return f"<table><caption>{escape(str(caption))}</caption><tr>{head}</tr>{''.join(rows)}</table>"
