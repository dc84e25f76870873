"""`streamder run`: feeds audio to a diarizer, keeps the clock, and scores what it says."""
