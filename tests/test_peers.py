"""Agreement with the tools that users have now, each under its own convention."""

import random
import subprocess
from pathlib import Path

import pytest

import streamder
from samples import parts, rttm

MD_EVAL = Path("/usr/lib/sctk/bin/md-eval.pl")


def random_turns(rng, speakers):
    """Times are distinct enough to leave no tied mapping, and no speaker overlaps themselves."""
    turns = []
    for speaker in speakers:
        edges = sorted(rng.sample(range(60_000), 2 * rng.randint(3, 7)))
        turns += [(speaker, start / 1000, end / 1000) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return turns


def random_case(seed):
    rng = random.Random(seed)
    turns = random_turns(rng, "ABC"[: rng.randint(1, 3)]), random_turns(rng, "wxyz"[: rng.randint(1, 4)])
    uem = rng.choice([None, [(3.5, 27.25), (31.0, 58.0)]])
    return *turns, uem, rng.choice([0, 0.1, 0.25]), rng.choice(["all", "nonoverlap"])


@pytest.mark.filterwarnings("ignore:'uem' was approximated")
@pytest.mark.parametrize("seed", range(40))
def test_pyannote(seed):
    metrics = pytest.importorskip("pyannote.metrics.diarization", reason="pyannote.metrics is not installed")
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.detection import DetectionErrorRate
    from pyannote.metrics.identification import IdentificationErrorRate

    *turns, spans, collar, regions = random_case(seed)
    sides = [
        Annotation.from_records((Segment(a, b), track, label) for track, (label, a, b) in enumerate(side))
        for side in turns
    ]
    uem = spans and Timeline([Segment(*span) for span in spans])
    theirs = {"collar": 2 * collar, "skip_overlap": regions == "nonoverlap"}

    ours = streamder.score(*sides, uem=uem, collar=collar, regions=regions, details=True)

    found = metrics.DiarizationErrorRate(**theirs)(*sides, uem=uem, detailed=True)
    expected = [found[part] for part in ("total", "missed detection", "false alarm", "confusion")]
    assert parts(ours) == pytest.approx(expected, abs=1e-6)
    assert ours.detection_error == pytest.approx(DetectionErrorRate(**theirs)(*sides, uem=uem))
    assert ours.speaker_count_error == metrics.DiarizationSpeakerCountError()(*sides, uem=uem)
    cropped = [side.crop(uem) for side in sides] if uem else sides
    assert ours.purity == pytest.approx(metrics.DiarizationPurity()(*cropped))
    assert ours.coverage == pytest.approx(metrics.DiarizationCoverage()(*cropped))

    named = sides[0], sides[1].rename_labels({"w": "B", "x": "A"})
    ours = streamder.score(*named, uem=uem, collar=collar, regions=regions, mapping="identity")
    assert ours.der == pytest.approx(IdentificationErrorRate(**theirs)(*named, uem=uem))


@pytest.mark.skipif(not MD_EVAL.exists(), reason="md-eval is not installed (Debian's sctk)")
@pytest.mark.parametrize("seed", range(40))
def test_md_eval_line_for_line(seed, cli, write):
    *turns, spans, collar, regions = random_case(seed)
    # Stretched so that every time has two decimals, like the output, and no figure rounds from exactly half.
    reference, hypothesis = (rttm([(speaker, 10 * a, 10 * b) for speaker, a, b in side]) for side in turns)
    options = ["-r", write("ref.rttm", reference), "-s", write("hyp.rttm", hypothesis), "-c", str(collar)]
    options += ["-1"] * (regions == "nonoverlap")
    if spans:
        options += ["-u", write("all.uem", "".join(f"r 1 {10 * a} {10 * b}\n" for a, b in spans))]

    theirs = subprocess.run(["perl", MD_EVAL, *options], capture_output=True, text=True, check=True).stdout
    ours = cli("score", *options, "--format", "md-eval").out.splitlines()

    assert len(ours) == 6
    assert [line for line in ours if line not in theirs.splitlines()] == []
