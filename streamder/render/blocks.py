"""What a result is shown as, before it is terminal text, Markdown or HTML. Every cell is plain text."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias


class Table(NamedTuple):
    """The first `names` columns are text, and the rest are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    footer: Sequence[str] = ()
    names: int = 1
    title: str = ""


class Facts(NamedTuple):
    lines: Sequence[tuple[str, str]]  # each with its label


Block: TypeAlias = Table | Facts


def percent(rate: float | None, digits: int = 2) -> str:
    return "-" if rate is None else f"{rate:.{digits}%}"


def number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def rtf(value: float | None) -> str:
    """With two significant digits or more, however quick the system."""
    return "-" if value is None else f"{value:.4f}" if value >= 0.001 or not value else f"{value:.1e}"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"
