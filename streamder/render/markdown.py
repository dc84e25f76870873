"""Results as Markdown, for a CI job's summary. Users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from streamder.core.model.errors import printable
from streamder.render.blocks import Block, Facts, Table

_MARKUP = re.compile(r"[\\`*_{}\[\]|~!$]|(?<=www)\.|:(?=[/a-zA-Z+-])", re.IGNORECASE)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "#": "#&#8203;", "@": "@&#8203;"})  # or they link


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_table(block) if isinstance(block, Table) else _facts(block) for block in blocks)


def _facts(facts: Facts) -> str:
    return "\n".join(f"- **{label}:** {_text(text)}" for label, text in facts.lines)


def _table(table: Table) -> str:
    rule = ["---"] * table.names + ["--:"] * (len(table.header) - table.names)
    rows = [list(map(_text, row)) for row in (table.header, *table.rows)]
    footer = [[cell and f"**{_text(cell)}**" for cell in table.footer]] * bool(table.footer)
    title = [f"#### {_text(table.title)}", ""] * bool(table.title)
    return "\n".join([*title, *map(_row, [rows[0], rule, *rows[1:], *footer])])


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)
