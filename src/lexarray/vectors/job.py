"""The corpus and the settings that all training methods share."""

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
    words: list[str]
    counts: Longs  # of each word
    dim: int
    window: int
    epochs: int
    learning_rate: float
    random: np.random.Generator
    threads: int
    report: Callable[[float, str], None]  # takes the fraction that is done and a status line

    def seed(self) -> int:
        return int(self.random.integers(2**63))

    def zero_rows(self, rows: int, width: int) -> Floats:
        return aligned_zeros(rows, width, "Lower dim, or raise min_count.")

    def random_rows(self, rows: int, width: int, bound: float) -> Floats:
        """Rows whose first `dim` values are uniform in ±bound. The padding is zero."""
        matrix = self.zero_rows(rows, width)
        for start in range(0, rows, 8192):
            batch = matrix[start : start + 8192, : self.dim]
            batch[:] = (self.random.random(batch.shape, np.float32) - 0.5) * (2 * bound)
        return matrix

    def status(self, losses: list[float]) -> str:
        loss = f", loss {losses[-1]:.4f}" if losses else ""
        return f"epoch {min(len(losses) + 1, self.epochs)} of {self.epochs}{loss}"


def padded_width(width: int) -> int:
    """Rounds up to full cache lines, as the core needs for its rows."""
    return math.ceil(width / 16) * 16
