"""Writing to a server, and following its feed."""
