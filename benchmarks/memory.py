"""Peak memory after 1,000 hours, against that after 100. Each run is a process of its own."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import streamder
from benchmarks import inputs
from benchmarks.measure import Row
from samples import rttm


def hours(count):
    """Ten different simulated hours, over and over."""
    variety = [inputs.recording(inputs.HOUR, seed=seed) for seed in range(10)]
    for hour in range(count):
        start = hour * inputs.HOUR
        yield [[(speaker, start + a, start + b) for speaker, a, b in side] for side in variety[hour % 10]]


def peak_bytes(code, *arguments):
    """As Linux reports it from inside: a child's rusage would start from this process's own peak."""
    report = "lambda: print(open('/proc/self/status').read(), file=sys.stderr)"
    code = f"import atexit, sys; atexit.register({report}); {code}"
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", done.stderr)[1])


def as_main(module):
    return f"import runpy; runpy.run_module({module!r}, run_name='__main__')"


def evaluator(count):
    return peak_bytes(as_main("benchmarks.memory"), count)


def watch(count):
    with TemporaryDirectory() as folder:
        paths = Path(folder, "ref.rttm"), Path(folder, "hyp.rttm")
        with paths[0].open("w") as reference, paths[1].open("w") as hypothesis:
            for sides in hours(count):
                for file, turns in zip((reference, hypothesis), sides, strict=True):
                    file.write(rttm(turns))
        return peak_bytes(as_main("streamder"), "watch", "-r", paths[0], "-s", paths[1], "-c", 0.25, "--idle", 0)


def rows():
    for name, run in (("`Evaluator`", evaluator), ("`watch`", watch)):
        yield Row(f"Peak memory of {name}, 1,000 hours", run(1000), run(100), "at 100 hours", 1 / 1.1, in_bytes=True)


if __name__ == "__main__":
    live = streamder.Evaluator(collar=0.25)
    for hour, sides in enumerate(hours(int(sys.argv[1])), 1):
        for side, turns in zip((live.reference, live.hypothesis), sides, strict=True):
            for turn in turns:
                side.add(*turn)
        live.hypothesis.advance(hour * inputs.HOUR - 1, compute=360)
        live.snapshot().to_json()
