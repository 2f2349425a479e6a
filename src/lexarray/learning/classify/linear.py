"""The linear model: picks its n-grams, fits the SVM, and calibrates it on held-out rows."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lexarray.arrays.vectorizer import Vectorizer
from lexarray.arrays.weighting import Weighting
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Longs, Sparse, Texts
from lexarray.learning.classify.calibration import calibrate
from lexarray.learning.classify.features import candidate_analyzers
from lexarray.learning.classify.labels import folds
from lexarray.learning.classify.model import Evidence, History, Layer, heaviest, softmax
from lexarray.learning.classify.svm import Planes, Solver, by_class

_MOST_WEIGHTS = 40_000_000  # n-grams times classes
_FEW_ROWS, _MANY_ROWS = 1000, 10_000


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
        analyzers = [settings["analyzer"]] if settings["analyzer"] else candidate_analyzers(texts)
        # With many rows the rule is reliable, one fold is enough to calibrate on, and each fit is costly.
        analyzers = analyzers if rows < _MANY_ROWS else analyzers[:1]
        random = np.random.default_rng(settings["seed"])
        fold = folds(targets, 5, random)
        checked = 5 if rows < max(2000, 2 * _MANY_ROWS / classes) else 1
        masks = [fold == at for at in range(checked) if (fold == at).any()]
        cost = settings["C"] or min(1, math.sqrt(25_000 / rows))
        # One class among many has too few rows for its naive Bayes ratios to stand alone. Many classes are also
        # usually topics, where a repeated word says more than one seen once.
        trusts, weighting = ((1.0,), Weighting("binary")) if classes == 2 else ((0.0, 0.5), Weighting("log"))
        # With few rows, a class that happens to have more of them would otherwise win every close call.
        solver = Solver(classes, cost, rows < _FEW_ROWS, len(analyzers) * len(trusts) * len(masks) + 1, random, report)

        def trials() -> Iterator[_Trial]:
            most, min_df = settings["max_tokens"] or _MOST_WEIGHTS // classes, 1 if rows < _MANY_ROWS else 2
            for analyzer in analyzers:
                if analyzer is analyzers[0] or any(analyzer.tokens(texts[:100])):
                    front = Vectorizer(analyzer, weighting=weighting, max_tokens=most, min_df=min_df, threads=threads)
                    matrix = front.fit_transform(texts)
                    yield from (
                        _Trial.run(front._without_counts(), matrix, trust, targets, masks, solver) for trust in trusts
                    )

        best = functools.reduce(lambda best, other: other if other.beats(best) else best, trials())
        history = [{"validation_accuracy": float(best.right.mean())}] if masks else []
        return LinearModel(
            best.vectorizer, solver.fit(best.matrix, targets, 1, best.trust), best.scale, best.shifts, history
        )

    def scores(self, texts: Texts, threads: int) -> Doubles:
        return self.scale * self.planes.margins(self.front._on(threads).transform(texts)) + self.shifts

    @functools.cached_property
    def _names(self) -> Array:
        return self.front.get_feature_names_out()

    def evidence(self, texts: list[Any], classes: Array, k: int, threads: int) -> list[Evidence]:
        matrix = self.front._on(threads).transform(texts)
        found = []
        for row, (chosen, lengths) in enumerate(zip(classes, self.planes.lengths(matrix), strict=True)):
            cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
            columns = matrix.indices[cells]
            weights = by_class(self.planes.weights[columns] / lengths)[:, chosen] * matrix.data[cells] * self.scale
            found.append(heaviest(self._names, columns, weights, k))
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
        state.put("front", self.front._state())
        return state

    @staticmethod
    def restore(state: State, model: str, classes: int) -> "LinearModel":
        vectorizer = Vectorizer._restored(state.part("front"))
        shape = vectorizer._fitted().width, classes if classes > 2 else 1
        planes = Planes(
            state.array("weights", np.float32, *shape),
            state.array("squares", np.float32, *shape),
            state.array("biases", np.float64, shape[1]),
        )
        return LinearModel(
            vectorizer, planes, float(state.settings["scale"]), state.array("shifts", np.float64, classes)
        )


@dataclass(frozen=True, eq=False)
class _Trial:
    """One choice of n-grams and scaling, and how it does on rows that its planes did not see."""

    vectorizer: Vectorizer
    matrix: Sparse
    trust: float
    scale: float
    shifts: Doubles
    losses: Doubles  # of each held-out row
    right: Array

    @staticmethod
    def run(
        vectorizer: Vectorizer, matrix: Sparse, trust: float, targets: Longs, masks: list[Array], solver: Solver
    ) -> "_Trial":
        parts = [
            solver.fit(matrix[~held], targets[~held], vectorizer.min_df, trust).margins(matrix[held]) for held in masks
        ]
        margins = np.concatenate([np.empty((0, solver.classes)), *parts])
        truth = np.concatenate([targets[:0], *(targets[held] for held in masks)])
        scale, shifts = calibrate(margins, truth)
        shares = softmax(scale * margins + shifts)
        losses = -np.log(np.maximum(shares[np.arange(len(truth)), truth], 1e-30))
        return _Trial(vectorizer, matrix, trust, scale, shifts, losses, shares.argmax(axis=1) == truth)

    def beats(self, other: "_Trial") -> bool:
        """By more than one standard error, so that noise does not overrule the likelier choice."""
        gains = other.losses - self.losses
        return len(gains) > 1 and bool(gains.mean() > gains.std() / math.sqrt(len(gains)))
