"""`streamder serve`: events in, a journal on disk, and snapshots out."""
