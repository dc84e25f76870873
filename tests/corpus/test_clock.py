import pytest

import streamder
from streamder.simulation import System, conversation


@pytest.mark.parametrize("corpus", ["simulated", "AMI"])
def test_clock_check_follows_a_shift(corpus, request):
    if corpus == "AMI":
        ami = request.getfixturevalue("data") / "ami"
        reference, hypothesis = (streamder.read_turns(ami / f"{name}.rttm") for name in ("reference", "diart-0.5s"))
    else:
        reference = {"r": list(conversation(600))}
        hypothesis = {"r": list(System(lag=0.1).diarize(reference["r"]))}
    late = {name: [(s, a + 0.25, b + 0.25) for s, a, b in turns] for name, turns in hypothesis.items()}
    before, after = streamder.check_clock(reference, hypothesis), streamder.check_clock(reference, late)
    assert after.offset - before.offset == pytest.approx(0.25, abs=0.03)
    assert after.der < after.der_as_given == streamder.score_corpus(reference, late).overall.der
    assert (after.at_limit, streamder.check_clock(reference, late, within=0.1).at_limit) == (False, True)
