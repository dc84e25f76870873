"""A score as Spark columns. `json` holds all of it, under the names that it has everywhere else."""

from typing import Any

from streamder.core.model.results import Result, Score

SECONDS = Score.__struct_fields__
SCORE_COLUMNS = {
    "der": "double",
    **dict.fromkeys(SECONDS, "double"),
    "mapping": "map<string, string>",
    "notices": "array<string>",
}


def score_cells(result: Result) -> dict[str, Any]:
    return {name: getattr(result, name) for name in SCORE_COLUMNS} | {"settings": str(result.settings)}


def schema(columns: dict[str, str]) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in columns.items())
