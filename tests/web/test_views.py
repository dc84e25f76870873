import json
import random

import pytest

import streamder
from randomness import in_seconds, random_settings, random_turns, settings_in_seconds
from samples import feed, parts
from servers import turn
from streamder.core.model.settings import Settings
from streamder.core.scoring.blocks import Blocks
from streamder.simulation import System, conversation
from streamder.web import views


def test_views_cover_the_whole_stream_at_a_bounded_size():
    live = streamder.Evaluator(history=7200, collar=0.25)
    for hour in range(6):
        piece = [(speaker, 3600 * hour + a, 3600 * hour + b) for speaker, a, b in conversation(3600)]
        now = feed(live, piece, System().diarize(piece)).snapshot()
    live = streamder.Evaluator.from_bytes(live.to_bytes())
    curve = views.stream_history(live)["curve"]
    assert curve[0][0] < 3600
    assert curve[-1][:5] == [now.committed, now.total, now.miss, now.false_alarm, now.confusion]
    assert len(curve) < 130
    assert len(views.stream_timeline(live, 0, now.committed)["errors"]) <= 900


def test_bad_requests_for_views(server):
    server.send(turn("s", "x", 0, 1))
    paths = ["history?recording=r&system=t", "timeline?recording=r&system=s&start=nan", "history?recording=r&system=s"]
    assert [server.get(f"/api/{path}")[0] for path in paths] == [404, 400, 200]
    assert json.loads(server.get("/api/timeline?recording=r&system=s&end=5")[1])["hypothesis"] == [["x", [[0, 1]]]]
    assert server.get("/static/../views.py")[0] == 404


@pytest.mark.parametrize("seed", range(60))
def test_a_finished_recording_answers_as_its_stream_does(seed, monkeypatch):
    monkeypatch.setattr(Blocks, "most_turns", 6)
    rng = random.Random(seed)
    settings = Settings(**settings_in_seconds(random_settings(rng, 150)))
    turns = [in_seconds(random_turns(rng, side, 150)) for side in ("reference", "hypothesis")]
    live = feed(streamder.Evaluator(settings), *turns)
    live.finish()
    scored = streamder.score(*turns, settings).scored
    for span in [(0, None), *[sorted(in_seconds(rng.sample(range(200), 2))) for _ in range(5)]]:
        assert parts(scored.window(*span)) == parts(live.window(*span))
        assert (scored.errors(*span), scored.speakers(*span)) == (live.errors(*span), live.speakers(*span))
