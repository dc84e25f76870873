"""What the server, the client, `watch` and Spark share: the protocol, and the recordings that its events make."""
