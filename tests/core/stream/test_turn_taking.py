import random
from itertools import pairwise

import pytest

from streamder import Evaluator


@pytest.mark.parametrize("seed", range(30))
def test_speakers_and_their_changes_with_no_reference(seed):
    rng, live = random.Random(seed), Evaluator(reference=False)
    seconds = [rng.choice(["a", "b", "c", None]) for _ in range(40)]
    for second, speaker in enumerate(seconds):
        if speaker:
            live.hypothesis.add(speaker, second, second + 1)
        live.hypothesis.advance(second + 1)
        if rng.random() < 0.3:
            live.snapshot()
        if rng.random() < 0.1:
            live = Evaluator.from_bytes(live.to_bytes())
    live.hypothesis.close()
    heard, now = [speaker for speaker in seconds if speaker], live.snapshot()
    assert (now.speaker_count, now.speaker_changes) == (len(set(heard)), sum(a != b for a, b in pairwise(heard)))
