"""Which recordings count, and the turns and spans of each."""

from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

from streamder.core.model.errors import InputError, counted, listed, named_in_errors, shown
from streamder.core.model.settings import Settings, Uem
from streamder.core.model.speakers import UNKNOWN_IN_REFERENCE
from streamder.core.model.turns import Turns
from streamder.core.scoring.batch import FinishedRecording
from streamder.formats.columns import Corpus
from streamder.formats.events import StoredRun
from streamder.formats.objects import AnyTurns, as_turns
from streamder.formats.reading import read_turns
from streamder.formats.source import Paths
from streamder.formats.uem import read_uem

TurnsByRecording: TypeAlias = Mapping[str, AnyTurns] | Paths
UemByRecording: TypeAlias = Mapping[str, Uem] | Paths


class Matched(NamedTuple):
    """The recordings to score, by sorted id, and notices about the rest."""

    recordings: dict[str, FinishedRecording]
    settings: Settings
    notices: list[str]
    runs: dict[str, StoredRun]  # for those that were read from events
    failures: dict[str, str]  # the recordings whose runs are not scored, and why

    def with_runs(self, runs: Mapping[str, StoredRun]) -> "Matched":
        """With these runs' turns as the hypotheses. A run that failed is left out: it is not missed speech."""
        runs = {name: runs[name] for name in self.recordings if name in runs}
        failures = {name: run.failure for name, run in runs.items() if run.failure is not None}
        recordings = {
            name: each._replace(hypothesis=runs[name].turns) if name in runs else each
            for name, each in self.recordings.items()
            if name not in failures
        }
        notice = f"{counted(len(failures), 'recording')} left out, as the run failed: {listed(failures)}"
        return Matched(recordings, self.settings, self.notices + [notice] * bool(failures), runs, failures)

    def only(self, names: Collection[str]) -> "Matched":
        return self._replace(recordings={name: each for name, each in self.recordings.items() if name in names})


def match(
    reference: TurnsByRecording,
    hypothesis: TurnsByRecording,
    settings: Settings,
    uem: UemByRecording | None,
    skip_unmatched: bool,
    side: str = "hypothesis",
) -> Matched:
    """`side` is what messages call the hypothesis."""
    if uem is None and settings.uem is not None:
        raise InputError("these settings have a UEM, but a corpus needs each recording's spans: give them as uem=")
    settings = Settings.of(settings, uem=None if uem is None else "per recording")
    references = reference if isinstance(reference, Mapping) else read_turns(reference, is_reference=True)
    hypotheses = hypothesis if isinstance(hypothesis, Mapping) else read_turns(hypothesis)
    spans = uem if uem is None or isinstance(uem, Mapping) else read_uem(uem)
    channels = {channel for side in (references, hypotheses) for channel in getattr(side, "channels", ())}
    runs = hypotheses.runs if isinstance(hypotheses, Corpus) else {}
    references, hypotheses, renamed = _paired_by_position(references, hypotheses, spans)
    absent = ({*references, *(spans or ())} - hypotheses.keys()) if runs and len(runs) == len(hypotheses) else set()
    # With events, no file means no run: a run that heard nothing would still have one.
    ids, notices = choose(references.keys(), hypotheses.keys(), spans, skip_unmatched, absent, side)
    notices += renamed
    if len(channels) > 1:
        notices.append(f"channels differ ({listed(channels)}); turns are matched by recording id alone")
    recordings = {}
    for name in sorted(ids, key=str):
        with named_in_errors(f"recording {name!r}"):
            own = Settings.of(settings, uem=spans[name]) if spans else settings
            recordings[name] = finished(references.get(name, []), hypotheses.get(name, []), own)
    matched = Matched(recordings, settings, notices, {}, {})
    return matched.with_runs(runs) if runs else matched


def finished(reference: AnyTurns, hypothesis: AnyTurns, settings: Settings) -> FinishedRecording:
    recording = FinishedRecording(_turns(reference, "reference"), _turns(hypothesis, "hypothesis"), settings)
    if None in recording.reference.speakers.codes:
        raise InputError(UNKNOWN_IN_REFERENCE)
    return recording


def _turns(given: Any, side: str) -> Turns:
    with named_in_errors(side):
        is_path = isinstance(given, (str, PathLike))
        return as_turns(read_turns(given, is_reference=side == "reference") if is_path else given)


def _paired_by_position(
    references: Mapping[str, Any], hypotheses: Mapping[str, Any], uem: Collection[str] | None
) -> tuple[Mapping[str, Any], Mapping[str, Any], list[str]]:
    """One file a side is one recording, even if a format without ids has named it after the file."""
    sides = (references, hypotheses)
    stated = {name for side in sides if not getattr(side, "named_by_file", False) for name in side}
    if not len(references) == len(hypotheses) == 1 or len(stated) > 1:
        return references, hypotheses, []
    name = next(iter(stated or (uem if uem and len(uem) == 1 else references)))
    others = {*references, *hypotheses} - {name}
    notices = [f"{listed(others)}: no recording id in the file, so scored as {shown(name)}"] if others else []
    return {name: next(iter(references.values()))}, {name: next(iter(hypotheses.values()))}, notices


def choose(
    reference: Iterable[str],
    hypothesis: Iterable[str],
    uem: Iterable[str] | None,
    skip_unmatched: bool,
    not_run: Collection[str] = (),
    side: str = "hypothesis",
) -> tuple[set[str], list[str]]:
    referenced, answered = set(reference), set(hypothesis)
    ids = referenced if uem is None else set(uem)
    outside_uem, unknown, unanswered = (
        referenced - ids,
        answered - ids - referenced,
        (referenced & ids) - answered,
    )

    if not skip_unmatched:
        advice = "check the ids, or leave the extra ones out with --skip-unmatched (skip_unmatched=True)"
        if outside_uem := outside_uem.difference(not_run):
            raise InputError(f"the UEM has no span for {listed(outside_uem)} of the reference: {advice}")
        if unknown and (uem is None or unanswered):
            lacks = f", and lacks {listed(unanswered)}" if unanswered else ""
            raise InputError(f"the {side} has {listed(unknown)}, which the reference has not{lacks}: {advice}")
    if not ids:
        raise InputError("the reference has no recordings, so there is nothing to score")
    unscored = ids.intersection(not_run)
    ids, unanswered = ids - unscored, unanswered - unscored
    remarks = [
        (unscored, f"left out, not in the {side}"),
        (outside_uem, "of the reference left out, not in the UEM"),
        (unknown, f"of the {side} left out, not in the {'reference' if uem is None else 'UEM'}"),
        (unanswered, "with no hypothesis scored as all missed"),
        (ids - referenced, "only in the UEM scored as silent"),
    ]
    return ids, [f"{counted(len(found), 'recording')} {what}: {listed(found)}" for found, what in remarks if found]
