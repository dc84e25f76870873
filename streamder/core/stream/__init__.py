"""One recording, scored while its turns arrive."""
