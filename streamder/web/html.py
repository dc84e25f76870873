"""The dashboard's views of finished files, as one HTML file that needs no server."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from streamder.core.model.results import Result
from streamder.core.model.settings import StreamSettings
from streamder.corpus.compare import Standing
from streamder.corpus.report import Report
from streamder.formats.source import file_faults
from streamder.render.blocks import Block
from streamder.web import views
from streamder.web.assets import PLOTLY, POLICY, assets


def write_html(
    path: str,
    systems: Mapping[str, Report],
    standings: list[Standing],
    remarks: list[Block],
    summary: list[Block],
    progress: Callable[[int, int], None],
) -> None:
    streams: list[dict[str, Any]] = []
    for system, report in systems.items():
        for name, result in report.recordings.items():
            streams.append(_stream(name, system, result))
            progress(len(streams), len(systems) * len(report.recordings))
    printed = {
        name: [block._asdict() for block in blocks] for name, blocks in (("remarks", remarks), ("summary", summary))
    }
    page = _page({"streams": streams, "standings": [standing.to_dict() for standing in standings]} | printed)
    with file_faults(path):
        Path(path).write_bytes(page.encode())


def _stream(name: str, system: str, result: Result) -> dict[str, Any]:
    """A result in the form of a stream that has finished."""
    scored, recording = result.scored, result.scored.recording
    stream = {"recording": name, "system": system, "committed": scored.end, "finished": True, "mapping_changes": []}
    return {
        "snapshot": result.to_dict() | stream | {"settings": StreamSettings.of(result.settings)},
        "history": views.history(scored, result, scored.end),
        "timeline": views.timeline(scored, recording.reference, recording.hypothesis, 0, scored.end, exact=True),
    }


def _page(data: dict[str, Any]) -> str:
    """The served page, with its files inlined. Its modules find each other through an import map."""
    text = {name: content.decode().replace("\r\n", "\n") for name, content in assets().items()}
    modules = {
        name: "data:text/javascript;base64," + b64encode(source.replace('from "./', 'from "').encode()).decode()
        for name, source in text.items()
        if name.endswith(".js") and name != PLOTLY
    }
    scripts = {
        "importmap": msgspec.json.encode({"imports": modules}).decode(),
        "text/javascript": re.sub(r"<(?=/script|!--)", r"\\x3c", text[PLOTLY], flags=re.IGNORECASE),
        "module": 'import "main.js";',
    }
    hashes = " ".join(f"'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'" for code in scripts.values())
    embedded = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    inlined = [
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}; script-src data: {hashes}">',
        f"<style>{text['style.css']}</style>",
        f'<script type="application/json" id="report">{embedded}</script>',
        *[f'<script type="{kind}">{code}</script>' for kind, code in scripts.items()],
    ]
    before, _, after = re.split(r"<!-- /?files -->", text["index.html"])
    return "\n".join([before, *inlined, after])
