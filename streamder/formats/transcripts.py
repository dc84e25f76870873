"""Formats with a turn on each line: STM, and Audacity or `.lab` labels."""

from collections.abc import Iterable, Iterator

from streamder.formats.columns import Columns
from streamder.formats.source import Refuse, without_comment

_NOT_SPEECH = {"inter_segment_gap", "excluded_region", "ignore_time_segment_in_scoring"}


def parse_stm(lines: Iterable[str], refuse: Refuse) -> Iterator[Columns]:
    """`recording channel speaker start end`, and then the words."""
    numbers, found = [], list[str]()
    for number, line in enumerate(lines, 1):
        fields = without_comment(line.split())
        if 0 < len(fields) < 5:
            refuse(number, f"{len(fields)} fields, where an STM line has recording, channel, speaker, start and end")
        elif fields and not _NOT_SPEECH & {fields[2].lower(), fields[-1].lower()}:
            numbers.append(number)
            found += fields[:5]
    yield Columns(numbers, found[::5], found[2::5], found[3::5], found[4::5], channels=found[1::5])


def parse_labels(lines: Iterable[str], refuse: Refuse) -> Iterator[Columns]:
    """`start end speaker`, where the speaker may hold spaces."""
    numbers, found = [], list[str]()
    for number, line in enumerate(lines, 1):
        cells = line.strip().split("\t")
        fields = without_comment([cell.strip() for cell in cells if cell.strip()] if len(cells) > 2 else line.split())
        if not fields or fields[0] == "\\":  # Audacity's frequency range for the label above
            continue
        if len(fields) < 3:
            refuse(number, f"{len(fields)} fields, where a label line has start, end and speaker")
        else:
            numbers.append(number)
            found += fields[0], fields[1], " ".join(fields[2:])
    if numbers:
        yield Columns(numbers, None, found[2::3], found[::3], found[1::3])
