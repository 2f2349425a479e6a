"""What is predicted: a single label, a set of labels, or a number.

A target contains everything that differs among these, for linear and neural models alike. `y` is the labels as the
target encodes them. `outputs` are what a model computes, and `scores` have a column for each class. They are the same,
except that the two classes of a binary task share one output. `library` is numpy or torch.
"""

import dataclasses
from collections import Counter
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from lexarray.base.errors import InputError
from lexarray.base.options import check_choice, check_int, check_number
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Longs
from lexarray.classify import calibration, labels
from lexarray.classify.calibration import Calibration

_PSEUDO_LABELED = 0.8  # the fraction of each predicted class that self-training uses


class Target(Protocol):
    kind: ClassVar[str]  # its name in saved files
    metric: ClassVar[str]  # the name of what `row_metrics` computes
    main_metric: ClassVar[str]  # the name of the first of `metrics`
    hinge: ClassVar[bool] = True  # whether the linear model uses the squared hinge loss, or else the squared error

    @property
    def width(self) -> int:
        """The number of scores for a text."""

    @property
    def outputs(self) -> int:
        """The number of outputs for a text."""
        return self.width

    def to_scores(self, outputs: Any, library: Any = np) -> Any:
        return outputs

    def strata(self, y: Array) -> Longs:
        """Each row's stratum, for stratified splits."""

    def linear_targets(self, y: Array, outputs: Longs) -> Floats:
        """The margins that the linear model should give for these outputs."""

    def contrast_masks(self, y: Array) -> Array:
        """A boolean column for each set of rows that naive Bayes ratios should contrast with the other rows."""
        return self.linear_targets(y, np.arange(self.outputs)) > 0

    def prior(self, y: Array, weights: Doubles) -> Doubles:
        """The scores for a text that gives no information."""

    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration:
        """Fits a calibration to held-out margins."""

    def recalibrate(self, scores: Array, y: Array, weights: Doubles) -> Calibration:
        """Fits a calibration to held-out scores. With few rows, it leaves them nearly as they are."""
        unit = calibration.PRIOR_SCALE if self.hinge else 1
        scales, shifts = self.calibrate(scores / unit, y, weights)
        return Calibration(scales / unit, shifts)

    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        """Each row's loss."""

    def row_metrics(self, scores: Array, y: Array) -> Array:
        """Each row's value of `metric`."""

    def tuned(self, scores: Array, y: Array, weights: Doubles) -> Self:
        """A copy whose thresholds, if it has any, are chosen on these held-out rows."""
        return self

    def pseudo_labels(self, scores: Doubles, y: Array, weights: Doubles) -> tuple[Longs, Array, Doubles]:
        """For self-training, chooses among rows with these uncalibrated scores. Returns them, their `y` and weights.

        `y` and `weights` are those of the labeled rows. By default there are none, since a model learns nothing from
        its own estimates of numbers.
        """
        return np.empty(0, np.int64), y[:0], weights[:0]

    def predictions(self, scores: Doubles) -> Array:
        """The labels that these scores predict."""

    def check_test_labels(self, given: Any, n_texts: int) -> list[Any]:
        """Returns test labels in the same form as predictions."""

    def metrics(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[str, float]:
        """The metrics by name. `score` returns the first."""

    def settings(self) -> dict[str, Any]:
        """What to save. The class method `restore` reads it back."""


@dataclasses.dataclass(frozen=True, eq=False)
class ClassTarget(Target):
    """The base of the two targets for classification."""

    classes: Array

    @property
    def width(self) -> int:
        return len(self.classes)

    def settings(self) -> dict[str, Any]:
        dtype = "U" if self.classes.dtype.kind == "U" else self.classes.dtype.name
        return {"kind": self.kind, "labels": self.classes.tolist(), "dtype": dtype}

    def probabilities(self, scores: Doubles) -> Doubles:
        raise NotImplementedError

    def decisions(self, scores: Doubles) -> Doubles:
        """The result of `decision_function`."""
        raise NotImplementedError

    def certainty(self, scores: Doubles) -> Doubles:
        """How far each row's scores are from another prediction."""
        raise NotImplementedError

    def as_lists(self, rows: list[Any]) -> list[list[Any]]:
        """Converts predictions or test labels to a list of labels for each text."""
        raise NotImplementedError

    def label_counts(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[Any, tuple[float, ...]]:
        """For each label, the total weight of its true positives, of its predictions, and of its true texts."""
        correct, positive, support = (Counter[Any]() for _ in range(3))
        for wanted, found, weight in zip(self.as_lists(true), self.as_lists(predicted), weights.tolist(), strict=True):
            for counts, present in (correct, set(wanted) & set(found)), (positive, found), (support, set(wanted)):
                for label in present:
                    counts[label] += weight
        ordered = sorted({*positive, *support}, key=lambda label: (isinstance(label, str), label))
        return {label: (correct[label], positive[label], support[label]) for label in ordered}

    def metrics(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[str, float]:
        counts = np.array([row for row in self.label_counts(true, predicted, weights).values() if any(row)])
        micro = macro = 1.0
        if len(counts):
            correct, sizes = 2 * counts[:, 0], counts[:, 1] + counts[:, 2]
            micro, macro = float(correct.sum() / sizes.sum()), float((correct / sizes).mean())
        return {self.main_metric: micro, "macro F1": macro}


def _restore_classes(state: State, min_classes: int) -> Array:
    dtypes = ["U", "object", *(np.dtype(code).name for code in "?bhiqBHIQefd")]
    values = state.get("labels", list)
    check_int("The number of classes", len(values), min_classes, labels.MAX_CLASSES)
    values = labels.as_column(values, len(values))
    labels.check_scalars(values)
    return np.array(values, check_choice("dtype", state.get("dtype"), dtypes))


@dataclasses.dataclass(frozen=True, eq=False)
class SingleLabel(ClassTarget):
    """`y` is the index of each row's class. The micro F1 is then the accuracy."""

    kind, metric, main_metric = "class", "accuracy", "accuracy"

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(_restore_classes(state, 2))

    @property
    def outputs(self) -> int:
        return self.width if self.width > 2 else 1

    def to_scores(self, outputs: Any, library: Any = np) -> Any:
        if self.width > 2:
            return outputs
        half = outputs / 2
        return library.concatenate([-half, half], -1)

    def strata(self, y: Array) -> Longs:
        return y

    def linear_targets(self, y: Array, outputs: Longs) -> Floats:
        return np.where(y[:, np.newaxis] == (outputs if self.width > 2 else outputs + 1), np.float32(1), np.float32(-1))

    def prior(self, y: Array, weights: Doubles) -> Doubles:
        return np.asarray(np.log((np.bincount(y, weights, self.width) + 0.5) / (weights.sum() + self.width / 2)))

    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration:
        return calibration.fit_softmax(margins, y, weights)

    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        if library is not np:  # One fused operation, since per-operation overhead dominates a small network's step.
            return library.nn.functional.cross_entropy(scores, y, reduction="none")
        scores = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(y)), y]

    def row_metrics(self, scores: Array, y: Array) -> Array:
        return np.asarray(scores.argmax(axis=1) == y)

    def pseudo_labels(self, scores: Doubles, y: Array, weights: Doubles) -> tuple[Longs, Array, Doubles]:
        """The most confident rows of each predicted class, with the mean weight of its labeled rows."""
        predicted = scores.argmax(axis=1)
        order = np.lexsort((-self.certainty(scores), predicted))
        sizes = np.bincount(predicted)
        ranks = np.arange(len(order)) - (sizes.cumsum() - sizes)[predicted[order]]
        rows = np.sort(order[ranks < _PSEUDO_LABELED * sizes[predicted[order]]])
        means = np.bincount(y, weights, self.width) / np.maximum(np.bincount(y, minlength=self.width), 1)
        rows = rows[means[predicted[rows]] > 0]
        return rows, predicted[rows], means[predicted[rows]]

    def certainty(self, scores: Doubles) -> Doubles:
        best = np.partition(scores, -2, axis=1)
        return np.asarray(best[:, -1] - best[:, -2])

    def probabilities(self, scores: Doubles) -> Doubles:
        return calibration.softmax(scores)

    def decisions(self, scores: Doubles) -> Doubles:
        return scores if self.width > 2 else scores[:, 1] - scores[:, 0]

    def predictions(self, scores: Doubles) -> Array:
        return np.asarray(self.classes[scores.argmax(axis=1)])

    def as_lists(self, rows: list[Any]) -> list[list[Any]]:
        return [[label] for label in rows]

    def check_test_labels(self, given: Any, n_texts: int) -> list[Any]:
        values = labels.as_column(given, n_texts)
        labels.check_scalars(values)
        labels.check_comparable(self.as_lists(values), self.classes.tolist())
        return values


@dataclasses.dataclass(frozen=True, eq=False)
class MultiLabel(ClassTarget):
    """`y` is a boolean matrix with a column for each label."""

    kind, metric, main_metric = "labels", "f1", "micro F1"

    thresholds: Doubles
    never_empty: bool  # whether every training text had a label
    as_matrix: bool  # whether the labels were given as a 0/1 matrix, in which case predictions are one too

    @classmethod
    def of(cls, classes: Array, y: Array, as_matrix: bool) -> Self:
        return cls(classes, np.full(len(classes), 0.5), bool(y.any(axis=1).all()), as_matrix)

    def settings(self) -> dict[str, Any]:
        flags = {"never_empty": self.never_empty, "as_matrix": self.as_matrix}
        return super().settings() | {"thresholds": self.thresholds.tolist()} | flags

    @classmethod
    def restore(cls, state: State) -> Self:
        classes = _restore_classes(state, 1)
        thresholds = [check_number("A threshold", value, 1e-6, 1 - 1e-6) for value in state.get("thresholds", list)]
        if len(thresholds) != len(classes):
            raise InputError("it does not have one threshold for each label")
        return cls(classes, np.array(thresholds), state.get("never_empty", bool), state.get("as_matrix", bool))

    def strata(self, y: Array) -> Longs:
        """Each row's rarest label."""
        order = np.argsort(y.sum(axis=0), kind="stable")
        return np.where(y.any(axis=1), y[:, order].argmax(axis=1), self.width)

    def linear_targets(self, y: Array, outputs: Longs) -> Floats:
        return np.where(y[:, outputs], np.float32(1), np.float32(-1))

    def contrast_masks(self, y: Array) -> Array:
        return y

    def prior(self, y: Array, weights: Doubles) -> Doubles:
        positive = np.einsum("i,ij->j", weights, y)
        return np.asarray(np.log((positive + 0.5) / (weights.sum() - positive + 0.5)))

    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration:
        return calibration.fit_sigmoids(margins, y, weights)

    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        return (library.logaddexp(scores, library.zeros_like(scores)) - scores * y).sum(1)

    def row_metrics(self, scores: Array, y: Array) -> Array:
        predicted = self.predicted_mask(scores)
        sizes = predicted.sum(axis=1) + y.sum(axis=1)
        return np.where(sizes, 2 * (predicted & y).sum(axis=1) / np.maximum(sizes, 1), 1)

    def pseudo_labels(self, scores: Doubles, y: Array, weights: Doubles) -> tuple[Longs, Array, Doubles]:
        """Gives each label to the rows with its highest scores, as often as the labeled rows have it."""
        ranks = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0)
        return np.arange(len(scores)), ranks < y.mean(axis=0) * len(scores), np.full(len(scores), weights.mean())

    def certainty(self, scores: Doubles) -> Doubles:
        decisions = self.decisions(scores)
        if self.never_empty:  # a text to which no label applies clearly is not certain
            return np.asarray(np.minimum(np.abs(decisions).min(axis=1), np.maximum(decisions.max(axis=1), 0)))
        return np.asarray(np.abs(decisions).min(axis=1))

    def tuned(self, scores: Array, y: Array, weights: Doubles) -> Self:
        return dataclasses.replace(self, thresholds=calibration.best_thresholds(self.probabilities(scores), y, weights))

    def probabilities(self, scores: Doubles) -> Doubles:
        return calibration.sigmoid(scores)

    def decisions(self, scores: Doubles) -> Doubles:
        return np.asarray(scores - np.log(self.thresholds / (1 - self.thresholds)))

    def predicted_mask(self, scores: Doubles) -> Array:
        mask = self.decisions(scores) > 0
        if self.never_empty:
            mask[np.arange(len(mask)), scores.argmax(axis=1)] |= ~mask.any(axis=1)
        return mask

    def predictions(self, scores: Doubles) -> Array:
        if self.as_matrix:
            return self.predicted_mask(scores).astype(np.int8)
        return np.fromiter((self.classes[row].tolist() for row in self.predicted_mask(scores)), object, len(scores))

    def as_lists(self, rows: list[Any]) -> list[list[Any]]:
        return [self.classes[np.flatnonzero(row)].tolist() for row in rows] if self.as_matrix else rows

    def check_test_labels(self, given: Any, n_texts: int) -> list[Any]:
        if not self.as_matrix:
            lists = labels.as_lists(labels.as_column(given, n_texts))
            labels.check_comparable(lists, self.classes.tolist())
            return lists
        if (matrix := labels.as_indicator_matrix(given, n_texts)) is None or matrix.shape[1] != self.width:
            raise InputError(f"This model was fitted on a 0/1 matrix with {self.width} columns. Pass one like it.")
        return list(matrix.astype(np.int8).tolist())


