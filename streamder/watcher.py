"""Growing files of RTTM or JSON Lines, as running streams."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from streamder.core.model.errors import StreamderError, named_in_errors
from streamder.core.model.events import REFERENCE_SOURCE, Add, Close, SideEvent
from streamder.core.model.settings import DELAYS, StreamSettings, Uem
from streamder.core.model.turns import Turns
from streamder.core.stream.state import Limits
from streamder.corpus.marks import with_marks
from streamder.corpus.pairing import choose, paired, pairing_notices
from streamder.formats.fields import Fields
from streamder.formats.gathering import Gatherer
from streamder.formats.growing import GrowingFile, Rewritten
from streamder.formats.readers import rttm
from streamder.live.protocol import Delete, Message, Request, StreamKey, decode_lines, encode, excerpt
from streamder.live.registry import Registry
from streamder.live.runs import Run


class Watcher:
    def __init__(
        self,
        reference: GrowingFile | None,
        hypothesis: GrowingFile,
        system: str,
        settings: StreamSettings,
        uem: Mapping[str, Uem] | None,
        delays: Sequence[float] = DELAYS,
    ) -> None:
        self._files = [file for file in (reference, hypothesis) if file]
        self._reference, self._hypothesis, self._system = reference, hypothesis, system
        self._settings, self._uem, self._delays = settings, uem, delays
        self._registry = Registry(self._settings_of, Limits())
        self._referenced: set[str] = set()
        self._changed: dict[StreamKey, None] = {}  # in the order of their first change
        self._touched: set[StreamKey] = set()  # since the last poll
        self._starved: set[StreamKey] = set()  # waiting for the reference
        # What follows can change how earlier lines are scored, and then the files are read again.
        self._answered: set[str] = set()  # the hypothesis's ids, as it writes them
        self._pairs: dict[str, str] = {}  # the reference's ids for those
        self._written_uem = uem or {}
        self._marked: dict[str, Turns] = {}  # the reference, if it marks time as not to be scored
        self._marked_until = 0  # the line up to which that was read

    def changes(self) -> dict[StreamKey, dict[str, Any] | None]:
        """The feed's message for each stream that has changed since the last call, or None if it is gone."""
        changed, self._changed = self._changed, {}
        return {key: self._snapshot(key) for key in changed}

    def _snapshot(self, key: StreamKey) -> dict[str, Any] | None:
        if (run := self._stream(key)) is None:
            return None
        snapshot = self._registry.recordings[key[0]].snapshot(run)
        if snapshot["finished"] and run.evaluator:  # only then, as each delay counts the whole stream again
            snapshot["at_delay"] = [score.to_dict() for score in map(run.evaluator.at_delay, self._delays) if score]
        return snapshot

    def poll(self) -> bool:
        """Read a little more, if there is any. The side that is behind goes first, so buffers stay short."""
        self._starved -= self._touched
        self._starved |= {key for key in self._touched if self._waits_for_reference(key)}
        self._touched.clear()
        try:
            if self._reference:
                self._reference.check()
                if self._starved and self._read(self._reference, REFERENCE_SOURCE):
                    return True
            if self._read(self._hypothesis, self._system):
                return True
            if self._reference and self._hypothesis.complete and self._read(self._reference, REFERENCE_SOURCE):
                return True
            return self._pair_ids()
        except Rewritten:
            self._answered, self._marked, self._marked_until = set(), {}, 0
            self._restart()
            return True

    def finish(self, skip_unmatched: bool) -> list[str]:
        """Read all that is left and close every stream, as `score` would see the files. Returns notices."""
        for file in self._files:
            file.require_exists()
            file.complete = True
        while self.poll():
            pass
        answered = {name for name, recording in self._registry.recordings.items() if recording.streams}
        ids, notices = answered, list[str]()
        if self._settings.reference:
            unscored = {
                name for name, recording in self._registry.recordings.items() if not recording.settings.reference
            }
            ids, notices = choose(self._referenced | unscored, answered, self._uem, skip_unmatched)
            notices += pairing_notices("hypothesis", self._pairs)
        for name in ids - answered:
            self._apply(Close(name, self._system), self._system)
        keys = self._keys()
        self._changed = dict.fromkeys([*sorted(keys, key=itemgetter(0)), *self._changed])
        self._registry.recordings = {name: self._registry.recordings[name] for name in ids}
        for recording in self._registry.recordings.values():
            recording.finish()
            scores = {system: run.score() for system, run in recording.streams.items() if not run.closed}
            notices += [f"{recording.name}: {system} failed: {score['failure']}" for system, score in scores.items()]
        return notices

    def _waits_for_reference(self, key: StreamKey) -> bool:
        run = self._stream(key)
        return bool(run and run.evaluator and run.evaluator.waiting_for == "reference")

    def _keys(self) -> list[StreamKey]:
        return [(name, system) for name, recording in self._registry.recordings.items() for system in recording.streams]

    def _stream(self, key: StreamKey) -> Run | None:
        """None if it is gone, or if there is a UEM that does not say to score it."""
        name, system = key
        if name in self._registry.recordings and (self._uem is None or name in self._uem):
            return self._registry.recordings[name].streams.get(system)
        return None

    def _pair_ids(self) -> bool:
        """Whether ids now pair up otherwise than before."""
        if not self._reference:
            return False
        pairs, spans = paired(self._referenced, self._answered), paired(self._referenced, self._written_uem)
        uem = self._uem and {spans.get(name, name): own for name, own in self._written_uem.items()}
        if changed := (pairs, uem) != (self._pairs, self._uem):
            self._pairs, self._uem = pairs, uem
            self._restart()
        return changed

    def _read_marks(self, file: GrowingFile) -> None:
        """A recording's settings are fixed at its first event, so its marks must be known by then."""
        file.rewind()
        lines = [line if not line.lstrip().startswith("{") else "" for chunk in iter(file.read, []) for line in chunk]
        with named_in_errors(file.name):
            gatherer = Gatherer(Fields(), rttm.refuse_line, is_reference=True)
            self._marked, self._marked_until = gatherer.gather(rttm.parse(lines, rttm.refuse_line)), file.line
        self._restart()

    def _has_marks(self, lines: list[str]) -> bool:
        kinds = "NOSCORE|NON-LEX|LEXEME|SEGMENT" if self._settings.convention == "md-eval" else "NOSCORE"
        return bool(self._marked or re.search(rf"(?im)^\s*({kinds})\s", "".join(lines)))

    def _restart(self) -> None:
        self._changed |= dict.fromkeys(self._keys())
        self._registry, self._referenced, self._starved = Registry(self._settings_of, Limits()), set(), set()
        for file in self._files:
            file.rewind()

    def _read(self, file: GrowingFile, source: str) -> bool:
        number = file.line
        lines = file.read()
        if file is self._reference and file.line > max(number, self._marked_until) and self._has_marks(lines):
            self._read_marks(file)
            return True
        with named_in_errors(file.name):
            for is_json, run in groupby(lines, lambda line: line.lstrip().startswith("{")):
                alike = list(run)
                for message in decode_lines(alike, number) if is_json else _rttm(alike, number, source):
                    self._apply(message if file is self._reference else self._as_paired(message), source)
                number += len(alike)
        return bool(lines)

    def _as_paired(self, message: Request) -> Request:
        self._answered.add(name := message.recording)
        return replace(message, recording=self._pairs[name]) if name in self._pairs else message

    def _settings_of(self, name: str) -> StreamSettings:
        settings = StreamSettings.of(self._settings, uem=self._uem.get(name)) if self._uem else self._settings
        return with_marks(settings, self._marked[name]) if name in self._marked else settings

    def _apply(self, message: Request, sender: str) -> None:
        name = message.recording
        try:
            if isinstance(message, Delete):
                gone, changed, _ = self._registry.delete(message, sender)
                runs = gone + changed
            else:
                runs = self._registry.apply(message, sender, time.time())
        except StreamderError as error:
            raise type(error)(f"{error}, in {excerpt(encode(message))}") from None
        for run in runs:
            self._changed[name, run.system] = None
            self._touched.add((name, run.system))
        if name not in self._registry.recordings:
            self._referenced.discard(name)
        elif isinstance(message, SideEvent) and message.source == REFERENCE_SOURCE:
            self._referenced.add(name)


def _rttm(lines: list[str], first: int, source: str) -> Iterator[Message]:
    return (Add(recording, source, *turn) for recording, turn in rttm.turns_in(lines, first))
