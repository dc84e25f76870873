import sys
from importlib import import_module

from benchmarks.measure import HEADER

print(HEADER)
for group in sys.argv[1:] or ("batch", "live", "commands", "peers", "server", "runner", "reading", "growth", "memory"):
    for row in import_module(f"benchmarks.{group}").rows():
        print(row, flush=True)
