"""Formats with a turn on each line: STM, and Audacity or `.lab` labels."""

from collections.abc import Iterable, Iterator

from streamder.formats.comments import without_comment
from streamder.formats.corpus import Columns
from streamder.formats.source import Refuse

_NOT_SPEECH = {"inter_segment_gap", "excluded_region", "ignore_time_segment_in_scoring"}


def parse_stm(lines: Iterable[str], refuse: Refuse) -> Iterator[Columns]:
    """`recording channel speaker start end`, and then the words."""
    rows = []
    for number, line in enumerate(lines, 1):
        fields = without_comment(line.split())
        if 0 < len(fields) < 5:
            refuse(number, f"{len(fields)} fields, where an STM line has recording, channel, speaker, start and end")
        elif fields and not _NOT_SPEECH & {fields[2].lower(), fields[-1].lower()}:
            rows.append((number, *fields[:5]))
    if rows:
        numbers, recordings, channels, speakers, starts, ends = zip(*rows, strict=True)
        yield Columns(numbers, recordings, speakers, starts, ends, channels=channels)


def parse_labels(lines: Iterable[str], refuse: Refuse) -> Iterator[Columns]:
    """`start end speaker`, where the speaker may hold spaces."""
    rows = []
    for number, line in enumerate(lines, 1):
        cells = line.strip().split("\t")
        fields = without_comment([cell.strip() for cell in cells if cell.strip()] if len(cells) > 2 else line.split())
        if not fields or fields[0] == "\\":  # Audacity's frequency range for the label above
            continue
        if len(fields) < 3:
            refuse(number, f"{len(fields)} fields, where a label line has start, end and speaker")
        else:
            rows.append((number, fields[0], fields[1], " ".join(fields[2:])))
    if rows:
        numbers, starts, ends, speakers = zip(*rows, strict=True)
        yield Columns(numbers, None, speakers, starts, ends)
