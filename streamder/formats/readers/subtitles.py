"""SRT and WebVTT whose cues name their speakers."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from streamder.core.model.errors import InputError, counted, shown
from streamder.formats.columns import SECONDS, UNKNOWN_SPEAKER, Columns, of_rows
from streamder.formats.source import Source

_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]+)>")
# How a line may begin with its speaker. A file uses one of them.
_STYLES = [
    re.compile(rf"(?m)^(?:- ?|>> ?)?{style}")
    for style in (
        r"\[([^]\n]+)\](?::|(?=\W*\w))",
        r"\(([^)\n]+)\)(?::|(?=\W*\w))",
        r"([^\s:][^:\n]{0,60}?)(?::(?:\s|$)|\uff1a)",
    )
]
_SOUND = re.compile(r"\s*(\[[^]]*\]|\([^)]*\))\s*")
_NO_WORDS = re.compile(r"(\[[^]]*\]|\([^)]*\)|\W)*+")  # such as [music]
_TIMING = re.compile(r"\s*(?:(?:\d+:)?\d\d:\d\d[.,]\d{3}\s*(?:-->\s*|\s.*|$)){2}\s*")


def read(source: Source) -> Iterator[Columns]:
    import pysubs2

    text = source.text()
    numbers = []
    for number, line in enumerate(text.split("\n"), 1):
        if "-->" in line:
            numbers.append(number)
            if not _TIMING.fullmatch(line):
                raise InputError(f"line {number}: {shown(line)} is not a cue's start --> end")
    kind = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
    try:
        cues = pysubs2.SSAFile.from_string(text, kind, keep_html_tags=True)
    except ValueError as error:
        raise InputError(f"a cue's time cannot be read: {error}") from None
    if len(cues) != len(numbers):  # pysubs2 takes a time that it cannot read for text
        raise InputError(f"{counted(len(numbers), 'line')} with -->, but {counted(len(cues), 'cue')} that can be read")
    # pysubs2 runs a cue's text on to the next one's times, through any note or identifier.
    speakers = _speakers([re.split(r"\n\s*\n", cue.text.replace("\\N", "\n"))[0] for cue in cues])
    rows = [
        (number, speaker, cue.start / 1000, cue.end / 1000)
        for number, cue, own in zip(numbers, cues, speakers, strict=True)
        for speaker in own
    ]
    unknown = sum(row[1] == UNKNOWN_SPEAKER for row in rows)
    if 2 * unknown > len(rows) or (len(cues) and not rows):
        raise InputError(f"most of its {counted(len(cues), 'cue')} name no speaker, as <v Ann>, [Ann]: or Ann: would")
    if rows or kind == "vtt":
        notices = (f"{counted(unknown, 'cue')} with no speaker, taken as someone unknown",) if unknown else ()
        yield of_rows(rows, per_second=SECONDS, notices=notices)


def has_turns(source: Source) -> bool:
    """Whether most of the first cues name a speaker."""
    texts = [text for timing, text in pairwise(source.head) if "-->" in timing]
    speakers = [speaker for own in _speakers(texts) for speaker in own]
    return 2 * speakers.count(UNKNOWN_SPEAKER) < len(speakers)


def _speakers(texts: list[str]) -> list[list[str]]:
    """Each cue's. One that has no words has none."""
    plain = [html.unescape(re.sub(r"<[^<>]*>|\{\\[^{}]*\}", "", text)).strip() for text in texts]
    if any(map(_VOICE.search, texts)):
        named = [list(map(html.unescape, _VOICE.findall(text))) for text in texts]
    else:
        style = max(_STYLES, key=lambda style: sum(bool(style.match(text)) for text in plain))
        # A colon in a later line may be just punctuation, so only those who begin some cue are speakers.
        known = {first[1] for text in plain if (first := style.match(text))}
        named = [[name for name in style.findall(text) if name in known] for text in plain]
        for index, text in enumerate(plain):
            if _SOUND.fullmatch(rest := style.sub("", text, 1)):  # as in `Ann: [music]`
                named[index], plain[index] = [], rest
    return [
        list(dict.fromkeys(map(str.strip, names))) or ([] if _NO_WORDS.fullmatch(text) else [UNKNOWN_SPEAKER])
        for names, text in zip(named, plain, strict=True)
    ]
