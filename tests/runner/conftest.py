import numpy as np
import pytest
import soundfile

from samples import rttm


@pytest.fixture
def corpus(tmp_path, write, monkeypatch):
    """Three recordings of 2 s, in which A is a loud level and B a quiet one. Gives the options that name them."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audio").mkdir()
    for name in "abc":
        soundfile.write(f"audio/{name}.wav", np.repeat([0.5, 0.5, 0.25, 0], 8000), 16000)
    write("ref.rttm", "".join(rttm([("A", 0, 1), ("B", 1, 1.5)], name) for name in "abc"))
    return ["--audio", "audio", "-r", "ref.rttm"]
