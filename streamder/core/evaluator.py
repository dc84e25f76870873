"""The streaming scorer."""

from copy import copy
from typing import Any, Self

from msgspec.structs import replace

from streamder.core import kernel, state
from streamder.core.diagnostics import shared_seconds, speaker_scores
from streamder.core.edges import HYPOTHESIS, REFERENCE, unpack
from streamder.core.mapping import Mapping, mappings
from streamder.core.mistakes import ErrorSpan, error_spans, unscored_spans
from streamder.core.notices import turn_notices
from streamder.core.results import Result, Score, SpeakerScore
from streamder.core.rules import Rules
from streamder.core.scoring import solve
from streamder.core.settings import DAY, Convention, FixedMapping, Regions, StreamSettings, Uem, check_uem
from streamder.core.side import Side
from streamder.core.snapshot import Deferred, Measures, Recent, Snapshot
from streamder.core.stream import Limits, SideName, Stream
from streamder.core.tally import Seconds, Shape, Tally
from streamder.core.ticks import SECOND, to_open_span
from streamder.core.timing import RECENT

NO_SCORE = (0.0, 0.0, 0.0, 0.0)


class Evaluator:
    """Scores one recording while its turns arrive. Write to `reference` and `hypothesis`; read `snapshot()`.

    docs/scoring.md and docs/streams.md define the settings. Use an evaluator from one thread at a time.
    """

    def __init__(
        self,
        *,
        collar: float = 0.0,
        regions: Regions = "all",
        uem: Uem | None = None,
        frame: float | None = None,
        convention: Convention = "default",
        details: bool = False,
        mapping: FixedMapping | None = None,
        lateness: float = 0.0,
        history: float | None = DAY,
        reference: bool = True,
        limits: Limits = Limits(),  # noqa: B008 (immutable)
    ) -> None:
        settings = StreamSettings(
            collar=collar,
            regions=regions,
            uem=check_uem(uem),
            frame=frame,
            convention=convention,
            details=details,
            mapping=copy(mapping),
            lateness=lateness,
            history=history,
            reference=reference,
        )
        self._attach(Stream(settings, limits))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The evaluator that `to_bytes` saved, ready to go on."""
        evaluator = cls.__new__(cls)
        evaluator._attach(state.load(data))
        return evaluator

    def to_bytes(self) -> bytes:
        return state.dump(self._stream)

    @property
    def committed(self) -> float:
        """The time up to which a snapshot would count."""
        return self._stream.horizon()[0] / SECOND

    @property
    def oldest(self) -> float:
        """The earliest time that may still be changed or asked about."""
        return max(self._stream.horizon()[0] - self._stream.history, 0) / SECOND

    @property
    def waiting_for(self) -> SideName | None:
        """The side that holds `committed` back, or None once both have closed."""
        return self._stream.horizon()[1]

    def snapshot(self) -> Snapshot:
        """The offline score of the events so far over [0, committed), with the best mapping for that time."""
        stream = self._stream
        committed, waiting_for = self._settle(final_tidy=False)
        reference, hypothesis = stream.reference, stream.hypothesis
        seconds = self._seconds(stream.ledger.tallies[stream.rules.scored], self._mapping)
        if committed >= stream.scores.due * SECOND:
            stream.scores.add((committed / SECOND, *seconds))
        return Snapshot(
            *seconds,
            settings=self.settings,
            mapping=self._mapping.labels.copy(),
            notices=turn_notices("reference", reference.turns, reference.empty, reference.cut, reference.touching)
            + turn_notices("hypothesis", hypothesis.turns, hypothesis.empty, hypothesis.cut),
            committed=committed / SECOND,
            waiting_for=waiting_for,
            late=reference.late + hypothesis.late,
            refused=stream.refused,
            rtf=stream.timing.rtf(),
            lag=stream.timing.lag,
            first_pass=Score(*(self._first_pass() if stream.revisions else seconds)),
            revisions=stream.revisions,
            relabelled=stream.relabelled / SECOND,
            mapping_change_count=stream.mappings.count,
            mapping_changes=stream.mappings.latest,
            measures=self._measures(committed),
            **self._diagnostics,
        )

    def finish(self) -> Snapshot:
        """Close both sides, and return the final snapshot."""
        self.reference.close()
        self.hypothesis.close()
        return self.snapshot()

    def window(self, start: float, end: float | None = None) -> Result:
        """The score of the committed part of [start, end), under the whole stream's mapping."""
        part = self._committed_part(start, end)
        seconds = _count(self._stream.rules, *part, self._stream.shape, self._mapping)
        return Result(*seconds, settings=self.settings, mapping=self._mapping.labels.copy())

    def errors(self, start: float = 0.0, end: float | None = None) -> list[ErrorSpan]:
        """The stretches that make up `window(start, end)`'s errors, in time order."""
        turns, first, last = self._committed_part(start, end)
        return error_spans(self._stream.rules, unpack(turns), first, last, self._mapping, *self._cast)

    def unscored(self, start: float = 0.0, end: float | None = None) -> list[tuple[float, float]]:
        """The committed time in a span that collars, the UEM and `regions` leave out."""
        turns, first, last = self._committed_part(start, end)
        return unscored_spans(self._stream.rules, unpack(turns), first, last)

    def speakers(
        self, start: float = 0.0, end: float | None = None
    ) -> tuple[dict[str, SpeakerScore], dict[str, dict[str, float]]]:
        """A window's `speakers` and `shared`, whether or not `details` is on."""
        turns, first, last = self._committed_part(start, end)
        rules, tally = Rules(replace(self.settings, details=True)), Tally(self._stream.shape)
        kernel.count({rules.scored: tally}, rules, unpack(turns), first, last)
        return speaker_scores(tally, self._mapping, self._cast[0]), shared_seconds(tally, [self._cast])[0]

    def samples(self) -> list[tuple[float, float, float, float, float]]:
        """Up to 400 earlier snapshots, spread over the whole stream: the time and the four durations."""
        return list(self._stream.scores.rows)

    def speed_samples(self) -> list[tuple[float, float | None, float | None]]:
        """Up to 400 times, each with the RTF since the one before and the lag."""
        return self._stream.timing.speeds()

    def _attach(self, stream: Stream) -> None:
        self._stream = stream
        self.settings = stream.settings
        self.reference = Side(stream, REFERENCE)
        self.hypothesis = Side(stream, HYPOTHESIS)
        self._cast = stream.speakers[REFERENCE], stream.speakers[HYPOTHESIS]
        self._mapping = Mapping({}, [], [])
        self._diagnostics: dict[str, Any] = {}
        self._solved_at = -1

    def _settle(self, final_tidy: bool = True) -> tuple[int, SideName | None]:
        """Commit what can be, and re-solve the mapping if the tally has changed."""
        stream = self._stream
        horizon = stream.commit(final_tidy)
        if self._solved_at != stream.ledger.changes and self.settings.reference:
            self._solved_at = stream.ledger.changes
            [(self._mapping, self._diagnostics)] = solve(stream.ledger.tallies, stream.rules, [self._cast])
            stream.mappings.note(self._mapping.labels, horizon[0] / SECOND)
        return horizon

    def _first_pass(self) -> Seconds:
        stream = self._stream
        tallies, rules = stream.ledgers[-1].tallies, stream.rules
        [mapping] = mappings(tallies, rules, rules.scored, [self._cast])
        return self._seconds(tallies[rules.scored], mapping)

    def _measures(self, committed: int) -> Deferred:
        stream, timing = self._stream, self._stream.timing
        part = self._part(committed - min(RECENT, stream.history), committed)
        rules, shape, mapping, rtf = stream.rules, stream.shape, self._mapping, timing.rtf(since=timing.marks[0])
        steps, lags = timing.steps.copy(), timing.lags.copy()
        return Deferred(
            lambda: Measures(
                Recent(*_count(rules, *part, shape, mapping), rtf), steps.percentiles(), lags.percentiles()
            )
        )

    def _seconds(self, tally: Tally, mapping: Mapping) -> Seconds:
        return mapping.seconds(tally) if self.settings.reference else NO_SCORE

    def _committed_part(self, start: float, end: float | None) -> tuple[bytes, int, int]:
        first, last = to_open_span(start, end)
        self._stream.require_in_history(max(first, 0))
        committed, _ = self._settle()
        return self._part(first, min(self._stream.rules.ceil(last), committed))

    def _part(self, start: int, end: int) -> tuple[bytes, int, int]:
        """The turns of a committed span, and the part of it that is scored."""
        ledger = self._stream.ledger
        first, last = max(self._stream.rules.floor(start), ledger.scope[0]), min(end, ledger.scope[1])
        return ledger.between(first, last) if self.settings.reference else b"", first, last


def _count(rules: Rules, turns: bytes, start: int, end: int, shape: Shape, mapping: Mapping) -> Seconds:
    tally = Tally(shape)
    kernel.count({rules.scored: tally}, rules, unpack(turns), start, end)
    return mapping.seconds(tally)
