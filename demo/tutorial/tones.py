"""A toy diarizer: a speaker is talking if their tone is loud enough."""

import numpy as np


def diarize(audio, hypothesis, threshold=0.08):
    for chunk in audio:
        time = np.arange(len(chunk)) / audio.rate
        for pitch in (200, 300, 400):
            loudness = 2 * abs(np.mean(chunk * np.exp(2j * np.pi * pitch * time)))
            if loudness > threshold:
                hypothesis.add(f"{pitch}Hz", audio.time - len(chunk) / audio.rate, audio.time)
