"""One small recording that many tests share."""

PARTS = ("total", "miss", "false_alarm", "confusion")
REFERENCE = [("A", 0, 4), ("B", 4, 7)]
HYPOTHESIS = [("x", 0, 5), ("y", 6, 10)]
SECONDS = (7, 1, 3, 1)


def parts(score):
    values = score if isinstance(score, dict) else score.to_dict()
    return tuple(values[part] for part in PARTS)


def rttm(turns, recording="r"):
    return "".join(
        f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>\n"
        for speaker, start, end in turns
    )


def feed(evaluator, reference, hypothesis):
    for side, turns in ((evaluator.reference, reference), (evaluator.hypothesis, hypothesis)):
        for turn in turns:
            side.add(*turn)
    return evaluator