@dataclasses.dataclass(frozen=True, eq=False)
class NumericTarget(Target):
    """`y` and the scores are standardized. Predictions are clipped to the range of the training labels."""

    kind, metric, main_metric = "number", "error", "R²"
    hinge = False
    width = 1

    mean: float
    std: float
    min: float
    max: float

    def settings(self) -> dict[str, Any]:
        return {"kind": self.kind, "mean": self.mean, "spread": self.std, "least": self.min, "most": self.max}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(*(check_number(key, state.get(key), -1e101, 1e101) for key in ("mean", "spread", "least", "most")))

    def strata(self, y: Array) -> Longs:
        """Up to ten quantiles."""
        return np.argsort(np.argsort(y, kind="stable")) * min(len(y) // 10, 10) // len(y)

    def linear_targets(self, y: Array, outputs: Longs) -> Floats:
        return np.repeat(y[:, np.newaxis].astype(np.float32), len(outputs), axis=1)

    def prior(self, y: Array, weights: Doubles) -> Doubles:
        return np.array([np.average(y, weights=weights)])

    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration:
        """Rescales ridge's estimates, which often vary too little or too much. With few rows the scale stays near 1."""
        estimates = margins[:, 0].astype(np.float64)
        scale = ((weights * estimates * y).sum() + 10) / ((weights * estimates**2).sum() + 10)
        return Calibration(np.array([np.clip(scale, 0.05, 2)]), np.zeros(1))

    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        return (scores[:, 0] - y) ** 2

    def row_metrics(self, scores: Array, y: Array) -> Array:
        return np.asarray(np.abs(scores[:, 0] - y) * self.std)

    def predictions(self, scores: Doubles) -> Array:
        return np.clip(scores[:, 0] * self.std + self.mean, self.min, self.max)

    def check_test_labels(self, given: Any, n_texts: int) -> list[Any]:
        return list(labels.parse_numbers(given, n_texts).tolist())

    def metrics(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[str, float]:
        errors, deviations = np.subtract(predicted, true), np.array(true) - np.average(true, weights=weights)
        mse, variance, mae = (float(np.average(x, weights=weights)) for x in (errors**2, deviations**2, abs(errors)))
        r2 = 1 - mse / variance if variance else float(mse == 0)
        return {self.main_metric: r2, "RMSE": mse**0.5, "mean absolute error": mae}
