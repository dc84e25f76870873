import json
import pickle
from itertools import permutations

import numpy as np
import pytest

import streamder
from samples import HYPOTHESIS, REFERENCE, SECONDS, feed, parts
from streamder import InputError, LimitError, Score


def test_result():
    result = streamder.score(REFERENCE, HYPOTHESIS)
    assert parts(result) == SECONDS
    assert (result.der, result.miss_rate, result.points) == pytest.approx((5 / 7, 1 / 7, 200 / 7))
    assert result.mapping == {"x": "A", "y": "B"}
    assert str(result).startswith("DER 71.43% (miss 14.29%, false alarm 42.86%, confusion 14.29%) of 7.000 s [no col")
    assert json.loads(result.to_json())["settings"]["collar"] == 0
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(AttributeError):
        result.miss = 0


def test_rates_are_undefined_without_speech_and_never_clamped():
    silent = streamder.score([], HYPOTHESIS)
    assert (silent.der, silent.points, silent.false_alarm) == (None, None, 9)
    noisy = streamder.score([("A", 0, 1)], HYPOTHESIS)
    assert (noisy.der, noisy.points) == (8, 0)


def test_scores_add_without_float_noise():
    assert sum([Score(0.1, 0.1, 0, 0), Score(0.2, 0, 1, 0.2)]) == Score(0.3, 0.1, 1, 0.2)


def test_frame_counts():
    assert streamder.score([("A", 0.011, 0.029)], [], frame=0.01).frames == (2, 2, 0, 0)
    assert streamder.score(REFERENCE, []).frames is None


def test_a_tie_breaks_the_same_way_in_any_order():
    turns = [("y", 0, 2), ("x", 2, 4), ("z", 4, 6)]
    assert len({str(streamder.score([("A", 0, 6)], order).mapping) for order in permutations(turns)}) == 1


def test_unknown_speaker_is_speech_but_never_mapped():
    result = streamder.score([("A", 0, 4)], [(None, 0, 3), ("x", 3, 4)])
    assert (parts(result), result.mapping) == ((4, 0, 0, 3), {"x": "A"})


def test_numbers_and_numpy_values_are_welcome():
    result = streamder.score(iter([(0, np.float32(0.5), np.int64(2))]), [(np.int64(1), 0.5, 1), ("1", 1, 2)])
    assert (result.der, result.mapping) == (0, {"1": "0"})


def test_numpy_settings_still_give_json():
    assert json.loads(streamder.score(REFERENCE, [], collar=np.float32(0.1)).to_json())["settings"]["collar"] == 0.1


def test_fragments_in_a_reference_earn_a_notice():
    fragments = [("A", second, second + 1) for second in range(20)]
    assert "19 of 20 turns touch" in streamder.score(fragments, [], collar=0.25).notices[0]
    assert streamder.score(fragments, []).notices == ()


@pytest.mark.parametrize(
    ("turn", "named"),
    [
        (("x", float("nan"), 1), "nan"),
        (("x", 0, float("inf")), "inf"),
        (("x", 5, 4.5), "end 4.5 is before start 5"),
        (("x", 1.7e12, 1.8e12), "1700000000000"),
        (("x", 10**400, 10**401), "past the limit"),
        (("x", "1", 2), "'1'"),
        (("x", None, 2), "None"),
        ((0.5, 1.0, "x"), r"a turn is \(speaker, start, end\)"),
        (("x", 1), r"\('x', 1\)"),
        (("x", 1, 2, 3), r"\('x', 1, 2, 3\)"),
    ],
)
def test_a_bad_turn_is_named(turn, named):
    with pytest.raises(InputError, match=f"hypothesis: turn 3.*{named}"):
        streamder.score(REFERENCE, [*HYPOTHESIS, turn])


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"collar": -0.25}, "-0.25"),
        ({"collar": float("nan")}, "nan"),
        ({"collar": 1e7}, "limit"),
        ({"frame": 0}, "frame"),
        ({"regions": "some"}, "'some'"),
        ({"uem": []}, "covers no time"),
        ({"uem": (0, 600)}, r"\(0, 600\)"),
        ({"uem": [(5, 1)]}, "uem: end 1 is before start 5"),
    ],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(InputError, match=named):
        streamder.score(REFERENCE, HYPOTHESIS, **settings)
    with pytest.raises(InputError, match=named):
        streamder.Evaluator(**settings)


def test_the_reference_has_no_unknown_speaker():
    with pytest.raises(InputError, match="needs a speaker"):
        streamder.score([(None, 0, 1)], [])


