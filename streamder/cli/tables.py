"""Results as tables for a terminal."""

from streamder.cli.terminal import number, percent, table
from streamder.core.results import Score
from streamder.corpus.report import Report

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
    lines.append(f"Settings: {report.settings}")
    return "\n".join(lines)
