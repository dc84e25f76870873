"""Scores, reports and leaderboards as tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from streamder.core.model.percentiles import Percentiles
from streamder.core.model.results import Delayed, Result, Score, StatedScore
from streamder.core.model.settings import BY_REGION
from streamder.core.model.snapshot import Snapshot
from streamder.corpus.compare import Standing
from streamder.corpus.report import Group, Report
from streamder.render import explanation
from streamder.render.blocks import Block, Facts, Table, clock, number, percent, rtf

_DIAGNOSTICS = ("JER", "Purity", "Coverage", "Detection error", "Count error")
SCORE_COLUMNS = ("Speech s", "Miss", "False alarm", "Confusion", "DER")


def score_cells(score: Score) -> list[str]:
    """With no speech there are no rates, so false alarm is then in seconds."""
    miss, false_alarm, *rest = map(percent, (score.miss_rate, score.false_alarm_rate, score.confusion_rate, score.der))
    in_seconds = score.false_alarm and not score.total
    return [number(score.total, 3), miss, f"{score.false_alarm:.3f} s" if in_seconds else false_alarm, *rest]


def remarks(notices: Iterable[str], failures: Iterable[str] = ()) -> list[Block]:
    lines = [("Failed", failure) for failure in failures] + [("Notice", notice) for notice in notices]
    return [Facts(lines)] if lines else []


def score(score: Score) -> list[Block]:
    """One recording's, or a corpus's as a whole."""
    facts = [_seconds(score), *_timing(score)]
    if isinstance(score, Snapshot):
        state = "finished" if score.finished else "failed" if score.failed else f"waiting for the {score.waiting_for}"
        facts.insert(0, ("Scored to", f"{clock(score.committed)}, {state}"))
    blocks: list[Block] = [Table(SCORE_COLUMNS, [score_cells(score)], names=0), Facts(facts)]
    if isinstance(score, StatedScore):
        facts.append(("Settings", str(score.settings)))
        if score.overlap is not None:
            blocks += [*_regions(score), Table(_DIAGNOSTICS, [_diagnostic_cells(score)], names=0)]
            blocks += [_speakers("", score)] if isinstance(score, Result) else []
        blocks += explanation.diagnosis(score.explanation) if score.explanation else []
    return blocks


def report(report: Report) -> list[Block]:
    overall = report.overall
    rows = [[recording, *score_cells(result)] for recording, result in report.recordings.items()]
    facts = [_seconds(overall)]
    if frames := overall.frames:
        facts.append(("Frames", "speech {}, miss {}, false alarm {}, confusion {}".format(*frames)))
    facts.append(("Points", f"{number(overall.points)} (mean DER per recording {percent(overall.mean_der)})"))
    blocks: list[Block] = [
        Table(["Recording", *SCORE_COLUMNS], rows, footer=["Overall", *score_cells(overall)]),
        Facts([*facts, *_timing(overall, " (mean over recordings)"), ("Settings", str(report.settings))]),
    ]
    if report.settings.details and rows:
        cells = [[recording, *_diagnostic_cells(result)] for recording, result in report.recordings.items()]
        blocks += [
            *_regions(overall),
            Table(["Recording", *_DIAGNOSTICS], cells, ["Overall", *_diagnostic_cells(overall)]),
        ]
        blocks += [_speakers(recording, result) for recording, result in report.recordings.items()]
    if overall.explanation:
        blocks += [*explanation.diagnosis(overall.explanation), *explanation.worst(report)]
    return blocks


def groups(title: str, found: Mapping[str, Group]) -> list[Block]:
    scores = [[name, str(len(group.recordings)), *score_cells(group)] for name, group in found.items()]
    counts = [
        [
            name,
            number(own.reference),
            number(own.hypothesis),
            *[percent(share, 0) for share in (own.exact, own.over, own.under)],
        ]
        for name, group in found.items()
        for own in [group.speaker_counts]
    ]
    return [
        Table([title, "Recordings", *SCORE_COLUMNS], scores),
        Table([title, "Reference", "Hypothesis", "Exact", "Over", "Under"], counts, title="Number of speakers"),
    ]


def leaderboard(standings: Sequence[Standing]) -> list[Block]:
    first, facts = standings[0], [("p", "the chance of so large a gap to the best system by luck")]
    parts = [[f"{s.rank}. {s.system}", *score_cells(s.overall)[1:], number(s.overall.points)] for s in standings]
    header = ["System", "Mean DER", "95% interval", "p"]
    certainty = [
        [s.system, percent(s.overall.mean_der), " to ".join(map(percent, s.interval or [None])), number(s.p_value, 4)]
        for s in standings
    ]
    if any(s.overall.rtf is not None for s in standings):
        header += ["RTF", "Speed"]
        for row, standing in zip(certainty, standings, strict=True):
            row += [rtf(standing.overall.rtf), str(standing.speed or "-")]
    blocks: list[Block] = [Table(["System", *SCORE_COLUMNS[1:], "Points"], parts), Table(header, certainty)]
    if any(s.unbeaten for s in standings):
        blocks.append(
            Table(["System", "DER", "RTF", "Latency s", "p95 s", "Unbeaten"], list(map(_trade_off, standings)))
        )
        facts.append(("Unbeaten", "no other system has both a lower DER and a lower median latency"))
    if delays := max([[score.delay for score in s.overall.at_delay] for s in standings], key=len):
        rows = [[s.system, *_delayed_cells([score.der for score in s.overall.at_delay], delays)] for s in standings]
        blocks.append(Table(["System", *_delay_titles(delays)], rows))
    if differences := [
        [f"{s.system} on {d.recording}", percent(d.der), percent(d.best_der), f"{d.extra_error:+.3f}"]
        for s in standings
        for d in s.differences
    ]:
        blocks.append(Table(["Differs most from the best", "DER", "Best's DER", "Extra error s"], differences))
    if first.overall.settings.details:
        blocks.append(Table(["System", *_DIAGNOSTICS], [[s.system, *_diagnostic_cells(s.overall)] for s in standings]))
    if first.overall.explanation:
        blocks += explanation.side_by_side({s.system: s.overall for s in standings})
    facts += [("Speech", f"{first.overall.total:.3f} s"), ("Settings", str(first.overall.settings))]
    return [*blocks, Facts(facts)]


def latency_table(
    title: str, rows: Iterable[tuple[str, Percentiles | None, Sequence[float | None]]], delays: Sequence[float]
) -> Table:
    """Each row has a name, its latency, and its DER at each delay."""
    cells = [[name, *_latency_cells(latency), *_delayed_cells(ders, delays)] for name, latency, ders in rows]
    return Table([title, "Latency s", "p95 s", *_delay_titles(delays)], cells)


def _trade_off(standing: Standing) -> list[str]:
    overall, mark = standing.overall, {True: "yes", False: "no", None: "-"}[standing.unbeaten]
    return [standing.system, percent(overall.der), rtf(overall.rtf), *_latency_cells(overall.latency_percentiles), mark]


def _latency_cells(latency: Percentiles | None) -> list[str]:
    return [number(latency.p50), number(latency.p95)] if latency else ["-", "-"]


def _delay_titles(delays: Sequence[float]) -> list[str]:
    return [f"DER {delay:g} s" for delay in delays]


def _delayed_cells(ders: Sequence[float | None], delays: Sequence[float]) -> list[str]:
    return list(map(percent, ders or [None] * len(delays)))


def _seconds(score: Score) -> tuple[str, str]:
    return "Seconds", f"miss {score.miss:.3f}, false alarm {score.false_alarm:.3f}, confusion {score.confusion:.3f}"


def _timing(score: Score, how: str = "") -> Iterator[tuple[str, str]]:
    if (factor := getattr(score, "rtf", None)) is not None:
        yield "RTF", f"{factor:.4g}{how}"
    if latency := getattr(score, "latency_percentiles", None):
        yield "Latency", f"{latency.p50:.2f} s median, {latency.p95:.2f} s p95, {latency.max:.2f} s at most"
    delayed: Sequence[Delayed] = getattr(score, "at_delay", ())
    if delayed:
        yield "Delayed", "DER after " + ", ".join(f"{each.delay:g} s: {percent(each.der)}" for each in delayed)


def _diagnostic_cells(score: StatedScore) -> list[str]:
    rates = (score.jer, score.purity, score.coverage, score.detection_error)
    return [*map(percent, rates), number(score.speaker_count_error, 3)]


def _regions(score: StatedScore) -> list[Block]:
    return [
        Table(["Regions", *SCORE_COLUMNS], [[name, *score_cells(getattr(score, name))] for name in BY_REGION]),
        Facts([("Speech removed by the collar", f"{number(score.collar_removed, 3)} s")]),
    ]


def _speakers(title: str, result: Result) -> Table:
    rows = []
    for name, speaker in (result.speakers or {}).items():
        others = {label: time for label, time in (result.shared or {}).get(name, {}).items() if label != speaker.label}
        rival = max(others, key=others.__getitem__, default=None)
        figures = [number(speaker.seconds, 1), percent(speaker.recall), percent(speaker.precision)]
        rows.append([name, speaker.label or "-", *figures, f"{rival} {others[rival]:.1f} s" if rival else "-"])
    return Table(["Speaker", "Mapped", "Speech s", "Recall", "Precision", "Also heard as"], rows, names=2, title=title)
