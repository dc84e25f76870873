"""The score of many recordings."""

from collections.abc import Iterable, Mapping
from math import fsum
from typing import Any

import msgspec
import numpy as np

from streamder.core.model.errors import InputError, listed, shown
from streamder.core.model.results import Ratios, Result, Score, StatedScore
from streamder.core.model.settings import BY_REGION, Settings
from streamder.core.model.ticks import to_duration
from streamder.formats.times import Took


class Overall(StatedScore, frozen=True, kw_only=True):
    """Seconds pooled over recordings. `mean_der` weighs each recording that has a DER alike."""

    mean_der: float | None
    rtf: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"mean_der": self.mean_der, "rtf": self.rtf}


class Report(msgspec.Struct, frozen=True):
    overall: Overall
    recordings: dict[str, Result]
    notices: tuple[str, ...] = ()

    @property
    def settings(self) -> Settings:
        return self.overall.settings

    def __str__(self) -> str:
        return f"{len(self.recordings)} recordings: {self.overall}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": self.settings.to_dict(),
            "overall": self.overall.to_dict(),
            "recordings": {recording: result.to_dict() for recording, result in self.recordings.items()},
            "notices": self.notices,
        }

    def _repr_html_(self) -> str:
        from streamder.render.notebook import html_table  # a notebook looks for this method on the result itself

        return html_table([*self.recordings.items(), ("Overall", self.overall)], self.settings)

    def to_json(self) -> str:
        return msgspec.json.encode(self.to_dict()).decode()


def pool(results: Iterable[Result], settings: Settings, rtf: float | None = None) -> Overall:
    results = list(results)
    diagnostics: dict[str, Any] = {}
    if settings.details:
        ratios = Ratios(*map(tuple, np.sum(np.array([result.ratios for result in results]), axis=0).tolist()))
        diagnostics = {name: Score.pooled([getattr(result, name) for result in results]) for name in BY_REGION}
        diagnostics |= ratios.rates() | {"ratios": ratios}
        diagnostics["collar_removed"] = round(sum(result.collar_removed or 0 for result in results), 6)
    return Overall(
        *msgspec.structs.astuple(Score.pooled(results)),
        settings=settings,
        mean_der=mean(result.der for result in results),
        rtf=rtf,
        **diagnostics,
    )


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
