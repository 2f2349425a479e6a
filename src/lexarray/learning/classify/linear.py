"""A linear SVM on binary n-grams that are scaled by their naive Bayes log-count ratios (Wang and Manning 2012)."""

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lexarray.arrays.vectorizer import Vectorizer
from lexarray.arrays.weighting import WEIGHTINGS
from lexarray.base.types import Array, Doubles, Floats, Longs, Sparse, Texts
from lexarray.learning.classify.calibration import calibrate
from lexarray.learning.classify.features import choose_analyzer
from lexarray.learning.classify.labels import folds
from lexarray.learning.classify.model import Evidence, History, Layer, heaviest
from lexarray.words.storage import State

_MOST_WEIGHTS = 40_000_000  # n-grams times classes
_FEW_ROWS, _MANY_ROWS = 1000, 10_000


@dataclass(frozen=True, eq=False)
class Planes:
    """One classifier a column: each class against the rest, or just the second of two.

    Each scales the n-grams its own way and then normalises the row, so its margin for a binary row x is
    x . weights / sqrt(x . squares) + bias.
    """

    weights: Floats
    squares: Floats
    biases: Doubles

    def lengths(self, matrix: Sparse) -> Doubles:
        return np.sqrt(np.maximum(matrix @ self.squares, 1e-30), dtype=np.float64)  # type: ignore[no-any-return]

    def margins(self, matrix: Sparse) -> Doubles:
        return by_class(matrix @ self.weights / self.lengths(matrix) + self.biases)


def by_class(margins: Array) -> Array:
    """A column for each class, where two classes share one plane."""
    return margins * [-0.5, 0.5] if margins.shape[-1] == 1 else margins


@dataclass(eq=False)
class LinearModel:
    front: Vectorizer
    planes: Planes
    scale: float
    shifts: Doubles
    history: History = field(default_factory=list)

    @staticmethod
    def fit(
        texts: list[Any], targets: Longs, settings: dict[str, Any], threads: int, report: Callable[[float, str], None]
    ) -> "LinearModel":
        rows, classes = len(targets), int(targets.max()) + 1
        vectorizer = Vectorizer(
            settings["analyzer"] or choose_analyzer(texts),
            weighting="binary",
            max_tokens=settings["max_tokens"] or _MOST_WEIGHTS // classes,
            min_df=1 if rows < _MANY_ROWS else 2,
            threads=threads,
        )
        matrix = vectorizer.fit_transform(texts)
        random = np.random.default_rng(settings["seed"])
        fold = folds(targets, 5, random)
        checked = range(5 if rows < _MANY_ROWS else 1)
        solver = _Solver(classes, settings["C"] or min(1, math.sqrt(25_000 / rows)), len(checked) + 1, random, report)

        # Margins on rows that the planes did not see are what the probabilities are fitted to.
        margins = np.zeros((rows, classes))
        for held in (fold == at for at in checked if (fold == at).any()):
            margins[held] = solver.fit(matrix[~held], targets[~held], vectorizer.min_df).margins(matrix[held])
        seen = np.isin(fold, checked)
        scale, shifts = calibrate(margins[seen], targets[seen])
        right = (scale * margins[seen] + shifts).argmax(axis=1) == targets[seen]
        history = [{"validation_accuracy": float(right.mean())}] if seen.any() else []
        return LinearModel(vectorizer.for_use(), solver.fit(matrix, targets, 1), scale, shifts, history)

    def scores(self, texts: Texts, threads: int) -> Doubles:
        return self.scale * self.planes.margins(self.front.on(threads).transform(texts)) + self.shifts

    @functools.cached_property
    def _names(self) -> Array:
        return self.front.get_feature_names_out()

    def evidence(self, texts: list[Any], classes: Array, k: int, threads: int) -> list[Evidence]:
        matrix = self.front.on(threads).transform(texts)
        found = []
        for row, (chosen, lengths) in enumerate(zip(classes, self.planes.lengths(matrix), strict=True)):
            columns = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
            found.append(
                heaviest(
                    self._names, columns, self.scale * by_class(self.planes.weights[columns] / lengths)[:, chosen], k
                )
            )
        return found

    def strongest(self, k: int) -> list[Evidence]:
        return [
            heaviest(self._names, np.arange(len(weights)), weights, k) for weights in by_class(self.planes.weights).T
        ]

    def layers(self) -> list[Layer]:
        weights = self.planes.weights
        return [Layer("n-gram weights", weights.shape, weights.size + len(self.planes.biases))]

    def state(self) -> State:
        state = State({"scale": self.scale}, {**vars(self.planes), "shifts": self.shifts})
        state.put("front", self.front.state())
        return state

    @staticmethod
    def restore(state: State, model: str, classes: int) -> "LinearModel":
        vectorizer = Vectorizer.restore(state.part("front"))
        shape = sum(block.width for block in vectorizer.blocks_), classes if classes > 2 else 1
        planes = Planes(
            state.array("weights", np.float32, *shape),
            state.array("squares", np.float32, *shape),
            state.array("biases", np.float64, shape[1]),
        )
        return LinearModel(
            vectorizer, planes, float(state.settings["scale"]), state.array("shifts", np.float64, classes)
        )


@dataclass
class _Solver:
    classes: int
    cost: float
    fits: int
    random: np.random.Generator
    report: Callable[[float, str], None]
    solved: int = 0

    def fit(self, matrix: Sparse, targets: Longs, min_df: float) -> Planes:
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
            scales = self._scales(
                np.bincount(matrix[targets == positive].indices, minlength=len(holding)), holding, len(targets)
            )
            scales[holding < min_df] = 0  # these rows alone would not have had the n-gram
            scaled = normalize(
                csr_array((scales[matrix.indices], matrix.indices, matrix.indptr), matrix.shape), copy=False
            )
            svm = LinearSVC(
                C=self.cost,
                dual=True,
                tol=0.1,  # liblinear's own default; a tighter one changes no prediction that matters
                # With few rows, a class that happens to have more of them would otherwise win every close call.
                class_weight="balanced" if len(targets) < _FEW_ROWS else None,
                random_state=int(self.random.integers(2**31)),
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm.fit(scaled, targets == positive)
            weights[:, plane], squares[:, plane], biases[plane] = svm.coef_[0] * scales, scales**2, svm.intercept_[0]
            self.solved += 1
        return Planes(weights, squares, biases)

    def _scales(self, inside: Longs, holding: Longs, rows: int) -> Doubles:
        within, without = inside + 1.0, holding - inside + 1.0
        ratios: Doubles = np.abs(np.log(within / within.sum()) - np.log(without / without.sum()))
        if self.classes == 2:
            return ratios
        # One class among many has too few rows for its ratios to stand alone, so they are blended with the idf.
        blended: Doubles = np.sqrt(ratios * np.asarray(WEIGHTINGS["tfidf"].column_weights(holding, rows)))
        return blended
