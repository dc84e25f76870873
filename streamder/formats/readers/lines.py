"""Formats with a turn on each line: STM, labels, Kaldi's segments, and what programs print."""

import re
from collections.abc import Iterator

from streamder.core.model.errors import InputError, shown
from streamder.formats.columns import METADATA, NOSCORE, PART, SECONDS, UNKNOWN_SPEAKER, Columns, of_rows
from streamder.formats.fields import way_out
from streamder.formats.source import Source, opened, without_comment

_START, _END, _SPEAKER = r"(?P<start>-?[\d:.]+)", r"(?P<end>-?[\d:.]+)", r"(?P<speaker>\S.*)"
PRINTED = [
    rf"\[ ?{_START} --> [ -]{_END}\] \S+ {_SPEAKER}",  # a pyannote Annotation, with each turn's track
    rf"start={_START}s stop={_END}s {_SPEAKER}",  # the loops in pyannote's READMEs
    rf"(?P<speaker>\S+) speaks between t={_START}s and t={_END}s",
    rf"{_START} -- {_END} {_SPEAKER}",  # sherpa-onnx
]
_PRINTED_TURN = re.compile(r"\s--(>|\s|$)|\b(start|stop|t)=")  # anything else is a line of the program's log


def read_stm(source: Source) -> Iterator[Columns]:
    """`recording channel speaker start end`, and then the words."""
    numbers, found = [], list[str]()
    for number, fields in _fields(source):
        if len(fields) < 5:
            source.refuse(number, f"{len(fields)} fields, where STM has recording, channel, speaker, start and end")
            continue
        speaker = fields[2].lower()
        if "ignore_time_segment_in_scoring" in (speaker, fields[-1].lower()) or speaker.endswith("excluded_region"):
            fields[2] = NOSCORE
        elif speaker.endswith(("inter_segment_gap", "intersegment_gap")):
            fields[2], fields[4] = METADATA, fields[3]  # it shows only that the recording is there
        numbers.append(number)
        found += fields[:5]
    if numbers:
        yield Columns(numbers, found[::5], found[2::5], found[3::5], found[4::5], False, found[1::5], SECONDS, False)


def read_labels(source: Source) -> Iterator[Columns]:
    """`start end speaker`, where the speaker may hold spaces. Audacity leaves it empty if it was never typed."""
    rows = []
    for number, line in enumerate(source.lines(), 1):
        cells = line.strip("\n ").split("\t")
        fields = without_comment([cell.strip() for cell in cells if cell.strip()] if len(cells) > 2 else line.split())
        if not fields or fields[0] == "\\":  # Audacity's frequency range for the label above
            continue
        if len(fields) < (2 if len(cells) > 2 else 3):
            source.refuse(number, f"{len(fields)} fields, where a label line has start, end and speaker")
        elif source.fields.speaker == "3":
            rows.append((number, "".join(fields[2:3]) or UNKNOWN_SPEAKER, fields[0], fields[1]))
        elif (
            len(fields) > 3 and not source.fields.speaker and (len(cells) > 3 or re.fullmatch(r"\d*\.\d+", fields[-1]))
        ):
            raise InputError(f"line {number} has more columns than start, end and speaker: {way_out('speaker=3')}")
        else:
            rows.append((number, " ".join(fields[2:]) or UNKNOWN_SPEAKER, fields[0], fields[1]))
    if rows:
        yield of_rows(rows)


def read_kaldi(source: Source) -> Iterator[Columns]:
    """`utterance recording start end`, with each utterance's speaker in the `utt2spk` beside it."""
    with opened(source.path.with_name("utt2spk")) as text:
        speakers = {fields[0]: fields[1] for fields in map(str.split, text) if len(fields) == 2}
    rows, recordings = [], []
    for number, fields in _fields(source):
        if len(fields) not in (4, 5):
            source.refuse(number, f"{len(fields)} fields, where a segment has utterance, recording, start and end")
        elif fields[0] not in speakers:
            source.refuse(number, f"utt2spk has no speaker for {shown(fields[0])}")
        else:
            rows.append((number, speakers[fields[0]], fields[2], fields[3]))
            recordings.append(fields[1])
    if rows and [row[1] for row in rows] == recordings:
        raise InputError("utt2spk gives recordings where speakers should be: give the folder's rttm file")
    if rows:
        yield of_rows(rows, recordings=recordings, per_second=SECONDS, free_labels=False)


def read_printed(source: Source) -> Iterator[Columns]:
    rows, parts, part = [], [], 1
    for number, line in enumerate(source.lines(), 1):
        if turn := next(filter(None, (re.fullmatch(pattern, line.strip()) for pattern in PRINTED)), None):
            rows.append((number, turn["speaker"], turn["start"], turn["end"]))
            parts.append(part)
        elif rows and _PRINTED_TURN.search(line):
            source.refuse(number, f"{shown(line.strip())} is not a whole turn")
        elif rows:
            part += 1  # the log may be going on to another recording
    if rows:
        yield of_rows(rows, per_second=SECONDS, others=[(PART, parts)] if source.fields.recording is None else ())


def _fields(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(source.lines(), 1):
        if fields := without_comment(line.split()):
            yield number, fields
