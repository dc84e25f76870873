"""pyannoteAI's live diarization."""

from typing import Any

from msgspec import Struct

from streamder.adapters.base import Adapter
from streamder.adapters.messages import opened, read
from streamder.core.model.events import Sink
from streamder.core.model.ticks import SECOND, to_ticks


class _Change(Struct):
    timestamp: float
    speaker: str


class _Turn(Struct):
    data: _Change


class _Progress(Struct):
    last_predicted_timestamp: float | None = None


class _Heartbeat(Struct):
    data: _Progress | None = None


class PyannoteAI(Adapter):
    """Call it with each message of pyannoteAI's live diarization."""

    def __init__(self, side: Sink, *, offset: float = 0.0, gap: float = 0.0) -> None:
        super().__init__(side, offset=offset, gap=gap)
        self._talking: dict[str, int] = {}
        self._ended: dict[str, int] = {}

    def __call__(self, message: Any) -> None:
        kind, message = opened(message)
        if kind == "heartbeat":
            progress = read(message, _Heartbeat).data
            if progress and progress.last_predicted_timestamp is not None:
                self.advance(progress.last_predicted_timestamp)
        elif kind in ("diarization_speaker_start", "diarization_speaker_end"):
            change = read(message, _Turn).data
            time = to_ticks(change.timestamp, "timestamp") - self._offset
            (self._start if kind.endswith("start") else self._end)(change.speaker, time)
            self.advance(change.timestamp)

    def _start(self, speaker: str, time: int) -> None:
        ended = self._ended.get(speaker)
        if speaker in self._talking or (ended is not None and time < ended):
            return  # a repeat
        self._talking[speaker] = ended if ended is not None and time - ended < self._gap else time
        self._side.start(speaker, self._talking[speaker] / SECOND)

    def _end(self, speaker: str, time: int) -> None:
        if speaker in self._talking:
            self._side.stop(speaker, time / SECOND)
            self._ended[speaker] = time
            self._tail.append((speaker, self._talking.pop(speaker), time))
