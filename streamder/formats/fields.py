"""The names that headers, JSON keys and data frames give to a turn's fields."""

import re
from collections.abc import Iterable, Mapping

from streamder.core.model.errors import InputError, shown

RECORDING = "recording recordingid session sessionid file fileid filename uri meeting meetingid"

# For each field, its names from the most to the least telling.
TURN_FIELDS = {
    "recording": RECORDING,
    "speaker": "speaker speakerid speakerlabel speakername spk spkr label name",
    "start": "start starttime onset begin begintime tbeg from",
    "end": "end endtime stop stoptime tend to offset",
    "duration": "duration dur tdur length",
}
_NAME_AND_UNIT = re.compile(r"(.+?)(?:(ms|msec|milliseconds)|s|secs?|seconds|hhmmss|mmss)?")


def locate(names: Iterable[object], fields: Mapping[str, str] = TURN_FIELDS) -> dict[str, tuple[int, bool]]:
    """For each field that is there: its position, and whether its name says milliseconds."""
    written = list(names)
    parsed = [_NAME_AND_UNIT.fullmatch(re.sub(r"[\W_]", "", str(name).lower()) or "-") for name in written]
    found = {}
    for field, aliases in fields.items():
        for alias in aliases.split():
            if hits := [(index, bool(name[2])) for index, name in enumerate(parsed) if name and name[1] == alias]:
                if len(hits) > 1:
                    raise InputError(f"{shown([written[index] for index, _ in hits])} could each be the {field}")
                found[field] = hits[0]
                break
    return found


def lacking(found: Mapping[str, object]) -> list[str]:
    """What a turn needs, and `found` has not."""
    missing = [field for field in ("speaker", "start") if field not in found]
    return missing if "end" in found or "duration" in found else [*missing, "end"]
