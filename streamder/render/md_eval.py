"""A score as md-eval prints it."""

from streamder.core.model.errors import InputError
from streamder.corpus.report import Overall


def md_eval_lines(overall: Overall) -> str:
    """The lines that recipes grep for, to the character."""
    if not overall.total or overall.ratios is None:
        raise InputError("no reference speech is scored, and md-eval's format has no way to say so")
    _, voiced = overall.ratios.detection_error
    lines = [("SCORED SPEAKER TIME", overall.total, 100 * overall.total * 1e6 / voiced, "speech")] + [
        (name, seconds, 100 * seconds / overall.total, "speaker time")
        for name, seconds in (
            ("MISSED SPEAKER TIME", overall.miss),
            ("FALARM SPEAKER TIME", overall.false_alarm),
            (" SPEAKER ERROR TIME", overall.confusion),
        )
    ]
    return "\n".join(
        [
            *[f"{name} ={time:10.2f} secs ({share:5.1f} percent of scored {of})" for name, time, share, of in lines],
            "-" * 45,
            f" OVERALL SPEAKER DIARIZATION ERROR = {100 * overall.error / overall.total:.2f}"
            " percent of scored speaker time  `(ALL)",
        ]
    )
