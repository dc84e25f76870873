"""Writes clips/ and reference.rttm: three made-up meetings in which each speaker is a tone, over noise."""

from pathlib import Path

import numpy as np
import soundfile

from streamder.simulation import conversation

RATE, SECONDS = 16_000, 60
PITCHES = {"speaker1": 200, "speaker2": 300, "speaker3": 400}  # Hz

Path("clips").mkdir(exist_ok=True)
time, lines = np.arange(RATE * SECONDS) / RATE, []
for number in (1, 2, 3):
    random = np.random.default_rng(number)
    audio = random.normal(0, 0.05, len(time))
    for speaker, start, end in conversation(SECONDS, len(PITCHES), seed=number):
        talking = (start <= time) & (time < end)
        audio += talking * random.uniform(0.02, 0.2) * np.sin(2 * np.pi * PITCHES[speaker] * time)
        lines.append(f"SPEAKER meeting{number} 1 {start} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>\n")
    soundfile.write(f"clips/meeting{number}.wav", audio, RATE)
Path("reference.rttm").write_text("".join(lines))
