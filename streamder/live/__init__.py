"""Streams over websockets: the protocol, the server and the client."""
