"""A stream of protocol events to a stream of snapshots, keyed by recording."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from streamder.core.model.errors import InputError, shown
from streamder.core.model.events import MAX_NAME
from streamder.core.model.settings import DAY, StreamSettings
from streamder.live.protocol import MAX_MESSAGE_BYTES
from streamder.spark.rows import schema
from streamder.spark.state import COLUMNS, Line, RecordingState, Timeouts

_BYTE_FOR_BYTE = "ISO-8859-1"


def snapshots(
    events: DataFrame,
    *,
    order: str = "offset",
    timers: bool = True,
    linger: float = 300.0,
    idle: float = 3600.0,
    remember: float = DAY,
    **settings: Any,
) -> DataFrame:
    """A row for each stream that a micro-batch changes, and for each event that is refused.

    `value` holds one event or JSON Lines, and the column `order` their sequence. `settings` are as a server's.
    """
    if not getattr(events, "isStreaming", False):
        raise InputError("events must be a streaming DataFrame, from readStream; `score` takes finished turns")
    for name, meaning in (("value", "the events' JSON"), (order, "their sequence, which Spark does not keep")):
        if name not in events.columns:
            raise InputError(f"no column {shown(name)} among {shown(events.columns)}, to hold {meaning}")
    defaults = StreamSettings(**settings)
    update = partial(_update, defaults, Timeouts.of(linger, idle, remember), timers)
    timeout = GroupStateTimeout.ProcessingTimeTimeout if timers else GroupStateTimeout.NoTimeout
    by_recording = _lines(events, order).groupBy("recording")
    return by_recording.applyInPandasWithState(update, schema(COLUMNS), "saved binary", "append", timeout)


def _lines(events: DataFrame, order: str) -> DataFrame:
    """One row an event, with the recording that it seems to be about. Its bytes are unchanged, valid or not."""
    text = sql.decode(sql.coalesce(sql.col("value").cast("binary"), sql.lit(b"null")), _BYTE_FOR_BYTE)
    producer = sql.col("producer").cast("string") if "producer" in events.columns else sql.lit(None)
    lines = events.select(
        events[order].alias("order"),
        sql.coalesce(producer, sql.lit("")).alias("producer"),
        sql.posexplode(sql.split(sql.regexp_replace(text, "^\xef\xbb\xbf", ""), "\n")).alias("position", "line"),
    ).where(sql.col("line").rlike(r"\S"))
    event = sql.encode(sql.substring("line", 1, MAX_MESSAGE_BYTES + 1), _BYTE_FOR_BYTE)
    named = sql.get_json_object(sql.make_valid_utf8(event.cast("string")), "$.recording")
    recording = sql.substring(named, 1, MAX_NAME)
    return lines.select(recording.alias("recording"), "order", "position", event.alias("event"), "producer")


def _update(
    defaults: StreamSettings,
    timeouts: Timeouts,
    timers: bool,
    key: Any,
    batches: Iterable[pd.DataFrame],
    state: GroupState,
) -> Iterator[pd.DataFrame]:
    recording = RecordingState(key[0], state.get[0] if state.exists else None, defaults, timeouts)
    rows = recording.time_out() if state.hasTimedOut else recording.hear(_in_order(batches))
    if kept := recording.kept():
        saved, seconds = kept
        state.update((saved,))
        if timers:
            state.setTimeoutDuration(max(round(1000 * seconds), 1))
    elif state.exists:
        state.remove()
    if rows:
        yield pd.DataFrame(rows, columns=list(COLUMNS), dtype=object)


def _in_order(batches: Iterable[pd.DataFrame]) -> list[Line]:
    """Ties fall to the text, so that a micro-batch that is run again gives the same rows."""
    rows = [row for batch in batches for row in batch.to_numpy().tolist()]
    unplaced = [Line(bytes(event), producer, False) for _, order, _, event, producer in rows if pd.isna(order)]
    placed = sorted(row[1:] for row in rows if not pd.isna(row[1]))
    return unplaced + [Line(bytes(event), producer, True) for _, _, event, producer in placed]
