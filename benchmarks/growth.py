"""Everything else that users call, on one hour and on ten times as much. Time may grow as the input does."""

import gc
import json
import time
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from urllib.request import urlopen

import numpy as np

import streamder
import vendors
from benchmarks import inputs, live, server
from benchmarks.measure import Row, best
from samples import rttm
from streamder import adapters, cli
from streamder.client.producer import Producer
from streamder.core.model.events import Add
from streamder.live.protocol import Open

SOURCES = "reference", "s"
LINES = {
    "rttm": lambda name, *turn: rttm([turn], name),
    "stm": lambda name, who, a, b: f"{name} 1 {who} {a:.3f} {b:.3f} some words\n",
    "lab": lambda name, who, a, b: f"{a:.3f}\t{b:.3f}\t{who}\n",
    "csv": lambda name, who, a, b: f"{name},{who},{a:.3f},{b:.3f}\n",
}


def write(path, corpus):
    rows = [(name, *turn) for name, turns in corpus.items() for turn in turns]
    if path.suffix == ".json":
        keys = ("session_id", "speaker", "start_time", "end_time")
        path.write_text(json.dumps([dict(zip(keys, row, strict=True)) for row in rows]))
    else:
        header = "recording,speaker,start,end\n" * (path.suffix == ".csv")
        path.write_text(header + "".join(LINES[path.suffix[1:]](*row) for row in rows))
    return path


def command(*arguments):
    """In this process, so that importing does not hide the growth."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        assert cli.main(list(map(str, arguments))) == 0


def commands(folder, corpus):
    folder.mkdir()
    reference, one = (write(folder / f"{name}.rttm", side) for name, side in zip("ra", corpus, strict=True))
    files, report = ["-r", reference, "-c", 0.25, "-s", one], folder / "report.html"
    return {
        "`compare`": partial(command, "compare", *files, reference),
        "`watch`": partial(command, "watch", *files, "--idle", 0),
        "`score --clock-check`": partial(command, "score", *files, "--clock-check"),
        "`score --explain --by speakers`": partial(command, "score", *files, "--explain", "--by", "speakers"),
        "`score --html`": partial(command, "score", *files, "--html", report),
    }


def adapted(adapter, messages, reference):
    def play():
        stream = streamder.Evaluator(collar=0.25)
        for turn in reference:
            stream.reference.add(*turn)
        stream.reference.close()
        hear = adapter(stream.hypothesis)
        for message in messages:
            hear(message)
            stream.snapshot()

    return play


def one_speaker_at_a_time(turns):
    """As vendors send them: numbered speakers, none of whom overlaps themselves."""
    free, kept = {}, []
    for speaker, start, end in sorted(turns, key=lambda turn: turn[1]):
        if start > free.get(speaker, -1):
            kept.append((int(speaker.removeprefix("cluster")), start, end))
            free[speaker] = end
    return kept


def half_seconds(turns, seconds):
    return [(now, cut) for now, _, cut in live.half_seconds([], turns, seconds)]


def diart_output(now, turns):
    tracks = [(SimpleNamespace(start=start, end=end), 0, speaker) for speaker, start, end in turns]
    return SimpleNamespace(itertracks=lambda yield_label: tracks), SimpleNamespace(extent=SimpleNamespace(end=now))


def revising(turns):
    for message in vendors.assemblyai(turns):
        yield message
        if message.get("end_of_turn"):
            yield {
                "type": "SpeakerRevision",
                "revisions": [{"turn_order": message["turn_order"], "speaker_label": "1"}],
            }


def work(folder, hours):
    """Name to function."""
    reference, hypothesis = inputs.recording(hours * inputs.HOUR)
    found = {}
    for suffix in (*LINES, "json"):
        path = write(folder / f"{hours}.{suffix}", {"r": hypothesis})
        found[f"Reading .{suffix}"] = partial(streamder.read_turns, path)
    for shape, corpus in (
        ("one recording", [{"r": reference}, {"r": hypothesis}]),
        ("30 calls an hour", inputs.simulated(30 * hours, 120, 2)),
    ):
        found |= {f"{name}, {shape}": run for name, run in commands(folder / f"{hours} {shape}", corpus).items()}

    turns = one_speaker_at_a_time(hypothesis)
    for name in ("Deepgram", "Speechmatics", "AssemblyAI", "PyannoteAI"):
        found[f"`{name}`"] = adapted(getattr(adapters, name), list(getattr(vendors, name.lower())(turns)), reference)
    steps = half_seconds(turns, hours * inputs.HOUR)
    found["`RttmText`"] = adapted(adapters.RttmText, [rttm(cut) for _, cut in steps], reference)
    found["`Diart`"] = adapted(adapters.Diart, [diart_output(*step) for step in steps], reference)
    frames = np.zeros((hours * inputs.HOUR * 10, 5))
    for speaker, start, end in turns:
        frames[round(10 * start) : round(10 * end), speaker] = 1
    so_far = [frames[:end] for end in range(5, len(frames), 5)]
    sortformer = partial(adapters.FrameProbabilities, frame=0.1, cumulative=True)
    found["`FrameProbabilities`"] = adapted(sortformer, so_far, reference)
    found["`AssemblyAI`, a revision after each turn"] = adapted(adapters.AssemblyAI, list(revising(turns)), reference)
    return found


def served(folder, hours):
    """Seconds to answer a dashboard that opens on a long stream, and to restart with many live ones."""
    db = folder / f"{hours}.db"
    with server.ours("--db", db) as (url, _):
        long = {"long": inputs.recording(9 * hours * inputs.HOUR)}
        with Producer(url) as producer:
            for name, sides in (long | {f"r{n}": inputs.recording(120, seed=n) for n in range(100 * hours)}).items():
                producer.send(Open(name, collar=0.25, history=None))
                turns = [(turn[1], source, turn) for source, side in zip(SOURCES, sides, strict=True) for turn in side]
                for _, source, turn in sorted(turns):
                    producer.send(Add(name, source, *turn))
                    producer.flush(leaving=10_000)
        views = [f"http{url[2:]}/api/{view}recording=long&system=s" for view in ("history?", "timeline?end=1e6&")]
        [opening] = best(lambda: [urlopen(view).read() for view in views], rounds=2)
    began = time.perf_counter()
    with server.ours("--db", db):
        return opening, time.perf_counter() - began


def rows():
    with TemporaryDirectory() as folder:
        usual, large = work(Path(folder), 1), work(Path(folder), 10)
        gc.freeze()  # or the larger runs would be charged for collecting over all these inputs
        times = {f"{name}, 1 hour": best(usual[name], large[name], rounds=3) for name in usual}
        names = "The dashboard's whole-stream views, 9 hours", "Restart after a kill, 100 live streams"
        times |= zip(names, zip(served(Path(folder), 1), served(Path(folder), 10), strict=True), strict=True)
    for name, (small, big) in times.items():
        yield Row(f"{name} × 10", big, 10 * small, "ten runs of it", None)
