"""Score ten simulated hours as they go by, and look at each hour on its own."""

import streamder
from streamder.simulation import System, conversation

HOUR = 3600

live = streamder.Evaluator(collar=0.25)
system = System()
for hour in range(10):
    # Stands for the next piece of a recording, and for a diarizer's answer to it.
    start = hour * HOUR
    piece = [(speaker, start + a, start + b) for speaker, a, b in conversation(HOUR, seed=hour)]
    for turn in piece:
        live.reference.add(*turn)
    for turn in system.diarize(piece):
        live.hypothesis.add(*turn)
    print(f"hour {hour + 1:2}: DER {live.window(start).der:.2%}, so far {live.snapshot().der:.2%}")

print(live.finish())
