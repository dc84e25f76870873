"""The front end's files."""

import gzip
from functools import cache
from importlib.resources import files

TYPES = {"html": "text/html; charset=utf-8", "js": "text/javascript; charset=utf-8", "css": "text/css; charset=utf-8"}
PLOTLY = "plotly.min.js"

# plotly styles its charts inline.
POLICY = "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
SERVED_POLICY = f"{POLICY}; script-src 'self'; connect-src 'self'; media-src blob:; frame-ancestors 'none'"


@cache
def assets() -> dict[str, bytes]:
    """By file name."""
    own = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir() if file.is_file()}
    return own | {PLOTLY: (files("plotly") / "package_data" / PLOTLY).read_bytes()}


@cache
def compressed(name: str) -> bytes:
    return gzip.compress(assets()[name], 4, mtime=0)
