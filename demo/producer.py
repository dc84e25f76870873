"""Send a recording to `streamder serve` with nothing but a websocket: python demo/producer.py [URL]"""

import json
import sys
from uuid import uuid4

from websockets.sync.client import connect

url = sys.argv[1] if len(sys.argv) > 1 else "ws://127.0.0.1:8765"
run = uuid4().hex[:8]
reference = {"recording": "example", "source": "reference", "run": run}
system = {"recording": "example", "source": "mine", "run": run}
steps = [
    [
        {"type": "turn", **reference, "speaker": "A", "start": 0, "end": 4},
        {"type": "turn", **reference, "speaker": "B", "start": 4, "end": 7},
        {"type": "close", **reference},
    ],
    [
        {"type": "turn", **system, "speaker": "x", "start": 0, "end": 5},
        {"type": "advance", **system, "time": 5},
    ],
    [
        {"type": "turn", **system, "speaker": "y", "start": 6, "end": 10},
        {"type": "close", **system},
    ],
]

with connect(f"{url}/ingest") as socket:
    for seq, events in enumerate(steps, 1):
        socket.send(json.dumps({"producer": run, "seq": seq, "events": events}))
        print(socket.recv())
