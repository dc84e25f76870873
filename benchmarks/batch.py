"""Finished recordings, through the library."""

from functools import partial

import spyder

import streamder
from benchmarks import inputs
from benchmarks.measure import Row, best

TARGETS = {"AMI": 10, "VoxConverse": 6}


def rows():
    for name, corpus in inputs.corpora().items():
        for collar in (0.0, 0.25):
            ours, theirs = (partial(scorer, *corpus, collar=collar) for scorer in (streamder.score_corpus, spyder.DER))
            assert abs(ours().overall.der - theirs()["Overall"].der) < 0.01, "the two are not doing the same work"
            yield Row(f"`score_corpus`, {name}, collar {collar:g}", *best(ours, theirs), "spy-der", TARGETS.get(name))
