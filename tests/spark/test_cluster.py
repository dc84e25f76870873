"""AMI on a standalone cluster of two workers, through a restart and the loss of a worker."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import clusters
import streamder
from queries import Pipeline
from samples import parts
from servers import eventually
from streamder.client.playback import steps
from streamder.live.protocol import Open, encode

pytestmark = pytest.mark.cluster


@pytest.fixture
def standalone(on_spark, tmp_path):
    """A session, and a function that kills a worker while both are running tasks."""
    with clusters.cluster(tmp_path, 2) as (url, workers), clusters.session(url, tmp_path, partitions=4) as spark:
        tracker = spark.sparkContext.statusTracker()

        def busy():
            return [executor.numRunningTasks for executor in tracker.getExecutorInfos() if executor.numRunningTasks]

        def kill_a_worker():
            eventually(lambda: len(busy()) == 2, 120)
            clusters.kill(workers[0])
            eventually(lambda: len(tracker.getExecutorInfos()) == 2)  # the driver, and the one that is left

        eventually(lambda: len(tracker.getExecutorInfos()) == 3)
        yield spark, kill_a_worker


@pytest.fixture
def ami(data, cli):
    """The reference, hypothesis and UEM files, and what `streamder score` says of them."""
    files = [data / "ami" / name for name in ("reference.rttm", "diart-5.0s.rttm", "all.uem")]
    out = cli("score", "-r", files[0], "-s", files[1], "-u", files[2], "-c", 0.25, "--format", "json").out
    return files, json.loads(out)


def test_batch(ami, standalone, on_spark):
    (files, expected), (spark, kill_a_worker) = ami, standalone
    uem = spark.read.csv(str(files[2]), "recording string, channel string, start double, end double", sep=" ")

    def check():
        results = on_spark.score(*[on_spark.read_rttm(spark, file) for file in files[:2]], uem=uem, collar=0.25)
        assert {row.recording: json.loads(row.json) for row in results.collect()} == expected["recordings"]
        assert parts(on_spark.pool(results).first().asDict()) == parts(expected["overall"])

    check()
    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_a_worker)
        check()
        killing.result()


def test_stream(ami, standalone, on_spark, tmp_path):
    (files, expected), (spark, kill_a_worker) = ami, standalone
    parts_of_ten_minutes = [[] for _ in range(6)]
    for name, spans in streamder.read_uem(files[2]).items():
        parts_of_ten_minutes[0].append(encode(Open(name, collar=0.25, uem=spans)))
    for source, file in zip(("reference", "diart"), files, strict=False):
        for name, turns in streamder.read_turns(file).items():
            for now, messages in steps(name, source, turns):
                parts_of_ten_minutes[min(int(now // 600), 5)] += map(encode, messages)
    pipeline = Pipeline(spark, tmp_path)

    with pipeline.running(files=1):
        pipeline.send(*parts_of_ten_minutes[0])
        pipeline.until("snapshot", 16)
    pipeline.send(*parts_of_ten_minutes[1])
    with pipeline.running(files=1):
        pipeline.until("snapshot", 32)
        for part in parts_of_ten_minutes[2:]:
            pipeline.send(*part)
        kill_a_worker()
        assert sum(row["finished"] for row in pipeline.rows("snapshot")) < 16
        finals = pipeline.until("snapshot", 16, finished=True)
        assert pipeline.rows("error") == []

    assert len(finals) == 16
    for row in finals:
        result = expected["recordings"][row["recording"]]
        assert (parts(row), row["der"], row["mapping"]) == (parts(result), result["der"], result["mapping"])
    pooled = on_spark.pool(spark.read.json(str(tmp_path / "out")).where("finished")).first()
    assert (parts(pooled.asDict()), pooled.der) == (parts(expected["overall"]), expected["overall"]["der"])
