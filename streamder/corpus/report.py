"""The score of many recordings."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

import msgspec

from streamder.core.results import Result, Score, StatedScore
from streamder.core.settings import Settings


class Overall(StatedScore, frozen=True, kw_only=True):
    """Seconds pooled over recordings. `mean_der` weighs each recording that has a DER alike."""

    mean_der: float | None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"mean_der": self.mean_der}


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

    def to_json(self) -> str:
        return msgspec.json.encode(self.to_dict()).decode()


def pool(results: Iterable[Result], settings: Settings) -> Overall:
    results = list(results)
    pooled = sum(results, Score())
    return Overall(*msgspec.structs.astuple(pooled), settings=settings, mean_der=mean(result.der for result in results))


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are defined."""
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
