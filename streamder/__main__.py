"""The `streamder` process."""

import atexit
import gc
import os
import sys


def main() -> int:
    # Left alone, idle BLAS threads and the search for cycles would take a fifth of a run between them.
    if sys.argv[1:2] != ["run"]:  # where a diarizer would inherit it, and be slowed
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from streamder import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
