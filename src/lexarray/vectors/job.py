"""What every training method is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lexarray.arrays.dense_rows import aligned_zeros
from lexarray.arrays.sequences import Sequences
from lexarray.base.types import Floats, Longs


@dataclass(frozen=True)
class Job:
    corpus: Sequences
    counts: Longs
    dim: int
    window: int
    epochs: int
    learning_rate: float
    random: np.random.Generator
    threads: int
    report: Callable[[float, str], None]  # the share that is done, and a note

    def seed(self) -> int:
        return int(self.random.integers(2**63))

    def zero_rows(self, rows: int, width: int) -> Floats:
        return aligned_zeros(rows, width, "Lower dim, or raise min_count.")

    def random_rows(self, rows: int, width: int, spread: float) -> Floats:
        """Rows whose first `dim` cells are uniform in ±spread, and the rest zero."""
        matrix = self.zero_rows(rows, width)
        for first in range(0, rows, 8192):
            part = matrix[first : first + 8192, : self.dim]
            part[:] = (self.random.random(part.shape, np.float32) - 0.5) * (2 * spread)
        return matrix

    def note(self, losses: list[float]) -> str:
        return f"epoch {min(len(losses) + 1, self.epochs)} of {self.epochs}" + (
            f", loss {losses[-1]:.4f}" if losses else ""
        )


def padded_width(width: int) -> int:
    """The core's rows are whole cache lines."""
    return math.ceil(width / 16) * 16
