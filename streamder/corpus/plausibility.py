"""Two sides that cannot be about the same audio. Each check stops with the likely cause.

Only turns that were read are doubted: tuples are seconds. A unit or a speaker field that the user states is believed.
"""

from streamder.core.model.errors import InputError
from streamder.core.model.finished import FinishedRecording
from streamder.core.model.packed import TIME_MASK
from streamder.core.model.ticks import SECOND
from streamder.core.model.turns import Turns
from streamder.core.scoring.rules import in_ticks
from streamder.formats.fields import way_out

TIMES_AS_LONG = 50  # minutes against seconds, the nearest two units, are 60 apart
TURNS_TIMES_AS_LONG = 20  # whole turns against fragments can be 10 apart
FEW_TURNS = 3


def require_same_audio(recording: FinishedRecording) -> None:
    reference, hypothesis, settings = recording
    if not (len(reference) and len(hypothesis)):
        return
    for side, turns, other in (("reference", reference, hypothesis), ("hypothesis", hypothesis, reference)):
        if "speaker" in turns.guessed:
            _require_speakers(side, turns, other)
        if "unit" not in turns.guessed:
            continue
        # A UEM says how long the audio is.
        if turns.end < TIMES_AS_LONG * other.end or any(10 * end > turns.end for _, end in in_ticks(settings.uem)):
            continue
        lengths = f"the {side} ends at {turns.end / SECOND:,.6g} s and the other side at {other.end / SECOND:,.6g} s"
        if _in_another_unit(side, turns, other):
            raise InputError(
                f"{lengths}, so one side may be in milliseconds, frames or minutes: "
                + way_out("unit=ms, unit=100Hz, unit=min or unit=s")
            )
        all_time_counts = settings.uem is None and settings.convention != "md-eval"
        if side == "hypothesis" and all_time_counts and turns.speech() >= TIMES_AS_LONG * other.speech():
            raise InputError(f"{lengths}, so they may be about different audio: check the files, or give a UEM")


def _in_another_unit(side: str, turns: Turns, other: Turns) -> bool:
    if turns.speech() / len(turns) < TURNS_TIMES_AS_LONG * other.speech() / len(other):
        return False
    # A system may well have said next to nothing, so a long reference needs one more sign.
    return side == "hypothesis" or len(other) >= FEW_TURNS or not ((turns.edges & TIME_MASK) % SECOND).any()


def _require_speakers(side: str, turns: Turns, other: Turns) -> None:
    speakers = len(turns.speakers.labels)
    if len(turns) >= 10 and speakers >= 0.95 * len(turns) and speakers >= 3 * len(other.speakers.labels):
        raise InputError(
            f"the {side} has a new speaker on every line, {speakers:,} in all, so they may be words or the ids of "
            f"segments: {way_out('speaker=NAME')}"
        )
