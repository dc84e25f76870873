import sys

from benchmarks import batch, live, memory
from benchmarks.measure import HEADER

GROUPS = {"batch": batch, "live": live, "memory": memory}

print(HEADER)
for name in sys.argv[1:] or GROUPS:
    for row in GROUPS[name].rows():
        print(row, flush=True)
