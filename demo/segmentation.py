"""A small streaming diarizer on the pyannote segmentation model (Plaquet and Bredin; MIT), as exported to ONNX.

    pip install ".[demo]"
    streamder run demo/segmentation.py:diarize --audio AUDIO -r REFERENCE --set lookahead=0,1

The model tells up to three speakers apart within ten seconds. It has no memory of voices, so speakers are followed from
one window to the next by when they talk, and one who returns after a long silence may get another's label.
"""

from functools import cache

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from scipy.optimize import linear_sum_assignment

RATE, WINDOW = 16000, 10.0
STEP, FIRST = 270 / RATE, 495.5 / RATE  # seconds between the model's frames, and the middle of its first
FRAME = 0.02  # our own grid
# Which of three speakers talk in each of the model's seven classes.
CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]])


@cache
def model():
    return onnxruntime.InferenceSession(hf_hub_download("onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx"))


def diarize(audio, hypothesis, threshold=0.5, lookahead=0.0, speakers=4):
    assert audio.rate == RATE, "the model needs --rate 16000"
    session = model()
    window = np.zeros(round(WINDOW * RATE), np.float32)
    frames = round(WINDOW / FRAME)
    talking = np.zeros((frames, speakers), bool)  # the window's frames, by label
    last_heard = np.full(speakers, -1.0)
    now = written = 0  # in frames

    def write_until(end):
        nonlocal written
        new = talking[frames - (now - written) : frames - (now - end)]
        labels, edges = np.diff(new.T, prepend=False, append=False).nonzero()
        for label, (start, stop) in zip(labels[::2], edges.reshape(-1, 2), strict=True):
            hypothesis.add(f"speaker{label}", (written + start) * FRAME, (written + stop) * FRAME)
        written = end
        hypothesis.advance(end * FRAME)

    for chunk in audio:
        window = np.concatenate((window, chunk))[-len(window) :]
        moved, now = round(audio.time / FRAME) - now, round(audio.time / FRAME)
        [[scores]] = session.run(None, {"input_values": window[None, None]})
        nearest = np.clip(np.rint(((np.arange(frames) + 0.5) * FRAME - FIRST) / STEP).astype(int), 0, len(scores) - 1)
        local = (np.exp(scores) @ CLASSES)[nearest] > threshold

        # Each of the window's speakers takes the label that they overlap most, or else the longest silent one.
        overlap = local[: frames - moved].T.astype(float) @ talking[moved:]
        rows, labels = linear_sum_assignment(overlap - 1e-6 * last_heard * local.any(0)[:, None], maximize=True)
        talking = np.zeros_like(talking)
        talking[:, labels] = local[:, rows]
        last_heard[talking.any(0)] = audio.time
        write_until(max(now - round(lookahead / FRAME), written))
    write_until(now)
