import streamder
from samples import HYPOTHESIS, REFERENCE, feed

HOSTILE = "<img src=x onerror=alert(1)>"


def test_notebook_tables_escape_names():
    shown = streamder.score_corpus({HOSTILE: REFERENCE}, {HOSTILE: HYPOTHESIS})._repr_html_()
    assert ("<img" in shown, "&lt;img" in shown, "71.43%" in shown, "no collar" in shown) == (False, True, True, True)


def test_a_notebook_shows_what_the_command_would():
    reports = {
        name: streamder.score_corpus(
            {"r": REFERENCE, "quiet": [], "lost": REFERENCE}, {"r": turns, "quiet": turns}, details=True
        )
        for name, turns in (("one", HYPOTHESIS), ("two", REFERENCE))
    }
    shown = reports["one"]._repr_html_()
    assert shown.index("scored as all missed") < shown.index("9.000 s") < shown.index("Purity")
    ranking = streamder.compare(reports)._repr_html_()
    assert (
        ranking.index("one: 1 recording with no hypothesis") < ranking.index("1. two") < ranking.index("95% interval")
    )

    live = feed(streamder.Evaluator(details=True), REFERENCE, HYPOTHESIS)
    live.hypothesis.advance(10, compute=0.042)
    assert all(
        text in live.snapshot()._repr_html_() for text in ("0:04.0, waiting for the reference", "0.0042", "Recall")
    )
