"""Deepgram's live transcription, with a `diarize_model`."""

from typing import Any

from msgspec import Struct

from streamder.adapters.messages import opened, read, reason_in
from streamder.adapters.words import Words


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
    channel_index: tuple[int, int] = 0, 1  # this one, and how many there are


class Deepgram(Words):
    """Call it with each message of Deepgram's live transcription, with diarization on."""

    def __call__(self, message: Any) -> None:
        kind, message = opened(message)
        if kind == "Error":
            self.fail(reason_in(message))
        if kind != "Results":
            return
        results = read(message, _Results)
        words = [
            (word.speaker, word.start, word.end) for best in results.channel.alternatives[:1] for word in best.words
        ]
        index, self._channels = results.channel_index
        channel = index if self._channels > 1 else None
        if results.is_final:
            self.final(words, results.start + results.duration, channel)
        else:
            self.partial(words, channel)
