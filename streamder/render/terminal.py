"""Text for a terminal, where a label must never act as a control sequence."""

import json
import textwrap
from collections.abc import Iterable

import msgspec

from streamder.core.model.errors import printable
from streamder.render.blocks import Block, Facts, Table

WIDTH = 80


def as_text(blocks: Iterable[Block], width: int = WIDTH) -> str:
    return "\n\n".join(_table(block, width) if isinstance(block, Table) else _facts(block) for block in blocks)


def _facts(facts: Facts) -> str:
    indent = max([10, *[len(label) + 2 for label, _ in facts.lines]])
    return "\n".join(
        textwrap.fill(f"{label}:".ljust(indent) + printable(text), WIDTH, subsequent_indent=" " * indent)
        for label, text in facts.lines
    )


def _table(table: Table, width: int) -> str:
    """A name too long for the page gets a line of its own."""
    header, rows, footer, names, title = table
    cells = [list(map(printable, row)) for row in (header, *rows, footer) if row]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    widths[0] = min(widths[0], max(width - sum(widths[1:]) - 2 * len(widths[1:]), len(header[0])))

    def line(row: list[str]) -> str:
        if _width(row[0]) > widths[0]:
            return f"{row[0]}\n{line(['', *row[1:]])}"
        text = [cell + " " * (width - _width(cell)) for cell, width in zip(row[:names], widths, strict=False)]
        return "  ".join([*text, *map(_right_aligned, row[names:], widths[names:])]).rstrip()

    lines, rule = [line(row) for row in cells], "  ".join("-" * width for width in widths)
    if footer:
        lines.insert(-1, rule)
    lines.insert(1, rule)
    return "\n".join([printable(title)] * bool(title) + lines)


def _right_aligned(cell: str, width: int) -> str:
    return " " * (width - _width(cell)) + cell


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def to_json(value: object) -> str:
    """JSON in which any character that a terminal could act on is escaped."""
    text = msgspec.json.encode(value).decode()
    return text if text.isprintable() else "".join(c if c.isprintable() else _escaped(c) for c in text)


def _escaped(character: str) -> str:
    return "\\u007f" if character == "\x7f" else json.dumps(character)[1:-1]
