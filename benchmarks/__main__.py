import sys
from importlib import import_module

from benchmarks.measure import HEADER

GROUPS = "batch", "live", "commands", "peers", "server", "unattended", "runner", "reading", "growth", "memory"

print(HEADER)
for group in sys.argv[1:] or GROUPS:
    for row in import_module(f"benchmarks.{group}").rows():
        print(row, flush=True)
