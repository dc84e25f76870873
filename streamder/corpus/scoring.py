"""`score` and `score_corpus`."""

from collections.abc import Callable, Mapping
from copy import copy

import msgspec

from streamder.core.errors import named_in_errors
from streamder.core.group import Finished
from streamder.core.results import Result
from streamder.core.scoring import score_finished
from streamder.core.settings import Convention, FixedMapping, Regions, Settings, Uem, check_uem
from streamder.corpus.matching import AnyTurns, TurnsByRecording, UemByRecording, match, pair
from streamder.corpus.report import Report, pool
from streamder.corpus.speed import mean_rtf
from streamder.formats.times import Took


def score(
    reference: AnyTurns,
    hypothesis: AnyTurns,
    *,
    collar: float = 0.0,
    regions: Regions = "all",
    uem: Uem | None = None,
    frame: float | None = None,
    convention: Convention = "default",
    details: bool = False,
    mapping: FixedMapping | None = None,
) -> Result:
    """Score one finished recording from (speaker, start, end) turns. docs/scoring.md defines the settings."""
    settings = Settings(
        collar=collar,
        regions=regions,
        uem=check_uem(uem),
        frame=frame,
        convention=convention,
        details=details,
        mapping=copy(mapping),
    )
    turns = pair(reference, hypothesis, uem)
    (result,) = score_finished([Finished(turns.reference, turns.hypothesis, settings)], settings)
    return result


def score_corpus(
    reference: TurnsByRecording,
    hypothesis: TurnsByRecording,
    *,
    collar: float = 0.0,
    regions: Regions = "all",
    uem: UemByRecording | None = None,
    frame: float | None = None,
    convention: Convention = "default",
    details: bool = False,
    mapping: FixedMapping | None = None,
    skip_unmatched: bool = False,
    times: Mapping[str, Took] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Score many recordings, given as turns by id or as files and folders.

    `times` holds each recording's (compute, audio) seconds, for RTF. `progress` hears how many are done, of how many.
    """
    settings = Settings(
        collar=collar,
        regions=regions,
        uem=None if uem is None else "per recording",
        frame=frame,
        convention=convention,
        details=details,
        mapping=copy(mapping),
    )
    pairs, notices = match(reference, hypothesis, uem, skip_unmatched)
    finished = (Finished(*turns[:2], _own(settings, name, turns.uem)) for name, turns in pairs.items())
    results = {}
    for recording, result in zip(pairs, score_finished(finished, settings), strict=True):
        results[recording] = result
        notices += [f"{recording}: {notice}" for notice in result.notices]
        if progress:
            progress(len(results), len(pairs))
    rtf = None if times is None else mean_rtf(results, times)
    return Report(pool(results.values(), settings, rtf), results, tuple(notices))


def _own(settings: Settings, recording: str, uem: Uem | None) -> Settings:
    if settings.uem is None:
        return settings
    with named_in_errors(f"recording {recording!r}"):
        return msgspec.structs.replace(settings, uem=check_uem(uem))
