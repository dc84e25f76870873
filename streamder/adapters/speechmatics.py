"""Speechmatics' realtime transcription, with `diarization="speaker"`."""

from typing import Any

from msgspec import Struct

from streamder.adapters.base import WORD_GAP, Adapter
from streamder.adapters.messages import opened, read


class _Alternative(Struct):
    speaker: str | None = None


class _Result(Struct):
    type: str
    start_time: float
    end_time: float
    alternatives: list[_Alternative] | None = None


class _Metadata(Struct):
    end_time: float


class _Transcript(Struct):
    metadata: _Metadata
    results: list[_Result]


class Speechmatics(Adapter):
    unknown = ("UU",)
    default_gap = WORD_GAP

    def __call__(self, message: Any) -> None:
        kind, message = opened(message, "message")
        if kind == "EndOfTranscript":
            self.close()
        if kind not in ("AddTranscript", "AddPartialTranscript"):
            return
        transcript = read(message, _Transcript)
        words = [
            (result.alternatives[0].speaker if result.alternatives else None, result.start_time, result.end_time)
            for result in transcript.results
            if result.type != "punctuation"
        ]
        if kind == "AddTranscript":
            self._write_final(words)
            self.advance(transcript.metadata.end_time)
        else:
            self._write_partial(words)
