"""What every training method is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lexarray.arrays.sequences import Sequences
from lexarray.base.machine import zeros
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

    def random_rows(self, rows: int, width: int, spread: float) -> Floats:
        """Rows whose first `dim` cells are uniform in ±spread, and the rest zero."""
        matrix = aligned_zeros(rows, width)
        for first in range(0, rows, 8192):
            part = matrix[first : first + 8192, : self.dim]
            part[:] = (self.random.random(part.shape, np.float32) - 0.5) * (2 * spread)
        return matrix

    def note(self, losses: list[float]) -> str:
        return f"epoch {min(len(losses) + 1, self.epochs)} of {self.epochs}" + (
            f", loss {losses[-1]:.4f}" if losses else ""
        )


def padded(width: int) -> int:
    """The core's rows are whole cache lines."""
    return math.ceil(width / 16) * 16


def aligned_zeros(rows: int, width: int) -> Floats:
    cells = zeros((rows + 1, width), np.float32, "Lower dim, or raise min_count.").reshape(-1)
    start = -cells.ctypes.data % 64 // 4
    return cells[start : start + rows * width].reshape(rows, width)
