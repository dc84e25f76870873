"""A stream's past, thinned as it grows."""

import msgspec

MOST_SAMPLES = 400


class Samples(msgspec.Struct):
    """Rows that begin with a time in seconds. When there are too many, every other one goes."""

    rows: list[tuple[float, float, float, float, float]] = []
    spacing: float = 1.0
    due: float = 1.0

    def add(self, row: tuple[float, float, float, float, float]) -> None:
        self.rows.append(row)
        if len(self.rows) > MOST_SAMPLES:
            self.rows, self.spacing = self.rows[::2], 2 * self.spacing
        self.due = row[0] + self.spacing
