"""The tools that users have now, as whole processes on the same two files."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.commands import SPYDER, python, written
from benchmarks.measure import Row, best

MD_EVAL = Path("/usr/lib/sctk/bin/md-eval.pl")
PYANNOTE = """
import sys, warnings
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
warnings.simplefilter("ignore")
reference, hypothesis, metric = load_rttm(sys.argv[1]), load_rttm(sys.argv[2]), DiarizationErrorRate(collar=0.5)
for name in reference:
    metric(reference[name], hypothesis[name])
print(abs(metric))
"""


def rows():
    name = "VoxConverse" if "VoxConverse" in inputs.corpora() else "simulated clips"
    with TemporaryDirectory() as folder:
        reference, hypothesis = written(folder, inputs.corpora()[name], 1)
        options = ["-r", reference, "-s", hypothesis, "-c", "0.25"]
        rivals = {
            "`spyder`": partial(python, "-c", SPYDER, reference, hypothesis, "-c", 0.25),
            "pyannote.metrics": partial(python, "-c", PYANNOTE, reference, hypothesis),
        }
        if MD_EVAL.exists():
            rivals["md-eval"] = partial(subprocess.run, ["perl", MD_EVAL, *options], capture_output=True, check=True)
        ours, *theirs = best(partial(python, "-m", "streamder", "score", *options), *rivals.values(), rounds=2)
    for rival, seconds in zip(rivals, theirs, strict=True):
        yield Row(f"`streamder score`, {name}, collar 0.25", ours, seconds, rival, None)
