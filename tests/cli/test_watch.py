import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from threading import Timer

import pytest

from samples import HYPOTHESIS, REFERENCE, SECONDS, parts, rttm
from servers import PATIENCE, event, turn, whole


@contextmanager
def watching(*arguments):
    command = [sys.executable, "-m", "streamder", "watch", "--interval", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        deadline = Timer(PATIENCE, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


def until(process, condition):
    return next(snapshot for snapshot in map(json.loads, process.stdout) if condition(snapshot))


def test_a_growing_half_written_and_rewritten_file(write, tmp_path):
    reference, growing = write("ref.rttm", rttm([*REFERENCE, ("A", 20, 21)])), tmp_path / "hyp.rttm"
    with watching("-r", reference, "-s", growing) as process:
        text = rttm([("x", 0, 2), ("x", 3, 5), ("yy", 6, 10)])
        cut = text.index("yy") + 1
        growing.write_text(text[:cut])
        assert until(process, lambda now: now["committed"] >= 3)["committed"] == 3
        with growing.open("a") as file:
            file.write(text[cut:] + rttm([("x", 12, 13)]))
        now = until(process, lambda now: now["committed"] == 12)
        assert (now["miss"], now["mapping"]) == (2, {"x": "A", "yy": "B"})

        growing.write_text(rttm([*HYPOTHESIS, ("x", 14, 15), ("x", 15, 16), ("x", 16, 17)]))
        assert until(process, lambda now: now["committed"] == 16)["miss"] == 1
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_standard_input_ends_on_the_batch_score(write):
    with watching("-r", write("ref.rttm", rttm(REFERENCE))) as process:
        final = json.loads(process.communicate(rttm(HYPOTHESIS).rstrip())[0].splitlines()[-1])
    assert (final["finished"], parts(final), process.returncode) == (True, SECONDS, 0)


def test_json_lines_may_hold_both_sides(cli, write):
    events = [*whole("reference", REFERENCE), event("advance", "s", time=5, compute=1), *whole("s", HYPOTHESIS)]
    out = cli(
        "watch", "-s", write("all.jsonl", "\n".join(map(json.dumps, events))), "--idle", 0, "--format", "table"
    ).out
    assert "r 14.29% 42.86% 14.29% 71.43% 71.43%" in " ".join(out.split())
    assert "r finished 10.0 0.200" in " ".join(out.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rttm(HYPOTHESIS) + "SPEAKER r 1 x 1 <NA> <NA> y\n", "hyp.rttm: line 3: start 'x'"),
        (rttm(HYPOTHESIS) + '{"type": "dance"}\n', "hyp.rttm: line 3"),
        (rttm(HYPOTHESIS, "mistyped"), "'mistyped'"),
    ],
)
def test_bad_input_is_named(cli, write, text, cause):
    outcome = cli("watch", "-r", write("ref.rttm", rttm(REFERENCE)), "-s", write("hyp.rttm", text), "--idle", 0)
    assert outcome.status == 2
    assert cause in outcome.err


def test_history_admits_a_long_file_that_is_out_of_order(cli, write):
    file = write(
        "long.rttm", rttm([("A", 0, 1), ("A", 100_000, 100_001), *[("A", 100_002, 100_003)] * 9000, ("B", 5, 6)])
    )
    assert "too late" in cli("watch", "-r", file, "-s", file, "--idle", 0).err
    assert (
        json.loads(cli("watch", "-r", file, "-s", file, "--idle", 0, "--history", 1e6).out.splitlines()[-1])["der"] == 0
    )


def test_a_stream_that_is_left_out_is_taken_back(cli, write):
    files = [
        "-r",
        write("ref.rttm", rttm(REFERENCE)),
        "-s",
        write("s.rttm", rttm(HYPOTHESIS) + rttm(HYPOTHESIS, "odd")),
    ]
    lines = map(json.loads, cli("watch", *files, "--idle", 0, "--skip-unmatched").out.splitlines())
    assert {line["recording"]: line["type"] for line in lines} == {"r": "snapshot", "odd": "deleted"}


def test_a_rewrite_in_the_middle_of_a_file_that_also_grows(write):
    turns = [("AB"[n % 2], n, n + 1) for n in range(900)]
    swapped = [("BA"[n % 2] if 200 <= n < 600 else speaker, n, end) for speaker, n, end in turns]
    growing = write("hyp.rttm", rttm(swapped[:800]))
    with watching("-r", write("ref.rttm", rttm(turns)), "-s", growing) as process:
        assert until(process, lambda now: now["committed"] == 799)["der"] > 0.4
        with growing.open("r+") as file:
            file.write(rttm(turns))
        assert until(process, lambda now: now["committed"] == 899 and not now["der"])


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_process_substitution(write):
    files = write("ref.rttm", rttm(REFERENCE)), write("hyp.rttm", rttm(HYPOTHESIS))
    command = ["bash", "-c", '"$0" -m streamder watch -r <(cat "$1") -s <(sleep 0.2; cat "$2")', sys.executable, *files]
    assert parts(json.loads(subprocess.check_output(command, timeout=PATIENCE).splitlines()[-1])) == SECONDS


def test_a_failed_run_is_not_finished(cli, write):
    events = [*whole("reference", REFERENCE), turn("s", "x", 1, 2), event("fail", "s", reason="no GPU")]
    outcome = cli("watch", "-s", write("all.jsonl", "\n".join(map(json.dumps, events))), "--idle", 0)
    final = json.loads(outcome.out.splitlines()[-1])
    assert (final["finished"], final["committed"], outcome.err) == (False, 1, "notice: r: s failed: no GPU\n")
