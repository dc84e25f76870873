"""From turns to scores: the kernel, the mapping, and finished recordings."""
