import numpy as np
import pytest
import soundfile

import streamder


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [("a.wav", 16000, 1), ("a.flac", 44100, 2), ("a.ogg", 48000, 6), ("a.mp3", 22050, 2), ("a.WAV", 8000, 1)],
)
def test_any_file_comes_as_mono_chunks_at_the_rate(tmp_path, name, rate, channels):
    tone = 0.1 * np.sin(2 * np.pi * 440 * np.arange(round(17.3 * rate)) / rate)
    with soundfile.SoundFile(tmp_path / name, "w", rate, channels) as file:
        for second in np.array_split(tone, 17):
            file.write(np.outer(second, [channels, *[0] * (channels - 1)]))
    heard = []

    def diarize(audio, hypothesis):
        heard.extend((audio.recording, audio.rate, audio.time, chunk) for chunk in audio)

    assert not streamder.run(diarize, audio=tmp_path, reference=[("A", 0, 1)], chunk=0.3).failures
    samples = np.concatenate([chunk for *_, chunk in heard])
    assert {(*each[:2], each[3].dtype.name, each[3].shape) for each in heard[:-1]} == {("a", 16000, "float32", (4800,))}
    assert [each[2] for each in heard] == pytest.approx([*(0.3 * np.arange(1, 58)), 17.3], abs=1e-4)
    expected = 0.1 * np.sin(2 * np.pi * 440 * np.arange(len(samples)) / 16000)
    assert np.abs(samples - expected)[2000:-2000].max() < (0.03 if name[2:] in ("ogg", "mp3") else 0.001)
