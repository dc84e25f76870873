"""On a worker: rows that each hold a recording's turns, to rows of results."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from streamder.core.errors import named_in_errors, shown
from streamder.corpus.scoring import score_corpus
from streamder.spark.rows import SCORE_COLUMNS, score_cells

COLUMNS = {"recording": "string", "system": "string", **SCORE_COLUMNS, "settings": "string", "json": "string"}


def score_rows(settings: dict[str, Any], batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for batch in batches:
        for system, rows in batch.groupby("system"):
            uem = None
            if "uem_start" in rows:
                uem = {name: zip(of["start"], of["end"], strict=True) for name, of in _columns(rows, "uem").items()}
            with named_in_errors(f"system {shown(system)}"):
                report = score_corpus(_columns(rows, "reference"), _columns(rows, "hypothesis"), uem=uem, **settings)
            cells = [
                {"recording": recording, "system": system, **score_cells(result), "json": result.to_json()}
                for recording, result in report.recordings.items()
            ]
            yield pd.DataFrame(cells)


def _columns(rows: pd.DataFrame, role: str) -> dict[str, dict[str, Any]]:
    """Each recording's arrays by field, for those that have any."""
    arrays = {name.partition("_")[2]: rows[name].tolist() for name in rows.columns if name.startswith(f"{role}_")}
    return {
        recording: {field: column[index] for field, column in arrays.items()}
        for index, recording in enumerate(rows["recording"])
        if arrays["start"][index] is not None
    }