def test_speaker_limit():
    with pytest.raises(LimitError, match="10,000 speakers"):
        streamder.score(REFERENCE, [(str(index), 0, 1) for index in range(10_001)])


def test_corpus_pools_seconds_and_offers_the_mean():
    report = streamder.score_corpus({"long": [("A", 0, 90)], "tiny": [("A", 0, 10)]}, {"long": [("x", 0, 90)]})
    assert (report.overall.der, report.overall.mean_der, report.recordings["tiny"].der) == (0.1, 0.5, 1)


def test_which_recordings_count():
    turns, span = [("A", 0, 1)], [(0, 9)]
    report = streamder.score_corpus({"a": turns}, dict.fromkeys("abc", turns), uem={"a": span, "b": span})
    assert {name: result.false_alarm for name, result in report.recordings.items()} == {"a": 0, "b": 1}
    assert "left out, not in the UEM: 'c'" in report.notices[0]

    mistyped = {"reference": {"a": turns, "z": turns}, "hypothesis": {"A": turns}}
    with pytest.raises(InputError, match="has 'A', which the reference has not, and lacks 'a', 'z'"):
        streamder.score_corpus(**mistyped, uem={"a": span, "z": span})
    extra = {"reference": {"a": turns, "z": turns}, "hypothesis": {"a": turns, "A": turns}}
    assert list(streamder.score_corpus(**extra, uem={"a": span}, skip_unmatched=True).recordings) == ["a"]
    with pytest.raises(InputError, match="nothing to score"):
        streamder.score_corpus({}, {})


def test_a_fixed_mapping_is_not_improved():
    assert streamder.score(REFERENCE, HYPOTHESIS, mapping={"x": "B", "q": "A"}).confusion == 5
    named = streamder.score(REFERENCE, [("B", 0, 5), ("A", 5, 7)], mapping="identity", details=True)
    assert (named.confusion, named.single.confusion, named.mapping) == (6, 6, {"B": "B"})
    joined = streamder.score(REFERENCE, HYPOTHESIS, mapping={"x": "A", "y": "A"})
    assert (joined.confusion, joined.mapping) == (2, {"x+y": "A"})


def test_jer_solves_its_own_mapping():
    result = streamder.score([("A", 0, 10)], [("x", 0, 6), ("y", 6, 10), ("x", 10, 30)], details=True)
    assert (result.mapping, result.jer) == ({"x": "A"}, pytest.approx(0.6))


@pytest.mark.parametrize(
    ("settings", "notice"),
    [
        ({"mapping": {"A": "x", "B": "y"}}, "from hypothesis label to reference"),
        ({"collar": 250}, "collar is in seconds"),
    ],
)
def test_a_likely_slip_in_the_settings_earns_a_notice(settings, notice):
    assert notice in streamder.score(REFERENCE, HYPOTHESIS, **settings).notices[0]


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: streamder.Evaluator(reference=REFERENCE), "reference.add"),
        (lambda: streamder.Evaluator(limits=streamder.Limits(speakers=10**6)), "at most 32,768"),
        (lambda: streamder.compare({"one": streamder.score(REFERENCE, HYPOTHESIS)}), "score_corpus"),
        (lambda: streamder.score(REFERENCE, HYPOTHESIS, uem="all.uem"), "read_uem"),
        (lambda: streamder.score(REFERENCE, [{"who": "x", "start": 0, "end": 5}]), "'who'.*fields="),
    ],
)
def test_a_newcomers_mistake_gets_advice(call, advice):
    with pytest.raises(streamder.StreamderError, match=advice):
        call()


def test_settings_are_a_value_that_every_scorer_takes():
    settings = streamder.Settings(collar=0.25, uem=[[0, 8]])
    result = streamder.score(REFERENCE, HYPOTHESIS, settings)
    assert (parts(result), result.settings) == ((6, 1, 0.75, 0.75), settings)
    final = feed(streamder.Evaluator(settings, history=None), REFERENCE, HYPOTHESIS).finish()
    assert streamder.score(REFERENCE, HYPOTHESIS, final.settings) == result
    assert streamder.score(REFERENCE, HYPOTHESIS, settings, collar=0).total == 7

    corpus = {"r": REFERENCE}, {"r": HYPOTHESIS}
    report = streamder.score_corpus(*corpus, settings, uem={"r": [(0, 8)]})
    assert report.recordings == {"r": result}
    with pytest.raises(InputError, match="each recording's spans"):
        streamder.score_corpus(*corpus, settings)
    with pytest.raises(InputError, match="settings of a corpus"):
        streamder.Evaluator(report.settings)
    with pytest.raises(TypeError, match="colar"):
        streamder.score(REFERENCE, HYPOTHESIS, colar=1)
