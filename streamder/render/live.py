"""Streams and runs as tables."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from streamder.core.model.snapshot import Snapshot
from streamder.render.blocks import Block, Facts, Table, number, percent
from streamder.render.tables import SCORE_COLUMNS, latency_table, score_cells


def streams(
    snapshots: Mapping[tuple[str, str], Snapshot], at_delay: Mapping[tuple[str, str], list[dict[str, float]]]
) -> list[Block]:
    several_systems = len({system for _, system in snapshots}) > 1
    scores, progress, timing, delays = [], [], [], []
    for key, now in snapshots.items():
        name = " ".join(key) if several_systems else key[0]
        scores.append([name, *score_cells(now)[1:], percent(now.recent.der)])
        figures = [number(now.committed, 1), number(now.rtf, 3), number(now.lag), number(now.latency)]
        figures.append(number(now.relabelled, 1))
        progress.append([name, "failed" if now.failed else now.waiting_for or "finished", *figures])
        if at_delay[key]:
            delays = [score["delay"] for score in at_delay[key]]
            timing.append((name, now.latency_percentiles, [score["der"] for score in at_delay[key]]))
    return [
        Table(["Stream", *SCORE_COLUMNS[1:], "Last 60 s"], scores),
        Table(["Stream", "Waiting for", "At s", "RTF", "Lag s", "Latency s", "Relabelled s"], progress, names=2),
        *([latency_table("Stream", timing, delays)] if timing else []),
        Facts(list(dict.fromkeys(("Settings", str(now.settings)) for now in snapshots.values()))),
    ]


def runs(snapshots: Sequence[dict[str, Any]]) -> Table:
    """From the feed's messages."""
    rows = []
    for run in snapshots:
        state = "failed" if run["failed"] else "finished" if run["finished"] else "unfinished"
        marks = [state, *["replaced"] * run["replaced"], *["other reference"] * run["other_reference"]]
        tags = (
            [f"{name}={text}" for name, text in run["tags"].items()] if isinstance(run["tags"], dict) else run["tags"]
        )
        began = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(run["began"]))
        names = [run["recording"], run["system"], run["run"], began, ", ".join(marks), " ".join(tags)]
        rows.append([*names, number(run["committed"], 1), percent(run["der"])])
    header = ["Recording", "System", "Run", "Began", "State", "Tags", "At s", "DER"]
    return Table(header, rows, names=6)
