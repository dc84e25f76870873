"""Results as tables for a terminal."""

import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from streamder.core.model.errors import printable
from streamder.core.model.percentiles import Percentiles
from streamder.core.model.results import Score, StatedScore
from streamder.core.model.settings import BY_REGION, Settings
from streamder.core.model.snapshot import Snapshot
from streamder.corpus.compare import Standing
from streamder.corpus.report import Report
from streamder.render.terminal import WIDTH, number, percent, table

_DIAGNOSTICS = ("JER", "Purity", "Coverage", "Detection error", "Count error")
SCORE_COLUMNS = ("Speech s", "Miss", "False alarm", "Confusion", "DER")


def score_cells(score: Score) -> list[str]:
    rates = (score.miss_rate, score.false_alarm_rate, score.confusion_rate, score.der)
    return [number(score.total, 3), *map(percent, rates)]


def report(report: Report) -> str:
    overall = report.overall
    rows = [[recording, *score_cells(result)] for recording, result in report.recordings.items()]
    seconds = f"miss {overall.miss:.3f}, false alarm {overall.false_alarm:.3f}, confusion {overall.confusion:.3f}"
    lines = [
        table(["Recording", *SCORE_COLUMNS], rows, footer=["Overall", *score_cells(overall)]),
        "",
        f"Seconds:  {seconds}",
    ]
    if frames := overall.frames:
        lines.append("Frames:   speech {}, miss {}, false alarm {}, confusion {}".format(*frames))
    lines.append(f"Points:   {number(overall.points)} (mean DER per recording {percent(overall.mean_der)})")
    if overall.rtf is not None:
        lines.append(f"RTF:      {overall.rtf:.4g} (mean over recordings)")
    if latency := overall.latency_percentiles:
        lines.append(f"Latency:  {latency.p50:.2f} s median, {latency.p95:.2f} s p95, {latency.max:.2f} s at most")
    if overall.at_delay:
        after = ", ".join(f"{score.delay:g} s: {percent(score.der)}" for score in overall.at_delay)
        lines.append(textwrap.fill(f"Delayed:  DER after {after}", WIDTH, subsequent_indent=" " * 10))
    lines.append(_settings(report.settings))
    return "\n\n".join(["\n".join(lines), *(_details(report) if report.settings.details and rows else ())])


def leaderboard(standings: list[Standing]) -> str:
    first = standings[0]
    parts = [[f"{s.rank}. {s.system}", *score_cells(s.overall)[1:], number(s.overall.points)] for s in standings]
    header = ["System", "Mean DER", "95% interval", "p"]
    certainty = [
        [s.system, percent(s.overall.mean_der), " to ".join(map(percent, s.interval or [None])), number(s.p_value, 4)]
        for s in standings
    ]
    if any(s.overall.rtf is not None for s in standings):
        header += ["RTF", "Speed"]
        for row, standing in zip(certainty, standings, strict=True):
            row += [number(standing.overall.rtf, 4), str(standing.speed or "-")]
    sections = [table(["System", *SCORE_COLUMNS[1:], "Points"], parts), table(header, certainty)]
    if delays := max([[score.delay for score in s.overall.at_delay] for s in standings], key=len):
        timing = [
            (s.system, s.overall.latency_percentiles, [score.der for score in s.overall.at_delay]) for s in standings
        ]
        sections.append(latency_table("System", timing, delays))
    if differences := [
        [f"{s.system} on {d.recording}", percent(d.der), percent(d.best_der), f"{d.extra_error:+.3f}"]
        for s in standings
        for d in s.differences
    ]:
        sections.append(table(["Differs most from the best", "DER", "Best's DER", "Extra error s"], differences))
    if first.overall.settings.details:
        sections.append(
            table(["System", *_DIAGNOSTICS], [[s.system, *_diagnostic_cells(s.overall)] for s in standings])
        )
    legend = f"p: the chance of so large a gap to the best system by luck\nSpeech:   {first.overall.total:.3f} s"
    return "\n\n".join([*sections, f"{legend}\n{_settings(first.overall.settings)}"])


