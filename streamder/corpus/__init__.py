"""FinishedRecording recordings: one, many, and many systems."""
