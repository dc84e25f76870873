import sys

from benchmarks import batch, commands, growth, live, memory, server
from benchmarks.measure import HEADER

GROUPS = {"batch": batch, "live": live, "commands": commands, "server": server, "growth": growth, "memory": memory}

print(HEADER)
for name in sys.argv[1:] or GROUPS:
    for row in GROUPS[name].rows():
        print(row, flush=True)
