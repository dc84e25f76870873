import os
import shutil

import pytest

import clusters
from queries import Pipeline


@pytest.fixture(scope="session")
def on_spark():
    """The module under test."""
    for module in ("pyspark", "pandas", "pyarrow"):
        pytest.importorskip(module, reason=f"{module} is not installed (the spark extra)")
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        pytest.skip("Spark needs Java, which is not on the PATH")
    from streamder import spark

    return spark


@pytest.fixture(scope="module")
def spark(on_spark, tmp_path_factory):
    with clusters.session("local[2]", tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture
def pipeline(spark, tmp_path):
    return Pipeline(spark, tmp_path)
