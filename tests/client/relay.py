"""A TCP relay on loopback that breaks its connections at random points."""

import random
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def unreliable(port, seed):
    """Yields the relay's URL, and a list with an item for each connection that it has cut."""
    rng, cuts = random.Random(seed), []

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            allowed = rng.randint(3, 7)  # pieces, after the handshake's two: some cuts lose a batch, others its ack
            with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
                other = {self.request: upstream, upstream: self.request}
                for _ in range(allowed):
                    source = select.select(list(other), [], [])[0][0]
                    if not (data := source.recv(1 << 20)):
                        return
                    other[source].sendall(data)
                cuts.append(allowed)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        yield f"ws://127.0.0.1:{relay.server_address[1]}", cuts
        relay.shutdown()
