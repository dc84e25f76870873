"""The dashboard's views of finished files, as one HTML file that needs no server."""

import re
import sys
from base64 import b64encode
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any

import msgspec

from streamder.core.evaluator import Evaluator
from streamder.core.settings import Settings
from streamder.core.stream import Limits
from streamder.corpus.leaderboard import Standing
from streamder.corpus.matching import Pair
from streamder.corpus.report import Report
from streamder.web import views
from streamder.web.assets import PLOTLY, POLICY, assets


def html_report(
    systems: Mapping[str, tuple[Report, Mapping[str, Pair]]],
    standings: list[Standing],
    progress: Callable[[int, int], None],
) -> str:
    streams: list[dict[str, Any]] = []
    for system, (report, pairs) in systems.items():
        for recording, result in report.recordings.items():
            streams.append(_stream(recording, system, pairs[recording], result.settings))
            progress(len(streams), len(systems) * len(pairs))
    return _page({"streams": streams, "standings": [standing.to_dict() for standing in standings]})


def _stream(recording: str, system: str, pair: Pair, settings: Settings) -> dict[str, Any]:
    live = Evaluator(
        **msgspec.structs.replace(settings, details=False).to_dict(), history=None, limits=Limits(pending=sys.maxsize)
    )
    for side, turns in ((live.reference, pair.reference), (live.hypothesis, pair.hypothesis)):
        for turn in turns:
            side.add(*turn)
    final = live.finish()
    return {
        "snapshot": {"recording": recording, "system": system} | final.to_dict(),
        "history": views.history(live),
        "timeline": views.timeline(live, 0, final.committed, exact=True),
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
