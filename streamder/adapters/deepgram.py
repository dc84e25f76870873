"""Deepgram's live transcription, with `diarize=true`."""

from typing import Any

from msgspec import Struct

from streamder.adapters.base import WORD_GAP, Adapter
from streamder.adapters.messages import opened, read


class _Word(Struct):
    start: float
    end: float
    speaker: int | None = None


class _Alternative(Struct):
    words: list[_Word]


class _Channel(Struct):
    alternatives: list[_Alternative]


class _Results(Struct):
    start: float
    duration: float
    channel: _Channel
    is_final: bool | None = None


class Deepgram(Adapter):
    default_gap = WORD_GAP

    def __call__(self, message: Any) -> None:
        kind, message = opened(message)
        if kind != "Results":
            return
        results = read(message, _Results)
        words = [
            (word.speaker, word.start, word.end) for best in results.channel.alternatives[:1] for word in best.words
        ]
        if results.is_final:
            self._write_final(words)
            self.advance(results.start + results.duration)
        else:
            self._write_partial(words)
