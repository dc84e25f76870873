import streamder
from samples import HYPOTHESIS, REFERENCE

HOSTILE = "<img src=x onerror=alert(1)>"


def test_notebook_tables_escape_names():
    shown = streamder.score_corpus({HOSTILE: REFERENCE}, {HOSTILE: HYPOTHESIS})._repr_html_()
    assert ("<img" in shown, "&lt;img" in shown, "71.43%" in shown, "no collar" in shown) == (False, True, True, True)
