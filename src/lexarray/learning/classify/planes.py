"""A linear SVM on n-grams that are scaled by their naive Bayes log-count ratios (Wang and Manning 2012)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lexarray.arrays.weighting import WEIGHTINGS
from lexarray.base.types import Array, Doubles, Floats, Longs, Sparse


@dataclass(frozen=True, eq=False)
class Planes:
    """One classifier a column: each class against the rest, or just the second of two.

    Each scales the n-grams its own way and then normalises the row, so its margin for a row x is
    x . weights / sqrt(x² . squares) + bias.
    """

    weights: Floats
    squares: Floats
    biases: Doubles

    def lengths(self, matrix: Sparse) -> Doubles:
        return np.sqrt(np.maximum((matrix**2) @ self.squares, 1e-30), dtype=np.float64)  # type: ignore[no-any-return]

    def margins(self, matrix: Sparse) -> Doubles:
        return by_class(matrix @ self.weights / self.lengths(matrix) + self.biases)


def by_class(margins: Array) -> Array:
    """A column for each class, where two classes share one plane."""
    return margins * [-0.5, 0.5] if margins.shape[-1] == 1 else margins


@dataclass
class Solver:
    """Fits the folds and the final planes alike, so that what is calibrated on the former holds for the latter."""

    classes: int
    cost: float
    balanced: bool  # whether classes weigh equally, whatever their rows
    fits: int
    random: np.random.Generator
    report: Callable[[float, str], None]
    solved: int = 0

    def fit(self, matrix: Sparse, targets: Longs, min_df: float, trust: float) -> Planes:
        from scipy.sparse import csr_array
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.preprocessing import normalize
        from sklearn.svm import LinearSVC

        positives = range(self.classes) if self.classes > 2 else [1]
        weights, squares = (np.empty((matrix.shape[1], len(positives)), np.float32) for _ in range(2))
        biases = np.empty(len(positives))
        holding = np.bincount(matrix.indices, minlength=matrix.shape[1])
        for plane, positive in enumerate(positives):
            self.report(self.solved / (self.fits * len(positives)), "")
            inside = np.bincount(matrix[targets == positive].indices, minlength=len(holding))
            scales = _scales(inside, holding, len(targets), trust)
            scales[holding < min_df] = 0  # these rows alone would not have had the n-gram
            scaled = normalize(
                csr_array((scales[matrix.indices] * matrix.data, matrix.indices, matrix.indptr), matrix.shape),
                copy=False,
            )
            svm = LinearSVC(
                C=self.cost,
                dual=True,
                tol=0.1,  # liblinear's own default; a tighter one changes no prediction that matters
                class_weight="balanced" if self.balanced else None,
                random_state=int(self.random.integers(2**31)),
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm.fit(scaled, targets == positive)
            weights[:, plane], squares[:, plane], biases[plane] = svm.coef_[0] * scales, scales**2, svm.intercept_[0]
            self.solved += 1
        return Planes(weights, squares, biases)


def _scales(inside: Longs, holding: Longs, rows: int, trust: float) -> Doubles:
    """The naive Bayes ratios to the power `trust`, times the idf to the power 1 - `trust`."""
    within, without = inside + 1.0, holding - inside + 1.0
    ratios = np.abs(np.log(within / within.sum()) - np.log(without / without.sum()))
    scales: Doubles = ratios**trust * np.asarray(WEIGHTINGS["tfidf"]._column_weights(holding, rows)) ** (1 - trust)
    return scales
