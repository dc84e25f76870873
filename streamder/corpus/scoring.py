"""`score` and `score_corpus`."""

from collections.abc import Callable, Mapping
from typing import Any

from streamder.core.model.results import Result
from streamder.core.model.settings import Settings
from streamder.core.scoring.batch import score_finished
from streamder.corpus.matching import Matched, TurnsByRecording, UemByRecording, finished, match
from streamder.corpus.report import Report, mean_rtf, pool
from streamder.formats.objects import AnyTurns
from streamder.formats.times import Took


def score(reference: AnyTurns, hypothesis: AnyTurns, settings: Settings | None = None, **changes: Any) -> Result:
    """Score one finished recording from (speaker, start, end) turns.

    Give `Settings`, or any of its fields by name, such as `collar=0.25`.
    """
    settings = Settings.of(settings, **changes).require_own_uem()
    (result,) = score_finished([finished(reference, hypothesis, settings)], settings)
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
    **changes: Any,
) -> Report:
    """Score many recordings, given as turns by id or as files and folders. The settings are as for `score`.

    `times` holds each recording's (compute, audio) seconds, for RTF. `progress` hears how many are done, of how many.
    """
    matched = match(reference, hypothesis, Settings.of(settings, **changes), uem, skip_unmatched)
    return score_matched(matched, times, progress)


def score_matched(
    matched: Matched, times: Mapping[str, Took] | None = None, progress: Callable[[int, int], None] | None = None
) -> Report:
    recordings, results, notices = matched.recordings, {}, matched.notices.copy()
    for name, result in zip(recordings, score_finished(recordings.values(), matched.settings), strict=True):
        results[name] = result
        notices += [f"{name}: {notice}" for notice in result.notices]
        if progress:
            progress(len(results), len(recordings))
    rtf = None if times is None else mean_rtf(results, times)
    return Report(pool(results.values(), matched.settings, rtf), results, tuple(notices))
