"""Growing files of RTTM or JSON Lines, as running streams."""

from collections.abc import Iterator, Mapping
from itertools import groupby

import msgspec

from streamder.core.errors import StreamderError, named_in_errors
from streamder.core.evaluator import Evaluator
from streamder.core.events import REFERENCE_SOURCE, Add, Close
from streamder.core.settings import StreamSettings, Uem, check_uem
from streamder.corpus.matching import choose
from streamder.formats.growing import GrowingFile, Rewritten
from streamder.formats.rttm import turns_in
from streamder.live.protocol import Message, Open, StreamKey, decode_lines, encode, excerpt
from streamder.live.recording import Recording


class Watcher:
    def __init__(
        self,
        reference: GrowingFile | None,
        hypothesis: GrowingFile,
        system: str,
        settings: StreamSettings,
        uem: Mapping[str, Uem] | None,
    ) -> None:
        self._files = [file for file in (reference, hypothesis) if file]
        self._reference, self._hypothesis, self._system = reference, hypothesis, system
        self._settings, self._uem = settings, uem
        self._recordings: dict[str, Recording] = {}
        self._referenced: set[str] = set()

    def streams(self) -> dict[StreamKey, Evaluator]:
        """Those that the UEM, if there is one, says to score."""
        return {
            (name, system): stream
            for name, recording in self._recordings.items()
            for system, stream in recording.streams.items()
            if self._uem is None or name in self._uem
        }

    def poll(self) -> bool:
        """Read a little more, if there is any. The side that is behind goes first, so buffers stay short."""
        waiting = {stream.waiting_for for stream in self.streams().values()}
        try:
            if self._reference:
                self._reference.check()
                if "reference" in waiting and self._read(self._reference, REFERENCE_SOURCE):
                    return True
            if self._read(self._hypothesis, self._system):
                return True
            return bool(self._reference and self._hypothesis.complete and self._read(self._reference, REFERENCE_SOURCE))
        except Rewritten:
            self._restart()
            return True

    def finish(self, skip_unmatched: bool) -> list[str]:
        """Read all that is left and close every stream, as `score` would see the files. Returns notices."""
        for file in self._files:
            file.require_exists()
            file.complete = True
        while self.poll():
            pass
        answered = {name for name, recording in self._recordings.items() if recording.streams}
        ids, notices = answered, list[str]()
        if self._settings.reference:
            unscored = {name for name, recording in self._recordings.items() if not recording.settings.reference}
            ids, notices = choose(self._referenced | unscored, answered, self._uem, skip_unmatched)
        for name in ids - answered:
            self._apply(Close(name, self._system))
        self._recordings = {name: self._recordings[name] for name in sorted(ids)}
        for stream in self.streams().values():
            stream.finish()
        return notices

    def _restart(self) -> None:
        self._recordings, self._referenced = {}, set()
        for file in self._files:
            file.rewind()

    def _read(self, file: GrowingFile, source: str) -> bool:
        number = file.line
        lines = file.read()
        with named_in_errors(file.name):
            for is_json, run in groupby(lines, lambda line: line.lstrip().startswith("{")):
                alike = list(run)
                for message in decode_lines(alike, number) if is_json else _rttm(alike, number, source):
                    self._apply(message)
                number += len(alike)
        return bool(lines)

    def _apply(self, message: Message) -> None:
        name = message.recording
        if (recording := self._recordings.get(name)) is None:
            settings = self._settings
            if self._uem and name in self._uem:
                settings = msgspec.structs.replace(settings, uem=check_uem(self._uem[name]))
            recording = self._recordings[name] = Recording.begun_by(message, settings)
        try:
            recording.apply(message, "file")
        except StreamderError as error:
            raise type(error)(f"{error}, in {excerpt(encode(message))}") from None
        if not isinstance(message, Open) and message.source == REFERENCE_SOURCE:
            self._referenced.add(name)


def _rttm(lines: list[str], first: int, source: str) -> Iterator[Message]:
    return (Add(recording, source, *turn) for recording, turn in turns_in(lines, first))
