"""Praat's TextGrid and ELAN's EAF: tiers of intervals, where either each tier or each label is a speaker."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from io import BytesIO, TextIOWrapper
from typing import NamedTuple

import numpy as np

from streamder.core.model.errors import InputError, listed, shown
from streamder.core.model.packed import Spans, disjoint, summed_length
from streamder.formats.columns import SECONDS, UNKNOWN_SPEAKER, Columns, of_rows, times_in
from streamder.formats.doubts import times_covered
from streamder.formats.fields import Fields, way_out
from streamder.formats.source import Source

_OF_SPEAKERS = re.compile(r"(?i)speakers?|spk|speaker.?(id|label|turn)s?|diari[sz]ation|turns?")
_OF_SOMETHING_ELSE = re.compile(
    r"(?i)(?<![a-z])(word|phone|phoneme|syllable|tone|comment|note|noise|event|sound|music|background|context|code|"
    r"overlap|silence|vad|laugh|laughter|translation|gloss|gesture|gaze|sampling|periodic|random)s?(?![a-z])"
)
_DECLARED_SIZE = re.compile(r'"IntervalTier"\s+(?:\S.*\n\s*){3}\D*(\d+)')  # after the name, xmin and xmax


class Tier(NamedTuple):
    name: str
    speaker: str  # if it is one speaker's
    intervals: list[tuple[str, str, str]]  # start, end and label


def read_textgrid(source: Source) -> Iterator[Columns]:
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    source.counts_in, data = "interval", source.data()
    text = TextIOWrapper(BytesIO(data), json.detect_encoding(data)).read()  # Praat saves all but ASCII as UTF-16
    if not text.strip():
        yield of_rows([])
        return
    try:
        found = [tier for tier in parseTextgridStr(f"{text}\n", True)["tiers"] if tier["class"] == "IntervalTier"]
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError):
        raise InputError("not a TextGrid that Praat saved as a text file") from None
    # praatio stops without a word at the first interval that it cannot read.
    if not found or [len(tier["entries"]) for tier in found] != list(map(int, _DECLARED_SIZE.findall(text))):
        raise InputError("its interval tiers are missing, damaged or cut short")
    tiers = [Tier(tier["name"], tier["name"], [each for each in tier["entries"] if each[2]]) for tier in found]
    yield _turns(tiers, source.fields)


def read_elan(source: Source) -> Iterator[Columns]:
    """A tier that depends on another only says more about the same turns."""
    from xml.etree import ElementTree

    source.counts_in = "annotation"
    try:
        document = ElementTree.fromstring(source.data())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"not ELAN's XML: {error}") from None
    if document.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"not ELAN's XML, which has no {shown(document.tag)}")
    times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE", "") for slot in document.iter("TIME_SLOT")}
    tiers = []
    for tier in document.iter("TIER"):
        name = tier.get("TIER_ID", "")
        intervals = [
            (
                times.get(each.get("TIME_SLOT_REF1"), ""),
                times.get(each.get("TIME_SLOT_REF2"), ""),
                each.findtext("ANNOTATION_VALUE", "").strip(),
            )
            for each in tier.iter("ALIGNABLE_ANNOTATION")
        ]
        if source.fields.turns or not tier.get("PARENT_REF"):
            tiers.append(Tier(name, tier.get("PARTICIPANT") or name, intervals))
    yield _turns(tiers, source.fields)._replace(per_second=(1000, 1000))


def _turns(tiers: list[Tier], fields: Fields) -> Columns:
    tiers = _chosen(tiers, fields)
    by_label = _labels_are_speakers(tiers, fields)
    spoken = [
        ((label or UNKNOWN_SPEAKER) if by_label else tier.speaker, start, end)
        for tier in tiers
        for start, end, label in tier.intervals
        if by_label or not _is_pause(label, fields)
    ]
    return of_rows([(number, *turn) for number, turn in enumerate(spoken, 1)], per_second=SECONDS)


def _chosen(tiers: list[Tier], fields: Fields) -> list[Tier]:
    if fields.turns:
        patterns, names = fields.turns.split("|"), [tier.name for tier in tiers]
        if absent := [each for each in patterns if not any(each == name or fnmatchcase(name, each) for name in names)]:
            raise InputError(f"it has no tier {listed(absent)}, only {listed(names, 20)}")
        return [tier for tier in tiers if any(each == tier.name or fnmatchcase(tier.name, each) for each in patterns)]
    tiers = [tier for tier in tiers if tier.intervals]
    speech = {tier.name: _speech(tier, fields) for tier in tiers}
    named = [tier for tier in tiers if _OF_SPEAKERS.fullmatch(tier.name) and fields.speaker != "tier"]
    # One of several people may be called `Speaker`, but then the others do not talk in that one's time.
    if len(named) == 1 and all(
        _overlap(speech[named[0].name], own) > 0.5 for name, own in speech.items() if name != named[0].name
    ):
        return named
    doubled = tiers and times_covered(np.hstack(list(speech.values()))) >= 1.8
    shared = len({tier.speaker for tier in tiers}) < len(tiers)
    if doubled or shared or any(_OF_SOMETHING_ELSE.search(tier.name) for tier in tiers):
        raise InputError(f"its tiers {listed(speech, 20)} are not one for each speaker: {way_out('turns=NAME|NAME')}")
    return tiers


def _speech(tier: Tier, fields: Fields) -> Spans:
    """Bad times are refused later."""
    rows = [(0, "", start, end) for start, end, label in tier.intervals if not _is_pause(label, fields)]
    return disjoint(times_in(of_rows(rows, per_second=(1000, 1000)), lambda line, cause: None))


def _overlap(cover: Spans, spans: Spans) -> float:
    """The share of the lesser that the other has too."""
    lengths = [summed_length(each) for each in (cover, spans, disjoint(np.hstack((cover, spans))))]
    return (lengths[0] + lengths[1] - lengths[2]) / max(min(lengths[:2]), 1)


def _is_pause(label: str, fields: Fields) -> bool:
    return fields.is_silence(label) or (fields.silence is None and label in ("#", "_", "{SL}", "<p:>"))


def _labels_are_speakers(tiers: list[Tier], fields: Fields) -> bool:
    if fields.speaker not in (None, "tier", "label"):
        raise InputError(f"in a file of tiers, the speaker is `tier` or `label`, not {shown(fields.speaker)}")
    if fields.speaker or len(tiers) != 1:
        return fields.speaker == "label"
    [(name, _, intervals)] = tiers
    labels = {label for _, _, label in intervals if not _is_pause(label, fields)}
    if _OF_SPEAKERS.fullmatch(name) or len(labels) < 2:
        return bool(_OF_SPEAKERS.fullmatch(name))
    raise InputError(
        f"its one tier {shown(name)} has the labels {listed(labels, 3)}, which could be speakers or one speaker's "
        f"words: {way_out('speaker=label or speaker=tier')}"
    )
