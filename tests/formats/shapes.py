"""One list of turns, written in each format. All of these are made up here."""

import json

from samples import rttm

TURNS = [("Zoë", 0.5, 4.25), ("张伟", 4.0, 75.125), ("Zoë", 1234.5, 3700.0)]


def lines(template, header=""):
    return header + "".join(
        template.format(n=n, s=s, a=a, b=b, d=b - a, ms=round(1000 * a), A=clock(a), B=clock(b)) + "\n"
        for n, (s, a, b) in enumerate(TURNS, 1)
    )


def clock(seconds):
    return f"{int(seconds // 3600):02}:{int(seconds % 3600 // 60):02}:{seconds % 60:06.3f}"


def segments(speaker="speaker", start="start", end="end", unit=float, **more):
    return [{speaker: s, start: unit(a), end: unit(b)} | more for s, a, b in TURNS]


def by_speaker():
    return {name: [(a, b, "so") for s, a, b in TURNS if s == name] for name, _, _ in TURNS}


def textgrid(tiers, short=False):
    """`tiers` has each one's (start, end, label)."""
    rows = [("xmin", 0), ("xmax", 4000), ("tiers? <exists>", None), ("size", len(tiers)), ("item []:", None)]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        rows += [(f"item [{number}]:", None), ("class", '"IntervalTier"'), ("name", f'"{name}"')]
        rows += [("xmin", 0), ("xmax", 4000), ("intervals: size", len(intervals) + 1)]
        for index, (start, end, label) in enumerate([*intervals, (3900, 4000, "")], 1):
            rows += [(f"intervals [{index}]:", None), ("xmin", start), ("xmax", end), ("text", f'"{label}"')]
    if short:
        body = [str(value) if value is not None else "<exists>" for key, value in rows if key[-1] != ":"]
    else:
        body = [key if value is None else f"{key} = {value} " for key, value in rows]
    return "\n".join(['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *body])


def elan(tiers, **attributes):
    times = sorted({time for intervals in tiers.values() for interval in intervals for time in interval[:2]})
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="{time}" TIME_VALUE="{round(1000 * time)}"/>\n' for time in times)
    body = "".join(
        f'<TIER TIER_ID="{name}" {attributes.get(name, "")}>\n'
        + "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="{start}" TIME_SLOT_REF2="{end}">'
            f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>\n"
            for start, end, label in intervals
        )
        + "</TIER>\n"
        for name, intervals in tiers.items()
    )
    return (
        f'<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT><TIME_ORDER>\n{slots}</TIME_ORDER>\n{body}</ANNOTATION_DOCUMENT>'
    )


def label_studio(*annotations, audio="r"):
    return [{"data": {"audio": audio}, "annotations": list(annotations)}]


REGIONS = {"result": [{"from_name": "who", "value": {"start": a, "end": b, "labels": [s]}} for s, a, b in TURNS]}

DOCUMENTS = {
    "seglst": segments(start="start_time", end="end_time", unit=str, session_id="r"),
    "whisperx": {"segments": segments(words=[{"score": float("nan")}]), "word_segments": [{"word": "so"}]},
    "aws": {"results": {"speaker_labels": {"segments": segments("speaker_label", "start_time", "end_time", str)}}},
    "deepgram": {"results": {"channels": [{"alternatives": []}], "utterances": segments(channel=0)}},
    "deepgram words": {"results": {"channels": [{"alternatives": [{"words": segments()}]}]}},
    "assemblyai": {"audio_duration": 3700, "utterances": segments(unit=lambda seconds: round(1000 * seconds))},
    "pyannoteai": {"status": "succeeded", "output": {"diarization": segments()}},
    "label studio": label_studio({"was_cancelled": True}, REGIONS, audio="/data/upload/3/0a1b2c3d-r"),
    "elevenlabs": {"words": [*segments("speaker_id", type="word"), {"type": "spacing", "start": 80, "end": 90}]},
    "lhotse cuts": [
        {"start": a - 0.25, "supervisions": [{"speaker": s, "start": 0.25, "duration": b - a}]} for s, a, b in TURNS
    ],
    "pandas": {key: {str(at): row[key] for at, row in enumerate(segments())} for key in segments()[0]},
    "columns": dict(zip(("speakers", "timestamps_start", "timestamps_end"), zip(*TURNS, strict=True), strict=True)),
}

FILES = {
    "r.rttm": rttm(TURNS),
    "r.stm": lines("r 1 {s} {a} {b} <o,f0> some words", ";; note\nr 1 inter_segment_gap 0 0.5\n"),
    "r.lab": lines("{a} {b} {s}"),
    "r.txt": lines("{a:.6f}\t{b:.6f}\t{s}\n\\\t100.0\t900.0").replace(".", ","),
    "numpy/r.txt": lines("{a:.9e} {b:.9e} {s}"),
    "r.csv": lines("r,{s},{a},{b}", "recording,speaker,start,end\n") + "Total,,1239,3779.375\n",
    "r.tsv": lines("{ms}\t{d}\t{s}", "Start (ms)\tDuration\tLabel\n"),
    "excel/r.csv": "\ufeffMy meeting;;\r\n;;\r\nSpeaker;Start time;End time\r\n"
    "Zoë;0,5;4,25\r\n;;\r\n张伟;4;75,125\r\nZoë;1.234,5;3700\r\n",
    "clock/r.csv": "START, END, SPEAKER\n0:00.5, 0:04.25, Zoë\n"
    '# note\n0:00:04,00:01:15.125,张伟\n"1,234.5",1:01:40,"Zoë"',
    **{f"{name}/r.json": json.dumps(document, indent=1) for name, document in DOCUMENTS.items()},
    "lhotse/r.jsonl": lines('{{"id": "u{n}", "recording_id": "r", "start": {a}, "duration": {d}, "speaker": "{s}"}}'),
    "nemo/r.json": lines('{{"audio_filepath": "r", "offset": {a}, "duration": {d}, "label": "{s}"}}'),
    "pyannote/r.txt": lines("[ {A} -->  {B}] _ {s}"),
    "pyannote loop/r.txt": lines("start={a}s stop={b}s {s}"),
    "pyannote 4/r.txt": lines("{s} speaks between t={a}s and t={b}s"),
    "sherpa/r.txt": lines("{a:.3f} -- {b:.3f} {s}", "run --num-clusters=2\nStarted\n") + "Duration : 3700.0 s\n",
    "r.srt": lines("{n}\n{A} --> {B}\n[{s}]: we meet\nat ten: sharp\n").replace(".", ",")
    + "4\n01:02:00,000 --> 01:02:09,000\n[music]\n",
    "teams/r.vtt": lines("{A} --> {B} align:start\n<v.loud {s}>so: <i>yes</i></v>\n", "WEBVTT\n\nNOTE made up\n\n"),
    "ids/r.vtt": lines("cue-{n}\n{A} --> {B}\n{s}\uff1a好\n", "WEBVTT\n\n00:00.100 --> 00:00.400\n[music]\n\n"),
    "zoom/r.vtt": lines("{n}\n{A} --> {B}\n{s}: we meet\nat ten: sharp\n", "WEBVTT\n\n"),
    "r.TextGrid": textgrid(by_speaker()),
    "short/r.TextGrid": textgrid(by_speaker(), short=True),
    "one tier/r.TextGrid": textgrid({"words": [(1, 4, "so")], "Speaker": [(a, b, s) for s, a, b in TURNS]}),
    "r.eaf": elan(
        dict(zip(("one", "two"), by_speaker().values(), strict=True)) | {"three": [(0, 9, "so")]},
        one='PARTICIPANT="Zoë"',
        two='PARTICIPANT="张伟"',
        three='PARENT_REF="one"',
    ),
}
