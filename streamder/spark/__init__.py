"""Scoring on Spark, which does the partitioning, checkpoints and recovery. docs/spark.md is the manual."""

from importlib.util import find_spec

if not all(map(find_spec, ("pyspark", "pandas", "pyarrow"))):
    raise ImportError('streamder.spark needs the spark extra: in a clone, run pip install ".[spark]"')

from streamder.spark.batch import pool, score
from streamder.spark.streaming import event_files, snapshots

__all__ = ["event_files", "pool", "score", "snapshots"]
