"""Notices and progress, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from streamder.core.model.errors import printable


def tell(kind: str, *lines: str) -> None:
    for line in lines:
        print(f"{kind}: {printable(line)}", file=sys.stderr)


@contextmanager
def progress(task: str) -> Iterator[Callable[..., None]]:
    """Yields a function to call with how much is done, of how much, and optionally a new title.

    It shows nothing unless a person is watching.
    """
    if not sys.stderr.isatty():
        yield lambda done, total, title=task: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(task, total=None)
        yield lambda done, total, title=task: bars.update(
            bar, completed=done, total=total, description=escape(printable(title))
        )
