"""Finished recordings: one, many, and many systems."""
