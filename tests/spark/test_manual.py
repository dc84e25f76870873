import json
import re

from samples import HYPOTHESIS, REFERENCE, parts, rttm
from servers import eventually, whole
from streamder import score


def test_the_manuals_examples_run(spark, on_spark, write, tmp_path, request, capsys):
    write("reference.rttm", rttm(REFERENCE))
    write("system.rttm", rttm(HYPOTHESIS))
    write("events/1.jsonl", "\n".join(map(json.dumps, [*whole("reference", REFERENCE), *whole("s", HYPOTHESIS)])))
    page = (request.config.rootpath / "docs/spark.md").read_text("utf-8").replace('"calls/', f'"{tmp_path}/')
    expected, names = score(REFERENCE, HYPOTHESIS, collar=0.25), {}

    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    eventually(lambda: names["query"].lastProgress, 120)
    names["query"].stop()

    assert str(expected.der) in capsys.readouterr().out
    pooled = on_spark.pool(spark.read.parquet(str(tmp_path / "scores")).where("finished")).first()
    assert parts(pooled.asDict()) == parts(expected)
