"""Several systems on one reference, ranked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamder.core.errors import InputError
from streamder.corpus import significance
from streamder.corpus.report import Overall, Report
from streamder.corpus.speed import speed_score

MOST_DIFFERENT = 3


class Difference(NamedTuple):
    """One recording: how many more seconds of error a system has than the best one, and both DERs."""

    recording: str
    extra_error: float
    der: float | None
    best_der: float | None


class Standing(msgspec.Struct, frozen=True):
    rank: int
    system: str
    overall: Overall
    interval: tuple[float, float] | None
    p_value: float | None
    differences: list[Difference]
    speed: int | None

    def to_dict(self) -> dict[str, Any]:
        values = {"rank": self.rank, "system": self.system} | self.overall.to_dict()
        differences = [difference._asdict() for difference in self.differences]
        return values | {
            "interval": self.interval,
            "p_value": self.p_value,
            "speed": self.speed,
            "differences": differences,
        }


def compare(reports: Mapping[str, Report], *, seed: int = 0) -> list[Standing]:
    """Rank reports by system name, best first. docs/compare.md gives the methods."""
    if not reports:
        raise InputError("there are no systems to compare")
    if not all(isinstance(report, Report) for report in reports.values()):
        raise InputError("compare takes each system's report from score_corpus")
    ranked = sorted(reports, key=lambda system: (reports[system].overall.error, system))
    best = reports[ranked[0]]
    if any(_basis(report) != _basis(best) for report in reports.values()):
        raise InputError("systems can be compared only on the same reference, recordings and settings")
    errors = np.array([[reports[system].recordings[name].error for name in best.recordings] for system in ranked])
    intervals = significance.intervals(errors, np.array([result.total for result in best.recordings.values()]), seed)
    rtfs = [report.overall.rtf for report in reports.values() if report.overall.rtf is not None]

    standings = []
    for system, extra, interval in zip(ranked, errors - errors[0], intervals, strict=True):
        overall = reports[system].overall
        standings.append(
            Standing(
                rank=1 + sum(other.overall.error < overall.error for other in reports.values()),
                system=system,
                overall=overall,
                interval=interval,
                p_value=None if system == ranked[0] or interval is None else significance.p_value(extra, seed),
                differences=_differences(reports[system], best),
                speed=None if overall.rtf is None else speed_score(overall.rtf, rtfs),
            )
        )
    return standings


def _basis(report: Report) -> object:
    return report.settings, {name: result.total for name, result in report.recordings.items()}


def _differences(report: Report, best: Report) -> list[Difference]:
    found = [
        Difference(name, round(result.error - best.recordings[name].error, 6), result.der, best.recordings[name].der)
        for name, result in report.recordings.items()
    ]
    found.sort(key=lambda difference: -abs(difference.extra_error))
    return [difference for difference in found[:MOST_DIFFERENT] if difference.extra_error]
