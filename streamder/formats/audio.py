"""Audio files as mono chunks at one rate, read block by block."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from streamder.core.model.errors import InputError, shown
from streamder.formats.files import Paths, files_in
from streamder.formats.source import file_faults

SUFFIXES = [".wav", ".flac", ".ogg", ".opus", ".mp3"]
BLOCK_SECONDS = 8  # decoded at a time
CLIP_RATE = 24_000  # at most; enough for speech

Samples32: TypeAlias = NDArray[np.float32]


class AudioFile(NamedTuple):
    path: Path
    seconds: float


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Or soundfile seeks after each read, and an MP3 then has a gap at each block."""
        return False


def find_audio(paths: Paths) -> dict[str, AudioFile]:
    """By recording, which is the file's name without its ending. Each file is checked to be audio."""
    found: dict[str, AudioFile] = {}
    for path in files_in(paths, SUFFIXES):
        if path.stem in found and not found[path.stem].path.samefile(path):
            raise InputError(f"{found[path.stem].path} and {path} would both be recording {shown(path.stem)}")
        with _opened(path) as file:
            if not file.frames:
                raise InputError(f"{path}: the file has no audio")
            found[path.stem] = AudioFile(path.resolve(), file.frames / file.samplerate)
    return found


def chunks(path: Path, rate: int, size: int) -> Iterator[Samples32]:
    """Of `size` samples each, but for the last."""
    rest = np.empty(0, np.float32)
    for block in _blocks(path, rate):
        samples = np.concatenate((rest, block))
        whole = len(samples) - len(samples) % size
        yield from samples[:whole].reshape(-1, size)
        rest = samples[whole:]
    if len(rest):
        yield rest


def _blocks(path: Path, rate: int) -> Iterator[Samples32]:
    with _opened(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, rate, 1) if file.samplerate != rate else None
        mix = np.full(file.channels, 1 / file.channels, np.float32)
        while len(block := file.read(BLOCK_SECONDS * file.samplerate, "float32")):
            mono = block if block.ndim == 1 else np.einsum("fc,c", block, mix)
            yield resampler.resample_chunk(mono) if resampler else mono
        if resampler:
            yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    with _faults(path), _ForwardOnly(path) as file:
        yield file


@contextmanager
def _faults(path: Path) -> Iterator[None]:
    with file_faults(str(path)):
        path.stat()  # libsndfile would say only "System error"
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as WAV, FLAC, OGG or MP3 ({error.error_string})") from None


def clip(path: Path, start: float, end: float) -> bytes:
    """A span of a file, as a WAV of 16-bit mono."""
    with _faults(path), soundfile.SoundFile(path) as file:
        rate = file.samplerate
        file.seek(min(round(start * rate), file.frames))
        samples = file.read(round((end - start) * rate), "float32", always_2d=True).mean(1)
    if rate > CLIP_RATE:
        samples, rate = soxr.resample(samples, rate, CLIP_RATE), CLIP_RATE
    soundfile.write(wav := BytesIO(), samples.clip(-1, 1), rate, "PCM_16", format="WAV")
    return wav.getvalue()
