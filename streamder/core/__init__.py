"""Scoring itself: no I/O and no clock."""
