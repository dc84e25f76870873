"""What is scored: the public corpora if they are there, and simulated ones always."""

from functools import cache
from pathlib import Path

import streamder
from streamder.simulation import System, conversation

DATA = Path(__file__).parents[2] / "shared" / "data"
HOUR = 3600


def recording(seconds, speakers=4, seed=0):
    reference = list(conversation(seconds, speakers, seed))
    return reference, list(System(seed=seed).diarize(reference))


def simulated(count, seconds, speakers):
    pairs = {f"r{seed}": recording(seconds, speakers, seed) for seed in range(count)}
    return [{name: pair[side] for name, pair in pairs.items()} for side in (0, 1)]


def public(folder):
    corpora = [streamder.read_turns(DATA / folder / name) for name in ("reference.rttm", "diart-0.5s.rttm")]
    return [{name: list(turns) for name, turns in corpus.items()} for corpus in corpora]


@cache
def corpora():
    """Name to reference and hypothesis, as tuples."""
    found = {"AMI": public("ami"), "VoxConverse": public("voxconverse")} if DATA.is_dir() else {}
    return found | {"simulated meetings": simulated(16, 2000, 4), "simulated clips": simulated(232, 400, 7)}


def hours():
    """Name to one hour's reference and hypothesis."""
    found = {"simulated": recording(HOUR)}
    if DATA.is_dir():
        found["AMI"] = [first_hour(corpus, corpora()["AMI"][0]) for corpus in corpora()["AMI"]]
    return found


def first_hour(corpus, reference):
    """Meetings laid end to end."""
    turns, offset = [], 0.0
    for name in sorted(reference):
        turns += [(speaker, offset + start, min(offset + end, HOUR)) for speaker, start, end in corpus[name]]
        offset += max(end for _, _, end in reference[name])
    return [turn for turn in turns if turn[1] < HOUR]
