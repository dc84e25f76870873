"""Files to turns, and back."""
