"""Frame-by-frame probabilities, as from Sortformer and EEND."""

import numpy as np
from numpy.typing import ArrayLike

from streamder.adapters.base import Adapter
from streamder.core.model.errors import InputError
from streamder.core.model.events import Sink
from streamder.core.model.ticks import to_duration


class FrameProbabilities(Adapter):
    """Takes arrays of frames × speakers: each step's new frames or, if `cumulative`, all frames so far.

    Column k is `speaker_k`, who talks where the probability is above `threshold`.
    """

    def __init__(
        self,
        side: Sink,
        *,
        frame: float,
        threshold: float = 0.5,
        cumulative: bool = False,
        offset: float = 0.0,
        gap: float = 0.0,
    ) -> None:
        super().__init__(side, offset=offset, gap=gap)
        if not to_duration(frame, "frame") or not 0 <= threshold < 1:
            raise InputError(f"frame must be above 0 and threshold from 0 to 1, not {frame} and {threshold}")
        self._frame, self._threshold, self._cumulative = frame, threshold, cumulative
        self._seen = 0

    def __call__(self, probabilities: ArrayLike, compute: float | None = None, audio: float | None = None) -> None:
        if hasattr(probabilities, "detach"):  # numpy takes no tensor that is bfloat16, on a GPU, or tracks gradients
            probabilities = probabilities.detach().float().cpu()
        frames = np.asarray(probabilities)
        if frames.dtype.name == "bfloat16":  # JAX's
            frames = frames.astype(np.float32)
        if frames.ndim == 3 and len(frames) == 1:  # a batch of one
            frames = frames[0]
        if frames.ndim != 2 or frames.dtype.kind not in "biuf":
            raise InputError(f"expected numbers in frames × speakers, not {frames.dtype} in {frames.shape}")
        if self._cumulative:
            if len(frames) < self._seen:
                raise InputError(f"{len(frames)} frames after {self._seen}: these are not cumulative")
            frames = frames[self._seen :]
        if (outside := frames[~((frames >= 0) & (frames <= 1))]).size:
            raise InputError(f"{outside[0]} is not a probability: apply the sigmoid to logits first")

        talking = (frames > self._threshold).T
        speakers, changes = np.diff(talking, prepend=False, append=False).nonzero()
        spans = ((self._seen + changes) * self._frame).reshape(-1, 2).tolist()
        self._write_final((f"speaker_{k}", a, b) for k, (a, b) in zip(speakers[::2].tolist(), spans, strict=True))
        self._seen += len(frames)
        self.advance(self._seen * self._frame, compute, audio)