def latency_table(
    title: str, rows: Iterable[tuple[str, Percentiles | None, Sequence[float | None]]], delays: Sequence[float]
) -> str:
    """Each row has a name, its latency, and its DER at each delay."""
    cells = [
        [
            name,
            number(latency.p50 if latency else None),
            number(latency.p95 if latency else None),
            *map(percent, ders or [None] * len(delays)),
        ]
        for name, latency, ders in rows
    ]
    return table([title, "Latency s", "p95 s", *[f"DER {delay:g} s" for delay in delays]], cells)


def streams(
    snapshots: Mapping[tuple[str, str], Snapshot], at_delay: Mapping[tuple[str, str], list[dict[str, float]]]
) -> str:
    several_systems = len({system for _, system in snapshots}) > 1
    scores, progress, timing, delays = [], [], [], []
    for key, now in snapshots.items():
        name = " ".join(key) if several_systems else key[0]
        scores.append([name, *score_cells(now)[1:], percent(now.recent.der)])
        figures = [number(now.committed, 1), number(now.rtf, 3), number(now.lag), number(now.latency)]
        figures.append(number(now.relabelled, 1))
        progress.append([name, "failed" if now.failed else now.waiting_for or "finished", *figures])
        if at_delay[key]:
            delays = [score["delay"] for score in at_delay[key]]
            timing.append((name, now.latency_percentiles, [score["der"] for score in at_delay[key]]))
    return "\n\n".join(
        [
            table(["Stream", *SCORE_COLUMNS[1:], "Last 60 s"], scores),
            table(["Stream", "Waiting for", "At s", "RTF", "Lag s", "Latency s", "Relabelled s"], progress, names=2),
            *([latency_table("Stream", timing, delays)] if timing else []),
            "\n".join(dict.fromkeys(_settings(now.settings) for now in snapshots.values())),
        ]
    )


def runs(snapshots: Sequence[dict[str, Any]]) -> str:
    """From the feed's messages."""
    rows = []
    for run in snapshots:
        state = "failed" if run["failed"] else "finished" if run["finished"] else "unfinished"
        marks = [state, *["replaced"] * run["replaced"], *["other reference"] * run["other_reference"]]
        tags = (
            [f"{name}={text}" for name, text in run["tags"].items()] if isinstance(run["tags"], dict) else run["tags"]
        )
        began = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(run["began"]))
        names = [run["recording"], run["system"], run["run"], began, ", ".join(marks), " ".join(tags)]
        rows.append([*names, number(run["committed"], 1), percent(run["der"])])
    header = ["Recording", "System", "Run", "Began", "State", "Tags", "At s", "DER"]
    return table(header, rows, names=6, width=sys.maxsize)


def _settings(settings: Settings) -> str:
    return textwrap.fill(f"Settings: {settings}", WIDTH, subsequent_indent=" " * 10)


def _diagnostic_cells(score: StatedScore) -> list[str]:
    rates = (score.jer, score.purity, score.coverage, score.detection_error)
    return [*map(percent, rates), number(score.speaker_count_error, 3)]


def _details(report: Report) -> Iterator[str]:
    overall = report.overall
    regions = table(["Regions", *SCORE_COLUMNS], [[name, *score_cells(getattr(overall, name))] for name in BY_REGION])
    yield f"{regions}\n\nSpeech removed by the collar: {number(overall.collar_removed, 3)} s"
    rows = [[recording, *_diagnostic_cells(result)] for recording, result in report.recordings.items()]
    yield table(["Recording", *_DIAGNOSTICS], rows, footer=["Overall", *_diagnostic_cells(overall)])
    for recording, result in report.recordings.items():
        rows = []
        for name, speaker in (result.speakers or {}).items():
            others = {
                label: time for label, time in (result.shared or {}).get(name, {}).items() if label != speaker.label
            }
            rival = max(others, key=others.__getitem__, default=None)
            figures = [number(speaker.seconds, 1), percent(speaker.recall), percent(speaker.precision)]
            rows.append([name, speaker.label or "-", *figures, f"{rival} {others[rival]:.1f} s" if rival else "-"])
        header = ["Speaker", "Mapped", "Speech s", "Recall", "Precision", "Also heard as"]
        yield f"{printable(recording)}\n{table(header, rows, names=2)}"
