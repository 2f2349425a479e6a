"""Fits linear outputs by dual coordinate descent, with the squared hinge loss (an SVM) or the squared error (ridge)."""

import threading
from dataclasses import dataclass

import numpy as np

from lexarray import _core
from lexarray.arrays.dense_rows import aligned_zeros
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base.types import Floats, Ids

LANES = 16  # outputs that are fitted together: their weights for one column fill a cache line
_MAX_EPOCHS = 1000
_NEWTON_STEPS = 2


class TrainingRows:
    """Each row has sparse columns, then any dense ones, and last a constant 1, whose weight is the bias."""

    def __init__(self, rows: SparseRows, dense: Floats | None = None, threads: int = 1) -> None:
        dense = np.empty((rows.shape[0], 0), np.float32) if dense is None else dense
        self.rows, self.columns = rows.shape[0], rows.shape[1] + dense.shape[1] + 1
        self._native = _core.TrainingSet(rows.arrays(), rows.shape[1], dense, threads)


@dataclass
class DualSolver:
    """Minimizes |weights|² / 2 + the sum of cost * error², for up to `LANES` outputs.

    With `hinge`, the targets are 1 and -1, and a margin beyond its target is no error.
    """

    data: TrainingRows
    targets: Floats
    costs: Floats
    hinge: bool
    random: np.random.Generator

    def __post_init__(self) -> None:
        self._outputs = self.targets.shape[1]
        lanes = next(size for size in (1, 4, 8, LANES) if size >= self._outputs)
        # Spare lanes repeat the last output, so they keep no extra rows active.
        columns = np.minimum(np.arange(lanes), self._outputs - 1)
        self.targets, self.costs = (
            np.ascontiguousarray(np.broadcast_to(part, self.targets.shape)[:, columns], np.float32)
            for part in (self.targets, self.costs)
        )
        self._duals = np.zeros_like(self.targets)
        self._weights = aligned_zeros(self.data.columns, lanes, "Lower max_tokens.")

    @property
    def weights(self) -> Floats:
        return self._weights[:, : self._outputs]

    def margins(self, rows: Ids) -> Floats:
        return self.data._native.margins(rows, self._weights).reshape(-1, self._duals.shape[1])[:, : self._outputs]

    def run(self, rows: Ids, tolerance: float, stop: threading.Event | None = None) -> None:
        """Trains on these rows until the optimality gap is at most `tolerance`."""
        active = rows
        for _ in range(_MAX_EPOCHS):
            order = self.random.permutation(active)
            gaps = self.data._native.descend(order, self._weights, self._duals, self.targets, self.costs, self.hinge)
            # The root mean square, since the largest of many gaps says little about the weights.
            gap = float(np.sqrt(np.square(np.maximum(gaps, 0)).sum() / max(np.count_nonzero(gaps > 0), 1)))
            if (gap <= tolerance and len(active) == len(rows)) or (stop is not None and stop.is_set()):
                return
            # Shrinking: rows far beyond their margin are skipped until a final check of all rows.
            active = rows if gap <= tolerance else order[gaps > -gap]

    def refit_biases(self, rows: Ids) -> None:
        """Takes Newton steps on the biases alone. Every row updates them, so a run leaves them noisy."""
        targets, costs = self.targets[rows, : self._outputs], self.costs[rows, : self._outputs]
        errors, biases = targets - self.margins(rows), self.weights[-1]
        for _ in range(_NEWTON_STEPS):
            active = costs * (errors * targets > 0) if self.hinge else costs
            step = (2 * np.einsum("ij,ij->j", active, errors) - biases) / (2 * active.sum(axis=0) + 1)
            biases += step
            errors -= step
