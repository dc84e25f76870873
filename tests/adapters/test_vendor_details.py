"""What the makers' docs say beyond the usual message."""

from types import SimpleNamespace

import numpy as np
import pytest

import streamder
from samples import feed, parts
from streamder import adapters


def listening(adapter, reference, **options):
    live = feed(streamder.Evaluator(), reference, [])
    live.reference.close()
    return live, adapter(live.hypothesis, **options)


def turn(order, label, *spans, finished=True):
    words = [{"start": start, "end": end} for start, end in spans]
    return {"type": "Turn", "turn_order": order, "speaker_label": label, "end_of_turn": finished, "words": words}


def revision(*pairs):
    return {"type": "SpeakerRevision", "revisions": [{"turn_order": n, "speaker_label": label} for n, label in pairs]}


def test_assemblyais_pending_speaker_is_nobody():
    live, hear = listening(adapters.AssemblyAI, [("A", 0, 2)])
    hear(turn(0, "PENDING", (0, 2000)))
    assert parts(live.finish()) == (2, 0, 0, 2)


def test_a_revision_may_come_before_its_final_and_outlasts_a_repeat():
    live, hear = listening(adapters.AssemblyAI, [("A", 0, 2), ("B", 2, 3), ("A", 3, 4)])
    hear(turn(0, "x", (0, 2000)))
    hear(turn(1, "x", (2000, 3000)))
    hear(turn(2, "z", (3000, 3500), finished=False))
    hear(revision((1, "y"), (2, "x")))
    for _ in range(2):
        hear(turn(2, "z", (3000, 3500), (3500, 4000)))
        hear(turn(1, "x", (2000, 3000)))
    assert live.finish().der == 0


def test_silence_advances_unless_a_turn_is_under_way():
    live, hear = listening(adapters.AssemblyAI, [("A", 6, 7)])
    reached = []
    for message in (5000, 4500, turn(0, "x", (6000, 7000), finished=False), 8000, turn(0, "x", (6000, 7000)), 9000):
        hear({"type": "Silence", "start_ms": 0, "end_ms": message} if isinstance(message, int) else message)
        reached.append(live.committed)
    assert (reached, live.finish().late) == ([5, 5, 5, 5, 7, 9], 0)


def transcript(end, *words, final=True, **more):
    results = [
        {"type": "word", "start_time": a, "end_time": b, "alternatives": [{"speaker": speaker}], **dict(extra)}
        for speaker, a, b, *extra in words
    ]
    kind = "AddTranscript" if final else "AddPartialTranscript"
    return {"message": kind, "metadata": {"end_time": end}, "results": results, **more}


@pytest.mark.parametrize(
    "messages",
    [
        [transcript(4, ("S1", 0, 2, ("channel", "left")), ("S1", 2, 4, ("channel", "right")))],
        [transcript(2, ("S1", 0, 2), channel="left"), transcript(4, ("S1", 2, 4), channel="right")],
    ],
)
def test_speechmatics_labels_are_each_channels_own(messages):
    live, hear = listening(adapters.Speechmatics, [("A", 0, 2), ("B", 2, 4)])
    for message in messages:
        hear(message)
    final = live.finish()
    assert (final.der, final.mapping) == (0, {"left:S1": "A", "right:S1": "B"})


def test_a_word_that_overlaps_the_last_transcript_is_not_late():
    live, hear = listening(adapters.Speechmatics, [("A", 0, 1), ("B", 0.9, 2)])
    hear(transcript(1, ("S1", 0, 0.6), ("S1", 0.6, 1)))
    hear(transcript(2, ("S2", 0.9, 2)))
    final = live.finish()
    assert (final.der, final.late, final.revisions) == (0, 0, 0)


def test_speechmatics_waits_by_as_much_as_words_have_overlapped_silence():
    live, hear = listening(adapters.Speechmatics, [("A", second - 0.2, second + 1) for second in (5, 10, 15)])
    for second in (5, 10, 15):
        hear(transcript(second))
        hear(transcript(second + 2, ("S1", second - 0.2, second + 1)))
    final = live.finish()
    assert (final.der, final.late) == (0, 1)


