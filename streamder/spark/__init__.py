"""Scoring on Spark, which does the partitioning, checkpoints and recovery. docs/spark.md is the manual."""

from importlib.util import find_spec

if not all(map(find_spec, ("pyspark", "pandas", "pyarrow"))):
    raise ImportError('streamder.spark needs the spark extra: in a clone, run pip install ".[spark]"')

from streamder.spark.batch import pool, score
from streamder.spark.sources import event_files, read_rttm
from streamder.spark.streaming import snapshots

__all__ = ["event_files", "pool", "read_rttm", "score", "snapshots"]
