"""Real-time factors from processing times."""

from collections.abc import Mapping, Sequence

from streamder.core.errors import InputError, shown
from streamder.core.results import Result
from streamder.core.ticks import to_duration
from streamder.corpus.matching import listed
from streamder.corpus.report import mean
from streamder.formats.times import Took


def mean_rtf(results: Mapping[str, Result], times: Mapping[str, Took]) -> float | None:
    """The mean over recordings. Without an audio length, a recording lasts until its UEM's end."""
    if untimed := results.keys() - times.keys():
        raise InputError(f"no processing time for {listed(untimed)}")
    factors = []
    for recording, result in results.items():
        compute, audio = times[recording]
        if audio is None and isinstance(result.settings.uem, tuple):
            audio = max(end for _, end in result.settings.uem)
        if not audio:
            raise InputError(f"RTF needs the length of {shown(recording)}: give the times an audio column, or a UEM")
        factors.append(to_duration(compute, "compute") / to_duration(audio, "audio"))
    return mean(factors)


def speed_score(rtf: float, all_rtfs: Sequence[float]) -> int:
    """100 less the whole percentage of systems that are strictly faster."""
    faster = sum(round(other, 9) < round(rtf, 9) for other in all_rtfs)
    return 100 - 100 * faster // len(all_rtfs)
