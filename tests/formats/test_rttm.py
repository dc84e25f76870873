import pytest

from samples import REFERENCE, rttm
from streamder import InputError, read_turns, read_uem

CLEAN = rttm(REFERENCE)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\nS", "\n\ufeffS"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("SPEAKER", "speaker").replace("<NA>", "<na>"),
        CLEAN.replace("\n", " ;; sure\n"),
        CLEAN.replace("<NA> <NA>\n", "0.93 <NA>\n"),
        "# made by a script\n\n" + CLEAN.rstrip(),
    ],
)
def test_ordinary_variations_read_alike(text, write):
    assert list(read_turns(write("a.rttm", text))["r"]) == REFERENCE


def test_bad_lines_are_listed_together(write):
    lines = [CLEAN, "SPEAKER r 1 nan 1 <NA> <NA> A\n", "hello\n", "SPEAKER r 1 0 1 <NA> <NA> Dr Ines\n", "SPEAKER r 1"]
    with pytest.raises(InputError) as refusal:
        read_turns(write("a.rttm", "".join(lines)))
    causes = ["line 3: start must be finite", "line 4: an RTTM line starts", "line 5: 9 fields", "line 6: 3 fields"]
    assert all(f"a.rttm, {cause}" in str(refusal.value) for cause in causes)


def test_other_encodings_are_named(write):
    with pytest.raises(InputError, match=r"a\.rttm: not UTF-8"):
        read_turns(write("a.rttm", CLEAN.encode("utf-16")))


def test_folders_are_read_at_any_depth(write, tmp_path):
    write("a.rttm", CLEAN)
    write("deep/b.RTTM", rttm(REFERENCE, "other"))
    write("._a.rttm", b"\xff")
    assert set(read_turns(tmp_path)) == {"r", "other"}


def test_uem(write):
    assert read_uem(write("a.uem", ";; spans\nr 1 0 5\n\nr 1 1:00 1:30.5\n")) == {"r": [(0, 5), (60, 90.5)]}
    with pytest.raises(InputError, match=r"(?s)line 1: 3 fields.*line 2: end 1\.0 is before"):
        read_uem(write("a.uem", "r 0 5\nr 1 2 1\n"))


PLAIN = "SPEAKER r 1 0.5 2 <NA> <NA> A <NA> <NA>"


@pytest.mark.parametrize("fields", [8, 9, 10])
@pytest.mark.parametrize(
    "odd",
    [
        PLAIN,
        "",
        ";; a comment of ten words in all , you see",
        PLAIN.replace("SPEAKER", "SPKR-INFO"),
        PLAIN.replace("SPEAKER", "SPEAKERS"),
        PLAIN.replace("r 1", "other 2"),
        PLAIN.replace("r 1", "會議 A"),
        PLAIN.replace(" A ", " Zoë#1 "),
        PLAIN.replace(" A ", " <NA> "),
        PLAIN.replace(" A ", " <na> "),
        PLAIN.replace(" A ", " ;;A "),
        PLAIN.replace(" A <NA>", " Dr Ines"),
        *[PLAIN.replace("0.5", start) for start in ("0,5", "1:00", "-1", "nan", "1e9", "1_0", "x")],
        *[PLAIN.replace(" 2 ", f" {duration} ") for duration in ("0", "-1", "inf")],
    ],
)
def test_a_line_reads_alike_in_a_short_file_and_a_long_one(odd, fields, write):
    def outcome(copies):
        lines = [" ".join(line.split()[:fields]) for line in (PLAIN, odd, *[PLAIN] * copies)]
        try:
            corpus = read_turns(write("a.rttm", "\n".join(lines)))
        except InputError as error:
            return str(error)
        return corpus.channels, {name: (set(turns), turns.cut, turns.empty) for name, turns in corpus.items()}

    assert outcome(200) == outcome(1)
