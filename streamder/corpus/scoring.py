"""`score` and `score_corpus`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from streamder.core.model.errors import listed
from streamder.core.model.finished import FinishedRecording
from streamder.core.model.packed import repack
from streamder.core.model.results import Result, TimedResult
from streamder.core.model.settings import DELAYS, Settings
from streamder.core.scoring.batch import score_finished
from streamder.core.scoring.excerpts import Excerpt
from streamder.core.scoring.rules import Rules
from streamder.core.stream.listener import RunTiming
from streamder.corpus.matching import Matched, TurnsByRecording, UemByRecording, finished, match
from streamder.corpus.report import Report, pool, rtfs_from
from streamder.formats.events import StoredRun
from streamder.formats.objects import AnyTurns
from streamder.formats.times import Took


def score(
    reference: AnyTurns,
    hypothesis: AnyTurns,
    settings: Settings | None = None,
    *,
    explain: bool = False,
    **changes: Any,
) -> Result:
    """Score one finished recording from (speaker, start, end) turns.

    Give `Settings`, or any of its fields by name, such as `collar=0.25`. `explain` adds an `explanation`.
    """
    settings = Settings.of(settings, **changes).require_own_uem()
    (result,) = score_finished([finished(reference, hypothesis, settings)], settings, explain)
    return result


def score_corpus(
    reference: TurnsByRecording,
    hypothesis: TurnsByRecording,
    settings: Settings | None = None,
    *,
    uem: UemByRecording | None = None,
    skip_unmatched: bool = False,
    times: Mapping[str, Took] | None = None,
    progress: Callable[[int, int], None] | None = None,
    delays: Sequence[float] = DELAYS,
    explain: bool = False,
    **changes: Any,
) -> Report:
    """Score many recordings, given as turns by id or as files and folders. The settings are as for `score`.

    `times` holds each recording's (compute, audio) seconds, for RTF. `progress` hears how many are done, of how many.
    Files of events have their own timing, and are also scored at each of the `delays`.
    """
    matched = match(reference, hypothesis, Settings.of(settings, **changes), uem, skip_unmatched)
    return score_matched(matched, times, progress, delays, explain)


def score_matched(
    matched: Matched,
    times: Mapping[str, Took] | None = None,
    progress: Callable[[int, int], None] | None = None,
    delays: Sequence[float] = DELAYS,
    explain: bool = False,
) -> Report:
    recordings, results, notices = matched.recordings, {}, matched.notices.copy()
    for name, result in zip(recordings, score_finished(recordings.values(), matched.settings, explain), strict=True):
        timing = matched.runs[name].timing if name in matched.runs else None
        results[name] = _timed(result, recordings[name], timing, delays) if timing else result
        notices += [f"{name}: {notice}" for notice in result.notices]
        if progress:
            progress(len(results), len(recordings))
    rtfs = {} if times is None else rtfs_from(results, times)
    notices += _timing_notices(results, matched.runs)
    return Report(pool(results, matched.settings, rtfs), results, tuple(notices), matched.failures, rtfs)


def _timed(result: Result, recording: FinishedRecording, timing: RunTiming, delays: Sequence[float]) -> TimedResult:
    reference, rules = recording.reference, Rules(recording.settings)
    span = rules.scope(reference.edges, max(reference.end, timing.end))
    excerpt = Excerpt(rules, repack(reference.edges), *span)
    at_delay = tuple([timing.at_delay(delay, excerpt, reference.speakers) for delay in delays])
    return TimedResult(**msgspec.structs.asdict(result), rtf=timing.rtf, latencies=timing.latencies, at_delay=at_delay)


def _timing_notices(results: Mapping[str, Result], runs: Mapping[str, StoredRun]) -> Iterator[str]:
    if not runs:
        return
    untimed = [name for name, result in results.items() if not isinstance(result, TimedResult)]
    if 0 < len(untimed) < len(results):
        yield f"there is no pooled RTF or latency, as there is no timing for {listed(untimed)}"
    for jobs in sorted({run.tags.get("jobs", "1") for run in runs.values()} - {"1"}):
        yield f"recordings ran in parallel ({jobs} jobs), which can raise RTF and latency"
