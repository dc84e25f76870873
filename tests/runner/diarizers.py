"""Systems for the tests to run. As a program, it is a command that does what `levels` does."""

import ctypes
import os
import subprocess
import sys
import time


def levels(audio, hypothesis, threshold=0.3):
    print("loading the model")
    os.write(1, b"and so says a C library\n")
    for chunk in audio:
        if chunk.max() > 0.1:
            hypothesis.add(
                "loud" if chunk.max() > threshold else "quiet", audio.time - len(chunk) / audio.rate, audio.time
            )


def breaks(audio, hypothesis, how):
    """On recording b, half way, having started a process."""
    if audio.recording != "b" or os.path.exists("mended"):
        return levels(audio, hypothesis)
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True)
    with open("pids", "a") as pids:
        print(os.getpid(), child.pid, file=pids)
    next(audio)
    next(audio)
    print("my last words", file=sys.stderr)
    actions = {
        "raises": lambda: 1 / 0,
        "exits": lambda: sys.exit(0),
        "dies": lambda: os._exit(7),
        "aborts": lambda: os.kill(os.getpid(), 9),
        "hangs": lambda: ctypes.PyDLL(None).sleep(60),  # in native code, where no other thread can run
        "returns": lambda: None,
        "fails": lambda: hypothesis.fail("no GPU"),
        "babbles": lambda: (hypothesis.stop("nobody", 1), list(audio)),
    }
    return actions[how]() and None


if __name__ == "__main__":
    now, rate = 0, int(os.environ["STREAMDER_RATE"])
    print("loading the model", flush=True)
    while data := sys.stdin.buffer.read(rate):
        level = int.from_bytes(data[:2], "little") / 32768
        label = "loud" if level > float(os.environ.get("threshold", "0.3")) else "quiet"  # noqa: SIM112
        began = time.process_time()
        while time.process_time() < began + 0.05:
            pass
        if level > 0.1 and sys.argv[1:] == ["rttm"]:
            print(f"SPEAKER any 1 {now} 0.5 <NA> <NA> {label} <NA> <NA>", flush=True)
        elif level > 0.1:
            print(f'{{"type": "turn", "speaker": "{label}", "start": {now}, "end": {now + 0.5}}}', flush=True)
        now += 0.5
