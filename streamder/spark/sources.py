"""Files as the DataFrames that `score` and `snapshots` take."""

from collections.abc import Iterable, Iterator
from functools import partial
from os import PathLike, fspath
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from streamder.core.model.errors import InputError, shown
from streamder.core.model.ticks import SECOND
from streamder.formats import rttm
from streamder.formats.columns import times_in


def read_rttm(session: SparkSession, path: str | PathLike[str]) -> DataFrame:
    """The turns of an RTTM file, or of every file in a folder, each line read as `streamder score` reads it."""
    lines = session.read.text(fspath(path), recursiveFileLookup=True)
    return lines.mapInPandas(
        partial(_turns, fspath(path)), "recording string, speaker string, start double, end double"
    )


def event_files(session: SparkSession, folder: str | PathLike[str], **options: Any) -> DataFrame:
    """The JSON Lines files that appear in a folder, oldest first. `options` are those of Spark's file source."""
    options = {"maxFileAge": "36500d"} | options  # or Spark passes over files a week older than the newest
    files = session.readStream.options(**options).text(fspath(folder), wholetext=True)
    written = sql.lpad(sql.unix_micros("_metadata.file_modification_time").cast("string"), 20, "0")
    return files.select("value", sql.concat(written, sql.col("_metadata.file_path")).alias("offset"))


def _turns(path: str, batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for batch in batches:
        lines = batch["value"].tolist()
        refuse = partial(_refuse, path, lines)
        for columns in rttm.parse(lines, refuse):
            if columns.lines:
                starts, ends = times_in(columns, refuse) / SECOND
                yield pd.DataFrame(
                    {"recording": columns.recordings, "speaker": columns.speakers, "start": starts, "end": ends}
                )


def _refuse(path: str, lines: list[str], number: int, cause: object) -> None:
    """By its text, as a worker that reads part of a file does not know the line's number."""
    raise InputError(f"{path}, line {shown(lines[number - 1])}: {cause}")
