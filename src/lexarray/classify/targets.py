"""What is predicted: one class, a set of labels, or a number.

A target owns all that differs among them, for linear and neural models alike. `truth` is always the rows' labels as
the target encodes them, `outputs` what a model computes, and `scores` have a column for each class.
"""

import abc
import dataclasses
from collections import Counter
from typing import Any, ClassVar, Self

import numpy as np

from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Longs
from lexarray.classify import calibration, labels
from lexarray.classify.calibration import Calibration


class Target(abc.ABC):
    kind: ClassVar[str]
    metric: ClassVar[str]  # the name of what `row_measures` gives
    hinge: ClassVar[bool] = True  # for the linear model

    @property
    @abc.abstractmethod
    def width(self) -> int:
        """The columns of scores."""

    @property
    def outputs(self) -> int:
        return self.width

    def to_scores(self, outputs: Any, library: Any = np) -> Any:
        """`library` is numpy or torch."""
        return outputs

    @abc.abstractmethod
    def strata(self, y: Array) -> Longs:
        """What each split should have its share of."""

    @abc.abstractmethod
    def linear_targets(self, y: Array, outputs: Longs) -> Floats:
        """What the linear model's margins for these outputs should be."""

    @abc.abstractmethod
    def contrast_masks(self, y: Array) -> Array:
        """A mask with a column for each set of rows whose n-grams are worth telling from the others'."""

    @abc.abstractmethod
    def prior(self, y: Array, weights: Doubles) -> Doubles:
        """The scores for a text that says nothing."""

    @abc.abstractmethod
    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration: ...

    @abc.abstractmethod
    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        """`library` is numpy or torch."""

    @abc.abstractmethod
    def row_metrics(self, scores: Array, y: Array) -> Array: ...

    def tuned(self, scores: Array, y: Array, weights: Doubles) -> Self:
        """With whatever it chooses on held-out rows."""
        return self

    @abc.abstractmethod
    def predictions(self, scores: Doubles) -> Array: ...

    @abc.abstractmethod
    def checked(self, given: Any, n_texts: int) -> list[Any]:
        """Test labels, in the form of predictions."""

    @abc.abstractmethod
    def metrics(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[str, float]:
        """The first is the one that `score` gives."""

    @abc.abstractmethod
    def settings(self) -> dict[str, Any]: ...


@dataclasses.dataclass(frozen=True, eq=False)
class ClassTarget(Target):
    classes: Array

    @property
    def width(self) -> int:
        return len(self.classes)

    def settings(self) -> dict[str, Any]:
        dtype = "U" if self.classes.dtype.kind == "U" else self.classes.dtype.name
        return {"kind": self.kind, "labels": self.classes.tolist(), "dtype": dtype}

    @staticmethod
    def _restored_classes(state: State, fewest: int) -> Array:
        dtypes = ["U", "object", *(np.dtype(code).name for code in "?bhiqBHIQefd")]
        options.check_int("The number of classes", len(state.get("labels", list)), fewest, labels.MAX_CLASSES)
        labels.check_single(values := labels.column_of(state.get("labels"), len(state.get("labels", list))))
        return np.array(values, options.check_choice("dtype", state.get("dtype"), dtypes))

    @abc.abstractmethod
    def probabilities(self, scores: Doubles) -> Doubles: ...

    @abc.abstractmethod
    def decisions(self, scores: Doubles) -> Doubles:
        """As scikit-learn's `decision_function` has them."""

    @abc.abstractmethod
    def lists(self, rows: list[Any]) -> list[list[Any]]:
        """Predictions or test labels as a list of labels for each text."""


@dataclasses.dataclass(frozen=True, eq=False)
class SingleLabel(ClassTarget):
    """Two classes share one output."""

    kind, metric = "class", "accuracy"

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(cls._restored_classes(state, 2))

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
        return np.where(y[:, np.newaxis] == outputs + (self.width == 2), np.float32(1), np.float32(-1))

    def contrast_masks(self, y: Array) -> Array:
        return self.linear_targets(y, np.arange(self.outputs)) > 0

    def prior(self, y: Array, weights: Doubles) -> Doubles:
        return np.asarray(np.log((np.bincount(y, weights, self.width) + 0.5) / (weights.sum() + self.width / 2)))

    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration:
        return calibration.fit_softmax(margins, y, weights)

    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        if library is not np:  # as one operation, since a small network's step would go mostly on several
            return library.nn.functional.cross_entropy(scores, y, reduction="none")
        scores = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(y)), y]

    def row_metrics(self, scores: Array, y: Array) -> Array:
        return np.asarray(scores.argmax(axis=1) == y)

    def probabilities(self, scores: Doubles) -> Doubles:
        return calibration.softmax(scores)

    def decisions(self, scores: Doubles) -> Doubles:
        return scores if self.width > 2 else scores[:, 1] - scores[:, 0]

    def predictions(self, scores: Doubles) -> Array:
        return np.asarray(self.classes[scores.argmax(axis=1)])

    def lists(self, rows: list[Any]) -> list[list[Any]]:
        return [[label] for label in rows]

    def checked(self, given: Any, n_texts: int) -> list[Any]:
        labels.check_single(values := labels.column_of(given, n_texts))
        labels.check_against(self.lists(values), self.classes.tolist())
        return values

    def metrics(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[str, float]:
        micro, macro = _f1(self.lists(true), self.lists(predicted), weights)
        return {"accuracy": micro, "macro F1": macro}


@dataclasses.dataclass(frozen=True, eq=False)
class MultiLabel(ClassTarget):
    kind, metric = "labels", "f1"

    thresholds: Doubles
    never_empty: bool  # whether every training text had a label
    as_matrix: bool  # whether the labels came as a 0/1 matrix, and so go out as one

    @classmethod
    def of(cls, classes: Array, marks: Array, as_matrix: bool) -> Self:
        return cls(classes, np.full(len(classes), 0.5), bool(marks.any(axis=1).all()), as_matrix)

    def settings(self) -> dict[str, Any]:
        own = {"thresholds": self.thresholds.tolist(), "never_empty": self.never_empty, "as_matrix": self.as_matrix}
        return super().settings() | own

    @classmethod
    def restore(cls, state: State) -> Self:
        classes = cls._restored_classes(state, 1)
        limits = np.array(
            [options.check_number("A threshold", one, 1e-6, 1 - 1e-6) for one in state.get("thresholds", list)]
        )
        flags = (options.check_bool(name, state.get(name)) for name in ("never_empty", "as_matrix"))
        return cls(classes, limits.reshape(classes.shape), *flags)

    def strata(self, y: Array) -> Longs:
        """Each row's rarest label."""
        order = np.argsort(y.sum(axis=0), kind="stable")
        return np.where(y.any(axis=1), y[:, order].argmax(axis=1), self.width)

    def linear_targets(self, y: Array, outputs: Longs) -> Floats:
        return np.where(y[:, outputs], np.float32(1), np.float32(-1))

    def contrast_masks(self, y: Array) -> Array:
        return y

    def prior(self, y: Array, weights: Doubles) -> Doubles:
        present = np.einsum("i,ij->j", weights, y)
        return np.asarray(np.log((present + 0.5) / (weights.sum() - present + 0.5)))

    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration:
        return calibration.fit_sigmoids(margins, y, weights)

    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        return (library.logaddexp(scores, library.zeros_like(scores)) - scores * y).sum(1)

    def row_metrics(self, scores: Array, y: Array) -> Array:
        given = self.marks(scores)
        sizes = given.sum(axis=1) + y.sum(axis=1)
        return np.where(sizes, 2 * (given & y).sum(axis=1) / np.maximum(sizes, 1), 1)

    def tuned(self, scores: Array, y: Array, weights: Doubles) -> Self:
        return dataclasses.replace(self, thresholds=calibration.thresholds(calibration.sigmoid(scores), y, weights))

    def probabilities(self, scores: Doubles) -> Doubles:
        return calibration.sigmoid(scores)

    def decisions(self, scores: Doubles) -> Doubles:
        return np.asarray(scores - np.log(self.thresholds / (1 - self.thresholds)))

    def marks(self, scores: Doubles) -> Array:
        marks = self.decisions(scores) > 0
        if self.never_empty:
            marks[np.arange(len(marks)), scores.argmax(axis=1)] |= ~marks.any(axis=1)
        return marks

    def predictions(self, scores: Doubles) -> Array:
        if self.as_matrix:
            return self.marks(scores).astype(np.int8)
        return np.fromiter((self.classes[marks].tolist() for marks in self.marks(scores)), object, len(scores))

    def lists(self, rows: list[Any]) -> list[list[Any]]:
        return [self.classes[np.flatnonzero(marks)].tolist() for marks in rows] if self.as_matrix else rows

    def checked(self, given: Any, n_texts: int) -> list[Any]:
        if not self.as_matrix:
            labels.check_against(lists := labels.as_lists(labels.column_of(given, n_texts)), self.classes.tolist())
            return lists
        if (marks := labels.matrix_of(given, n_texts)) is None or marks.shape[1] != self.width:
            raise InputError(f"This model learned from a 0/1 matrix with {self.width} columns. Pass one like it.")
        return list(marks.astype(np.int8).tolist())

    def metrics(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[str, float]:
        return dict(zip(("micro F1", "macro F1"), _f1(self.lists(true), self.lists(predicted), weights), strict=True))


@dataclasses.dataclass(frozen=True, eq=False)
class NumericTarget(Target):
    """Its truth and scores are in standard deviations from the mean. Predictions stay within the training range."""

    kind, metric, hinge = "number", "error", False

    mean: float
    spread: float
    least: float
    most: float

    @classmethod
    def of(cls, values: Doubles) -> tuple[Self, Doubles]:
        target = cls(float(values.mean()), float(values.std()) or 1.0, float(values.min()), float(values.max()))
        return target, (values - target.mean) / target.spread

    def settings(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(
            *(
                options.check_number(field.name, state.get(field.name), -1e101, 1e101)
                for field in dataclasses.fields(cls)
            )
        )

    @property
    def width(self) -> int:
        return 1

    def strata(self, y: Array) -> Longs:
        return np.argsort(np.argsort(y, kind="stable")) * min(len(y) // 10, 10) // len(y)

    def linear_targets(self, y: Array, outputs: Longs) -> Floats:
        return np.repeat(y[:, np.newaxis].astype(np.float32), len(outputs), axis=1)

    def contrast_masks(self, y: Array) -> Array:
        return y[:, np.newaxis] > 0

    def prior(self, y: Array, weights: Doubles) -> Doubles:
        return np.array([np.average(y, weights=weights)])

    def calibrate(self, margins: Array, y: Array, weights: Doubles) -> Calibration:
        """Ridge's estimates are often too cautious or too bold. With few rows they stay as they are."""
        estimates = margins[:, 0].astype(np.float64)
        scale = ((weights * estimates * y).sum() + 10) / ((weights * estimates**2).sum() + 10)
        return Calibration(np.array([np.clip(scale, 0.05, 2)]), np.zeros(1))

    def row_losses(self, scores: Any, y: Any, library: Any = np) -> Any:
        return (scores[:, 0] - y) ** 2

    def row_metrics(self, scores: Array, y: Array) -> Array:
        return np.asarray(np.abs(scores[:, 0] - y) * self.spread)

    def predictions(self, scores: Doubles) -> Array:
        return np.clip(scores[:, 0] * self.spread + self.mean, self.least, self.most)

    def checked(self, given: Any, n_texts: int) -> list[Any]:
        return list(labels.numbers_of(labels.column_of(given, n_texts)).tolist())

    def metrics(self, true: list[Any], predicted: list[Any], weights: Doubles) -> dict[str, float]:
        errors, deviations = np.subtract(predicted, true), np.array(true) - np.average(true, weights=weights)
        squared, variance = (float(np.average(part**2, weights=weights)) for part in (errors, deviations))
        return {
            "R²": 1 - squared / variance if variance else float(squared == 0),
            "RMSE": squared**0.5,
            "mean absolute error": float(np.average(np.abs(errors), weights=weights)),
        }


def restore_target(state: State, kinds: tuple[Any, ...]) -> Any:
    by_name = {kind.kind: kind for kind in kinds}
    return by_name[options.check_choice("The target", state.get("kind"), by_name)].restore(state)


def label_counts(true: list[list[Any]], predicted: list[list[Any]], weights: Doubles) -> dict[Any, tuple[float, ...]]:
    """For each label, the weight of the texts that rightly got it, that got it, and that have it."""
    right, given, present = (Counter[Any]() for _ in range(3))
    for wanted, found, weight in zip(true, predicted, weights.tolist(), strict=True):
        for counts, some in (right, set(wanted) & set(found)), (given, found), (present, set(wanted)):
            for label in some:
                counts[label] += weight
    return {label: (right[label], given[label], present[label]) for label in sorted({*given, *present}, key=_by_kind)}


def _by_kind(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def _f1(true: list[list[Any]], predicted: list[list[Any]], weights: Doubles) -> tuple[float, float]:
    """Over all labels together, and the mean of each label's."""
    counts = np.array([one for one in label_counts(true, predicted, weights).values() if any(one)]).reshape(-1, 3)
    if not len(counts):
        return 1.0, 1.0
    right, sizes = 2 * counts[:, 0], counts[:, 1] + counts[:, 2]
    return float(right.sum() / sizes.sum()), float((right / sizes).mean())
