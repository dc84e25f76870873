"""Real Spark on loopback: in local mode, or as a master with workers."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from servers import eventually

ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}


@contextmanager
def session(master, folder, partitions=2):
    from pyspark.sql import SparkSession

    os.environ.update(ENVIRONMENT)
    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": partitions,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with SparkSession.builder.master(master).config(map=options).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("OFF")
        yield spark


@contextmanager
def _daemon(name, log, ready, *arguments):
    """Yields its process, which leads a group of its own, and the match for `ready` in its log."""
    import pyspark

    home = Path(pyspark.__file__).parent
    command = [home / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", "127.0.0.1", "--webui-port", "0"]
    environment = os.environ | ENVIRONMENT | {"SPARK_HOME": str(home)}
    environment["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with log.open("w") as out:
        process = subprocess.Popen(
            [*command, *arguments], stdout=out, stderr=out, env=environment, cwd=log.parent, start_new_session=True
        )
    try:
        yield process, eventually(lambda: re.search(ready, log.read_text()))
    finally:
        kill(process)


def kill(process):
    """With its executors, as when a machine dies."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def cluster(folder, workers):
    """Yields the master's URL, and the processes of its one-core workers."""
    with ExitStack() as running:
        master = _daemon("master.Master", folder / "master.log", r"master at (spark://\S+)", "--port", "0")
        url = running.enter_context(master)[1][1]
        started = []
        for number in range(workers):
            options = "--cores", "1", "--memory", "2g", "--work-dir", folder / f"worker{number}", url
            worker = _daemon("worker.Worker", folder / f"worker{number}.log", "Successfully registered", *options)
            started.append(running.enter_context(worker)[0])
        yield url, started
