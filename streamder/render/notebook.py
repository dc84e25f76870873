"""Results as HTML in a notebook: what the command prints, notices first."""

from collections.abc import Sequence
from html import escape

from streamder.core.model.results import Score
from streamder.corpus.compare import Ranking
from streamder.corpus.report import Report
from streamder.render import tables
from streamder.render.blocks import Block, Facts


def as_html(result: Score | Report | Ranking) -> str:
    if isinstance(result, Ranking):
        notices = [f"{each.system}: {notice}" for each in result for notice in each.notices]
        blocks = tables.leaderboard(result)
    else:
        notices = list(getattr(result, "notices", ()))
        blocks = tables.report(result) if isinstance(result, Report) else tables.score(result)
    failures = [f"{name}: {reason}" for name, reason in getattr(result, "failures", {}).items()]
    return "".join(map(_block, [*tables.remarks(notices, failures), *blocks]))


def _block(block: Block) -> str:
    if isinstance(block, Facts):
        return f"<p>{'<br>'.join(f'<b>{label}:</b> {escape(text)}' for label, text in block.lines)}</p>"
    rows = [_row("th", block.header, block.names), *[_row("td", row, block.names) for row in block.rows]]
    rows += [_row("th", block.footer, block.names)] if block.footer else []
    caption = f"<caption>{escape(block.title)}</caption>" * bool(block.title)
    return f"<table>{caption}{''.join(rows)}</table>"


def _row(tag: str, cells: Sequence[str], names: int) -> str:
    sides = ["left"] * names + ["right"] * (len(cells) - names)
    inner = (
        f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>' for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(inner)}</tr>"
