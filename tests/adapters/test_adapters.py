import doctest
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import streamder
import vendors
from samples import feed, parts
from servers import ask, event, whole
from streamder import InputError, adapters
from streamder.simulation import System, conversation


def joined(turns, gap):
    """In milliseconds, each speaker's turns with shorter pauses than `gap` filled."""
    result = []
    for speaker in {turn[0] for turn in turns}:
        own = sorted((round(1000 * a), round(1000 * b)) for who, a, b in turns if who == speaker)
        spans = [list(own[0])]
        for start, end in own[1:]:
            if start - spans[-1][1] < 1000 * gap:
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([start, end])
        result += [(speaker, start / 1000, end / 1000) for start, end in spans]
    return result


@pytest.fixture(params=["simulated", "AMI"])
def meeting(request):
    """The reference, and a hypothesis whose speakers are numbers."""
    if request.param == "AMI":
        ami = request.getfixturevalue("data") / "ami"
        reference, hypothesis = (
            list(streamder.read_turns(ami / f"{n}.rttm")["IS1009a"]) for n in ("reference", "diart-0.5s")
        )
    else:
        reference = list(conversation(300))
        hypothesis = list(System().diarize(reference))
    labels = sorted({turn[0] for turn in hypothesis})
    return reference, joined([(labels.index(speaker), a, b) for speaker, a, b in hypothesis], 0.001)


def run(reference, adapter, messages, **options):
    live = feed(streamder.Evaluator(collar=0.25), reference, [])
    live.reference.close()
    hear = adapter(live.hypothesis, **options)
    for index, message in enumerate(messages):
        hear(message)
        if index % 5 == 0:
            live.snapshot()
    assert live.committed > 250
    return live.finish()


def expected(reference, hypothesis):
    return parts(streamder.score(reference, hypothesis, collar=0.25))


@pytest.mark.parametrize(("gap", "offset"), [(0.5, 0), (0, 0), (0.15, 0.25), (2, -1)])
@pytest.mark.parametrize("name", ["Deepgram", "Speechmatics", "AssemblyAI"])
def test_word_vendors(meeting, name, gap, offset):
    reference, turns = meeting
    turns = [(None if speaker == 2 else speaker, a, b) for speaker, a, b in turns]
    messages = map(json.dumps, getattr(vendors, name.lower())(turns))
    final = run(reference, getattr(adapters, name), messages, gap=gap, offset=offset)
    words = [(s, a / 1000 - offset, b / 1000 - offset) for _, group in vendors.utterances(turns) for s, a, b in group]
    assert parts(final) == expected(reference, joined(words, gap))
    assert (final.revisions > 0) == (final.relabelled > 0) == (name == "AssemblyAI")


@pytest.mark.parametrize(("gap", "offset"), [(0, 0), (0.3, 0.25)])
@pytest.mark.parametrize(
    ("adapter", "messages"), [(adapters.PyannoteAI, vendors.pyannoteai), (adapters.RttmText, vendors.diart_text)]
)
def test_turn_vendors(meeting, adapter, messages, gap, offset):
    reference, turns = meeting
    final = run(reference, adapter, messages(turns), gap=gap, offset=offset)
    assert parts(final) == expected(reference, [(s, a - offset, b - offset) for s, a, b in joined(turns, gap)])


def test_diart_hook(meeting):
    core = pytest.importorskip("pyannote.core", reason="pyannote.core is not installed")
    reference, turns = meeting
    outputs = [
        (
            core.Annotation.from_records((core.Segment(a, b), track, s) for track, (s, a, b) in enumerate(cut)),
            core.SlidingWindowFeature(
                np.zeros((8, 1)), core.SlidingWindow(start=end - 0.5, duration=1 / 16, step=1 / 16)
            ),
        )
        for end, cut in vendors.fragments(turns)
    ]
    final = run(reference, adapters.Diart, outputs, latency=5.0)
    assert (parts(final), final.lag, final.late) == (expected(reference, turns), 4.5, 0)


@pytest.mark.parametrize("cumulative", [False, True])
def test_frame_probabilities(meeting, cumulative):
    reference, turns = meeting
    on_grid = [(speaker, round(a / 0.08), round(b / 0.08)) for speaker, a, b in turns]
    frames = np.full((max(b for _, _, b in on_grid), 8), 0.2, np.float32)
    for speaker, a, b in on_grid:
        frames[a:b, speaker] = 0.9
    steps = [frames[None, : at + 6] if cumulative else frames[at : at + 6] for at in range(0, len(frames), 6)]
    final = run(reference, adapters.FrameProbabilities, steps, frame=0.08, cumulative=cumulative)
    assert parts(final) == expected(reference, [(speaker, 0.08 * a, 0.08 * b) for speaker, a, b in on_grid])


def test_rttm_text_straight_to_the_socket(meeting, server):
    reference, turns = meeting
    server.send({"type": "open", "recording": "r", "collar": 0.25}, *whole("reference", reference))
    with server.socket("/ingest?recording=r&source=diart") as ingest:
        for text in vendors.diart_text(turns):
            ingest.send(text)
        assert "line 1: duration '-1' is negative" in ask(ingest, "SPEAKER a 1 0 -1 <NA> <NA> x")["message"]
    server.send(event("close", "diart"))
    assert parts(server.snapshot("r", "diart")) == expected(reference, turns)


