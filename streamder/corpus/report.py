"""The score of many recordings."""

from collections.abc import Iterable, Mapping, Sequence
from math import fsum
from typing import Any

import msgspec
import numpy as np

from streamder.core.model.errors import InputError, listed, shown
from streamder.core.model.percentiles import Histogram, Percentiles
from streamder.core.model.results import Delayed, Ratios, Result, Score, StatedScore, TimedResult, timing_to_dict
from streamder.core.model.settings import BY_REGION, Settings
from streamder.core.model.ticks import to_duration
from streamder.formats.times import Took


class Overall(StatedScore, frozen=True, kw_only=True):
    """Seconds pooled over recordings. `mean_der` weighs each recording that has a DER alike."""

    mean_der: float | None
    rtf: float | None = None
    latency_percentiles: Percentiles | None = None
    at_delay: tuple[Delayed, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return (
            super().to_dict()
            | {"mean_der": self.mean_der}
            | timing_to_dict(self.rtf, self.latency_percentiles, self.at_delay)
        )


class Report(msgspec.Struct, frozen=True):
    overall: Overall
    recordings: dict[str, Result]
    notices: tuple[str, ...] = ()
    failures: dict[str, str] = {}  # the recordings that are left out because their runs failed, and why

    @property
    def settings(self) -> Settings:
        return self.overall.settings

    def __str__(self) -> str:
        failed = f" ({len(self.failures)} more failed)" if self.failures else ""
        return f"{len(self.recordings)} recordings{failed}: {self.overall}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": self.settings.to_dict(),
            "overall": self.overall.to_dict(),
            "recordings": {recording: result.to_dict() for recording, result in self.recordings.items()},
            "notices": self.notices,
            "failures": self.failures,
        }

    def _repr_html_(self) -> str:
        from streamder.render.notebook import html_table  # a notebook looks for this method on the result itself

        return html_table([*self.recordings.items(), ("Overall", self.overall)], self.settings)

    def to_json(self) -> str:
        return msgspec.json.encode(self.to_dict()).decode()


def pool(results: Iterable[Result], settings: Settings, rtf: float | None = None) -> Overall:
    results = list(results)
    diagnostics: dict[str, Any] = {}
    if settings.details and results:
        ratios = Ratios(*map(tuple, np.sum(np.array([result.ratios for result in results]), axis=0).tolist()))
        diagnostics = {name: Score.pooled([getattr(result, name) for result in results]) for name in BY_REGION}
        diagnostics |= ratios.rates(settings.convention) | {"ratios": ratios}
        diagnostics["collar_removed"] = round(sum(result.collar_removed or 0 for result in results), 6)
    more = diagnostics | _pooled_timing(results, settings)
    if rtf is not None:
        more["rtf"] = rtf
    return Overall(
        *msgspec.structs.astuple(Score.pooled(results)),
        settings=settings,
        mean_der=mean(result.der for result in results),
        **more,
    )


def _pooled_timing(results: Sequence[Result], settings: Settings) -> dict[str, Any]:
    timed = [result for result in results if isinstance(result, TimedResult)]
    if not timed or len(timed) < len(results):
        return {}
    return {
        "rtf": mean(result.rtf for result in timed),
        "latency_percentiles": Histogram.pooled([result.latencies for result in timed]).percentiles(),
        "at_delay": tuple(
            Delayed(*msgspec.structs.astuple(Score.pooled(scores)), settings=settings, delay=scores[0].delay)
            for scores in zip(*[result.at_delay for result in timed], strict=True)
        ),
    }


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are defined."""
    defined = [value for value in values if value is not None]
    return fsum(defined) / len(defined) if defined else None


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
