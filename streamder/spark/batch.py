"""DataFrames of finished turns to one row of results for each recording and system."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from streamder.core.model.errors import InputError, named_in_errors, shown
from streamder.core.model.results import Score
from streamder.core.model.settings import Settings
from streamder.corpus.pairing import choose, paired, pairing_notices
from streamder.corpus.scoring import score_corpus
from streamder.formats import fields
from streamder.formats.columns import UNKNOWN_SPEAKER
from streamder.spark.rows import SCORE_COLUMNS, SECONDS, schema, score_cells

_UNNAMED = "system"


def score(
    reference: DataFrame,
    hypothesis: DataFrame,
    *,
    uem: DataFrame | None = None,
    skip_unmatched: bool = False,
    **settings: Any,
) -> DataFrame:
    """As `score_corpus`, for each `system` of the hypothesis. The ids are checked now, and the turns when it runs."""
    Settings(**settings)
    tables = {"reference": reference, "hypothesis": hypothesis} | ({} if uem is None else {"uem": uem})
    tables = {role: _standard(table, role) for role, table in tables.items()}
    systems = _match_ids(tables, skip_unmatched)

    rows = _gathered(tables, "reference")
    if uem is not None:
        rows = rows.join(_gathered(tables, "uem"), "recording", "right")
    rows = rows.withColumn("system", sql.explode(sql.lit(systems)))
    rows = rows.join(_gathered(tables, "hypothesis"), ["recording", "system"], "left")
    return rows.mapInPandas(partial(score_rows, settings), schema(COLUMNS))


def pool(results: DataFrame) -> DataFrame:
    """Each system's corpus score, from the rows of `score` or of `snapshots`.

    Streams that were not scored against their recording's latest reference are pooled apart, as `other_reference`.
    """
    if "type" in results.columns:
        results = _last_snapshots(results)
    other = sql.coalesce("other_reference", sql.lit(False)) if "other_reference" in results.columns else sql.lit(False)
    grouped = results.groupBy("system", "settings", other.alias("other_reference"))
    scores = grouped.agg(sql.collect_list(sql.struct(*SECONDS)).alias("scores"))
    pooled = sql.udf(_pooled, schema(dict.fromkeys(("der", *SECONDS), "double")), useArrow=False)("scores")
    rows = scores.withColumns({"recordings": sql.size("scores").cast("bigint"), "pooled": pooled})
    return rows.select("system", "recordings", "pooled.*", "settings", "other_reference")


def _last_snapshots(rows: DataFrame) -> DataFrame:
    """Each stream's last row, unless that says that its run was replaced or deleted, or has failed or expired."""
    within_event = sql.array_position(sql.lit(["replaced", "snapshot", "expired", "deleted"]), rows["type"])
    order = sql.struct(*[name for name in ("since", "events") if name in rows.columns], within_event)
    streams = rows.where(rows["type"] != "error").groupBy("recording", "system")
    last = streams.agg(sql.max_by(sql.struct(*rows.columns), order).alias("last")).select("last.*")
    failed = sql.coalesce("failed", sql.lit(False)) if "failed" in rows.columns else sql.lit(False)
    return last.where((last["type"] == "snapshot") & ~failed)


def _pooled(rows: list[tuple[float, float, float, float]]) -> dict[str, Any]:
    return Score.pooled([Score(*row) for row in rows]).to_dict()


def _standard(table: DataFrame, role: str) -> DataFrame:
    """The columns that are needed, by our names, with times in seconds."""
    with named_in_errors(role):
        if not isinstance(table, DataFrame):
            raise InputError(f"expected a Spark DataFrame, such as `read_rttm` gives, not {shown(table)}")
        places = fields.locate(table.columns, fields.TURN_FIELDS | {"system": "system"})
        needed = ["recording", "start", "end"] if role == "uem" else ["recording", *fields.lacking(places)]
        if missing := [field for field in needed if field not in places]:
            raise InputError(f"no column for {' and '.join(missing)} among {shown(table.columns)}")
    chosen = {"system": sql.lit(_UNNAMED)}
    for field, (index, per_second) in places.items():
        column = sql.col(f"`{table.columns[index].replace('`', '``')}`")
        if field in ("start", "end", "duration"):
            chosen[field] = column.try_cast("double") / (per_second or 1)  # a null is refused by name
        elif field == "speaker":
            chosen[field] = sql.when(~column.cast("string").isin("", UNKNOWN_SPEAKER), column.cast("string"))
        else:
            chosen[field] = column.cast("string")
    if role != "hypothesis":
        del chosen["system"]
    return table.select([column.alias(field) for field, column in chosen.items()])


def _match_ids(tables: dict[str, DataFrame], skip_unmatched: bool) -> list[str]:
    """Pair ids in the tables, or refuse them, as `score_corpus` does. Returns the systems."""
    found = {role: table.select(_keys(role)).distinct().collect() for role, table in tables.items()}
    for role, rows in found.items():
        if any(None in tuple(row) for row in rows):
            raise InputError(f"{role}: a row has no {' or no '.join(_keys(role))}")
    answered: defaultdict[str, list[str]] = defaultdict(list)
    for recording, system in found.pop("hypothesis"):
        answered[system].append(recording)
    ids = {role: {row.recording for row in rows} for role, rows in found.items()}
    remarks = []
    if "uem" in ids and (pairs := paired(ids["reference"], ids["uem"])):
        tables["uem"], ids["uem"] = _renamed(tables["uem"], list(pairs.items())), {pairs.get(n, n) for n in ids["uem"]}
        remarks += pairing_notices("UEM", pairs)
    systems, renamed = sorted(answered) or [_UNNAMED], []
    for system in systems:
        pairs = paired(ids["reference"] | ids.get("uem", set()), set(answered[system]))
        renamed += [(old, system, new) for old, new in pairs.items()]
        with named_in_errors(f"system {shown(system)}"):
            own = [pairs.get(name, name) for name in answered[system]]
            _, notices = choose(ids["reference"], own, ids.get("uem"), skip_unmatched)
        remarks += [f"{system}: {notice}" for notice in notices + pairing_notices("hypothesis", pairs)]
    if renamed:
        tables["hypothesis"] = _renamed(tables["hypothesis"], renamed)
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)
    return systems


def _renamed(table: DataFrame, ids: Sequence[tuple[str, ...]]) -> DataFrame:
    """`ids` have each recording, its system if the table has that column, and its new id."""
    keys = [key for key in _keys("hypothesis") if key in table.columns]
    joined = table.join(sql.broadcast(table.sparkSession.createDataFrame(ids, [*keys, "paired"])), keys, "left")
    return joined.withColumn("recording", sql.coalesce("paired", "recording")).drop("paired")


def _keys(role: str) -> list[str]:
    return ["recording", "system"] if role == "hypothesis" else ["recording"]


def _gathered(tables: dict[str, DataFrame], role: str) -> DataFrame:
    """One row a recording, with an array for each field, such as `reference_start`."""
    table, keys = tables[role], _keys(role)
    rest = [field for field in table.columns if field not in keys]
    # In a struct, as `collect_list` would drop a bare null.
    listed = table.groupBy(keys).agg(sql.collect_list(sql.struct(rest)).alias("rows"))
    return listed.select(*keys, *[listed["rows"][field].alias(f"{role}_{field}") for field in rest])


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