def test_a_remote_side_does_as_a_local_one(meeting, server):
    reference, turns = meeting
    local = run(reference, adapters.AssemblyAI, vendors.assemblyai(turns))
    with streamder.connect(server.url, recording="r", system="s", collar=0.25) as remote:
        hear = adapters.AssemblyAI(feed(remote, reference, []).hypothesis)
        for message in vendors.assemblyai(turns):
            hear(message)
    final = next(iter(streamder.subscribe(server.url)))
    assert (parts(final), final.first_pass, final.relabelled) == (parts(local), local.first_pass, local.relabelled)
    assert final.first_pass.der > final.der


def test_the_makers_own_models_accept_the_messages(meeting):
    reason = "the vendors' SDKs are not installed"
    assemblyai = pytest.importorskip("assemblyai.streaming.v3.models", reason=reason)
    deepgram = pytest.importorskip("deepgram.listen.v1.types", reason=reason)
    speechmatics = pytest.importorskip("speechmatics.rt", reason=reason)
    reference, turns = meeting
    for adapter, messages, validated in [
        (adapters.Deepgram, vendors.deepgram, deepgram.ListenV1Results.model_validate),
        (
            adapters.AssemblyAI,
            vendors.assemblyai,
            lambda message: getattr(assemblyai, f"{message['type']}Event").model_validate(message),
        ),
    ]:
        assert run(reference, adapter, map(validated, messages(turns))) == run(reference, adapter, messages(turns))
    messages = list(vendors.speechmatics(turns))
    objects = [speechmatics.TranscriptResult.from_message(each) if "results" in each else each for each in messages]
    assert run(reference, adapters.Speechmatics, objects) == run(reference, adapters.Speechmatics, messages)


@pytest.mark.parametrize(
    ("adapter", "options", "message", "cause"),
    [
        (adapters.Deepgram, {}, "{", "not JSON"),
        (adapters.Deepgram, {}, {"type": "Results", "start": 0}, "duration"),
        (adapters.Speechmatics, {}, {"type": "Results"}, "no 'message'"),
        (adapters.AssemblyAI, {}, {"type": "SpeakerRevision", "revisions": [{}]}, "turn_order"),
        (adapters.FrameProbabilities, {"frame": 0.08}, [[2.5, 0]], "2.5 is not a probability"),
        (adapters.FrameProbabilities, {"frame": 0.08}, [0.5], "frames × speakers"),
    ],
)
def test_bad_messages_are_named(adapter, options, message, cause):
    with pytest.raises(InputError, match=cause):
        adapter(streamder.Evaluator().hypothesis, **options)(message)


def test_a_pause_is_filled_after_a_revision_as_without_one():
    def word(order, label, start, end):
        return {"type": "Turn", "turn_order": order, "speaker_label": label, "words": [{"start": start, "end": end}]}

    live = feed(streamder.Evaluator(), [("B", 0, 2), ("A", 1, 1.3)], [])
    hear = adapters.AssemblyAI(live.hypothesis)
    revision = {"type": "SpeakerRevision", "revisions": [{"turn_order": 0, "speaker_label": "B"}]}
    for message in (word(0, "A", 0, 1000), word(1, "A", 1000, 1300), revision, word(2, "B", 1300, 2000)):
        hear(message)
    assert live.finish().der == 0


def recipe(name):
    """A class as docs/producers.md has it."""
    page = (Path(__file__).parents[2] / "docs/producers.md").read_text("utf-8")
    [example] = [each for each in doctest.DocTestParser().get_examples(page) if f"class {name}(" in each.source]
    assert len(example.source.splitlines()) <= 15
    exec(example.source, names := {"adapters": adapters})
    return names[name]


def livekit_events(messages, with_sdk):
    event = data = SimpleNamespace

    def word(**given):
        return SimpleNamespace(**{"speaker_id": None, "start_time": object(), "end_time": object()} | given)

    if with_sdk:
        stt = pytest.importorskip("livekit.agents.stt", reason="livekit-agents is not installed")
        from livekit.agents.types import TimedString as word

        def event(type, alternatives):
            return stt.SpeechEvent(stt.SpeechEventType(type), alternatives=alternatives)

        data = stt.SpeechData
    for message in messages:
        best = [data(**each | {"words": [word(**w) for w in each["words"]]}) for each in message["alternatives"]]
        yield event(type=message["type"], alternatives=best)


@pytest.mark.parametrize("with_sdk", [False, True])
@pytest.mark.parametrize("name", ["LiveKit", "LiveKit without word times", "Soniox"])
def test_the_recipes_for_other_services(meeting, name, with_sdk):
    reference, turns = meeting
    turns = [(None if speaker == 2 else speaker, a, b) for speaker, a, b in turns]
    if name != "Soniox":
        messages = list(livekit_events(vendors.livekit(turns, timed_words=name == "LiveKit"), with_sdk))
    elif with_sdk:
        types = pytest.importorskip("soniox.types", reason="soniox is not installed")
        messages = [types.RealtimeEvent.model_validate(each).model_dump() for each in vendors.soniox(turns)]
    else:
        messages = vendors.soniox(turns)
    final = run(reference, recipe(name.split()[0]), messages)
    words = [(s, a / 1000, b / 1000) for _, group in vendors.utterances(turns) for s, a, b in group]
    assert parts(final) == expected(reference, joined(words, 0.5))
