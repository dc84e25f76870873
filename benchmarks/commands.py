"""Whole processes, from files."""

import compileall
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamder
from benchmarks import inputs
from benchmarks.measure import Row, best
from benchmarks.memory import as_main, peak_bytes
from samples import rttm

SPYDER = "from spyder.der import compute_der_from_rttm as main; main()"


compileall.compile_dir(Path(streamder.__file__).parent, quiet=1)  # as installing does, and has done for the others


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)


def written(folder, corpus, copies):
    paths = Path(folder, "ref.rttm"), Path(folder, "hyp.rttm")
    for path, side in zip(paths, corpus, strict=True):
        path.write_text(
            "".join(rttm(turns, f"{name}_{copy}") for copy in range(copies) for name, turns in side.items())
        )
    return paths


def option_rows(name, reference, hypothesis):
    score = partial(python, "-m", "streamder", "score", "-r", reference, "-s", hypothesis)
    report = reference.with_name("report.html")
    plain, html, clock = best(score, partial(score, "--html", report), partial(score, "--clock-check"), rounds=3)
    yield Row(f"`score --html`, {name}", html, plain, "`score`", 1 / 3)
    yield Row("The size of that report", report.stat().st_size, 4e6, "allowed", 1, in_bytes=True)
    yield Row(f"`score --clock-check`, {name}", clock, plain, "`score`", 1 / 2)


def rows():
    with TemporaryDirectory() as folder:
        for name in ("VoxConverse", "simulated clips"):
            if name in inputs.corpora():
                reference, hypothesis = written(folder, inputs.corpora()[name], 10)
                score, work = ["score", "-r", reference, "-s", hypothesis], f"`streamder score`, {name} × 10"
                rivals = (
                    partial(python, "-m", "streamder", *score),
                    partial(python, "-c", SPYDER, reference, hypothesis),
                )
                yield Row(work, *best(*rivals, rounds=4), "`spyder`", 2.5)
                peaks = peak_bytes(as_main("streamder"), *score), peak_bytes(SPYDER, reference, hypothesis)
                yield Row(f"Peak memory of {work}", *peaks, "`spyder`", 1, in_bytes=True)
                yield from option_rows(name, *written(folder, inputs.corpora()[name], 1))

        reference, hypothesis = written(folder, inputs.simulated(1, 30, 2), 1)
        tiny, importing, helping = best(
            partial(python, "-m", "streamder", "score", "-r", reference, "-s", hypothesis),
            partial(python, "-c", "import scipy.optimize"),
            partial(python, "-m", "streamder", "--help"),
            rounds=4,
        )
        yield Row("`streamder score`, a tiny file", tiny, importing + 0.15, "importing scipy.optimize, plus 0.15 s", 1)
        yield Row("`streamder --help`", helping, importing, "importing scipy.optimize", None)