def results(channel, start, end, *words, final=True):
    spoken = [{"speaker": 0, "start": a, "end": b} for a, b in words]
    common = {"type": "Results", "channel_index": [channel, 2], "is_final": final}
    return common | {"start": start, "duration": end - start, "channel": {"alternatives": [{"words": spoken}]}}


def test_deepgrams_channels_have_their_own_speakers_guesses_and_progress():
    live, hear = listening(adapters.Deepgram, [("A", 0, 3), ("B", 1, 2), ("B", 5, 6)])
    hear(results(1, 0, 2, (1, 2), final=False))
    hear(results(0, 0, 8, (0, 3)))
    assert (live.committed, set(live.hypothesis.turns())) == (0, {("0:0", 0, 3), ("1:0", 1, 2)})
    hear(results(1, 0, 4, (1, 2)))
    assert live.committed == 4
    hear(results(1, 4, 8, (5, 6)))
    final = live.finish()
    assert (final.der, final.late, final.revisions) == (0, 0, 0)


def test_any_torch_tensor_is_taken():
    torch = pytest.importorskip("torch", reason="torch is not installed")
    live, hear = listening(adapters.FrameProbabilities, [("A", 0, 2)], frame=1)
    hear(torch.tensor([[0.9]], dtype=torch.bfloat16))
    hear(torch.tensor([[0.9]], requires_grad=True))
    assert live.finish().der == 0


class Tensor:
    """With the manners of torch's, which is too large to need for the tests."""

    def __init__(self, values, obstacles=frozenset({"detach", "float", "cpu"})):
        self._values, self._obstacles = values, obstacles

    def __getattr__(self, name):
        if name not in self._obstacles:
            raise AttributeError(name)
        return lambda: Tensor(self._values, self._obstacles - {name})

    def __array__(self, dtype=None, copy=None):
        if self._obstacles:
            raise RuntimeError(f"call {set(self._obstacles)} first")
        return np.array(self._values)


def test_a_tensor_is_made_plain_first():
    live, hear = listening(adapters.FrameProbabilities, [("A", 0, 1)], frame=1)
    hear(Tensor([[0.9]]))
    assert live.finish().der == 0


@pytest.mark.parametrize("shift", [-4.5, 10])
@pytest.mark.parametrize("timed", [False, True])
def test_diarts_timestamp_shift_moves_the_watermark(shift, timed):
    live, hear = listening(adapters.Diart, [("A", 5 + shift, 6 + shift)], **{} if timed else {"shift": shift})
    if timed:
        hear.timing(SimpleNamespace(config=SimpleNamespace(latency=0.5, step=0.5), timestamp_shift=shift))
    for end in (5.5, 6):
        tracks = [(SimpleNamespace(start=end - 0.5 + shift, end=end + shift), 0, "x")]
        annotation = SimpleNamespace(itertracks=lambda yield_label, tracks=tracks: tracks)
        hear((annotation, SimpleNamespace(extent=SimpleNamespace(end=end))), compute=0.3)
        assert live.hypothesis.watermark == end + shift
    final = live.finish()
    assert (final.der, final.late, final.rtf) == (0, 0, pytest.approx(0.1))


def test_words_of_ones_own():
    live, hear = listening(adapters.Words, [("A", 0, 2), ("B", 2, 3)], unknown=["Unknown", -1])
    hear.partial([("x", 0, 9)])
    hear.final(iter([("x", 0, 0.8), ("x", 1, 2), (-1, 2, 3)]), until=4)
    assert (live.committed, parts(live.snapshot())) == (4, (3, 0, 0, 1))


@pytest.mark.parametrize(
    ("adapter", "message"),
    [
        (adapters.Deepgram, {"type": "Error", "description": "no credit"}),
        (adapters.AssemblyAI, {"type": "Error", "error": "no credit"}),
        (adapters.Speechmatics, {"message": "Error", "type": "quota_exceeded", "reason": "no credit"}),
    ],
)
def test_a_services_error_fails_the_run(adapter, message):
    live, hear = listening(adapter, [("A", 0, 2)])
    hear(message)
    assert (live.finish().failure, live.finish().miss) == ("no credit", 0)
