"""Texts and labels in, a model that labels texts out."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.estimator import option
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.types import Array, Doubles, Texts
from lexarray.classify import labels as labelling
from lexarray.classify.explaining import Evidence
from lexarray.classify.learner import Learner
from lexarray.classify.targets import ClassTarget, MultiLabel, SingleLabel, Target


def _check_class_weight(name: str, value: object) -> str | dict[Any, float]:
    if not isinstance(value, Mapping):
        return options.check_choice("class_weight, unless it is a dict,", value, ["balanced"])
    return {one: options.check_number(f"The class weight of {options.short_repr(one)}", value[one]) for one in value}


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Learner):
    """Learns to label texts. An option left at None takes its model's default; docs/classifiers.md lists them.

    Labels are strings or numbers. With a list of them for each text, or a 0/1 matrix, a text can have several.

    Args:
        model: "linear", an SVM on n-grams; or, on PyTorch, "mlp", "embedding", "rnn", "lstm" or "gru".
        class_weight: "balanced", so that each class weighs the same in all, or a dict of the labels' weights.
        analyzer: how texts are cut. By default that suits their script and length.
        embedder: for the linear model, an Embedder or what one takes, such as a hub name. Its vectors stand beside the
            n-grams, which helps most with few rows.
        max_tokens: the size of the vocabulary.
        C: the linear model's cost of an error; lower is smoother. By default held-out rows choose it.
        hidden: the widths of the dense layers.
        dim, units: the widths of the embedding and of the recurrent layer.
        pooling: "mean" or "max"; "flatten" for "embedding"; "last" for the recurrent models.
        length, keep: longer texts are cut to this many tokens, keeping their "start" or "end".
        encoder: for a neural model, an Encoder to take the ids from, such as one of subwords. A fitted one is used
            as it is, and a copy of any other is fitted on the training rows.
        vectors, freeze: WordVectors that the embedding starts from, and whether it stays so.
        epochs, batch_size, optimizer, learning_rate, dropout: "adam", "rmsprop" or "sgd", and how it runs.
        validation: the share of rows to hold out; by default a tenth, from 500 rows.
        patience: stop after this many epochs without a better validation loss. 0 trains every epoch.
        device: where to train; by default a GPU if there is one.
        progress: whether to show a bar; by default on a terminal.

    >>> Classifier().fit(["good soup", "bad soup", "good tea", "bad tea"], [1, 0, 1, 0]).predict(["good rice"])
    array([1])
    """

    _targets = SingleLabel, MultiLabel

    class_weight: str | Mapping[Any, float] | None = option(None, _check_class_weight)

    def _encoded(self, labels: Any, n_texts: int) -> tuple[Target, Array, Doubles]:
        if (marks := labelling.matrix_of(labels, n_texts)) is not None:
            target = MultiLabel.of(np.arange(marks.shape[1]), marks, as_matrix=True)
        elif labelling.has_lists(values := labelling.column_of(labels, n_texts)):
            classes, marks = labelling.marked(values)
            target = MultiLabel.of(classes, marks, as_matrix=False)
        else:
            classes, y = labelling.numbered(values, getattr(labels, "dtype", None))
            return SingleLabel(classes), y, self._class_weights(classes, np.bincount(y))[y]
        # A text weighs as much as its labels do on average.
        totals = np.einsum("ij,j->i", marks, self._class_weights(target.classes, marks.sum(axis=0)))
        return target, marks, np.where(marks.any(axis=1), totals / np.maximum(marks.sum(axis=1), 1), 1)

    def _class_weights(self, classes: Array, counts: Array) -> Doubles:
        if isinstance(self.class_weight, str):
            return np.asarray(counts.mean() / np.maximum(counts, 1))
        given = self.class_weight or {}
        if strays := given.keys() - set(classes.tolist()):
            raise InputError(
                f"class_weight names {options.short_repr(strays)}, but the labels are "
                f"{options.short_repr(classes.tolist())}."
            )
        return np.array([given.get(label, 1) for label in classes.tolist()], np.float64)

    @property
    def _target(self) -> ClassTarget:
        target = self._predictor.target
        assert isinstance(target, ClassTarget)
        return target

    @property
    def classes_(self) -> Array:
        """The labels, sorted, as the columns of `predict_proba` have them."""
        return self._target.classes

    @property
    def thresholds_(self) -> Doubles:
        """With several labels a text, the probability from which each of `classes_` is given."""
        if not isinstance(self._target, MultiLabel):
            raise AttributeError("Only a classifier that learned lists of labels has thresholds.")
        return self._target.thresholds

    @accepts_xy
    def predict(self, texts: Texts) -> Any:
        """An array with each text's label. If it learned lists of labels, a list of lists; if a matrix, a matrix."""
        predicted = self._gathered(texts, self._target.predictions)
        return predicted.tolist() if isinstance(self._target, MultiLabel) and not self._target.as_matrix else predicted

    @accepts_xy
    def predict_proba(self, texts: Texts) -> Doubles:
        """A row for each text, with the probability of each of `classes_`."""
        return self._gathered(texts, self._target.probabilities)

    @accepts_xy
    def decision_function(self, texts: Texts) -> Doubles:
        """A score for each text and class. For two classes, only the second's. Positive means yes."""
        return self._gathered(texts, self._target.decisions)

    def top(self, texts: Texts, k: int = 3) -> list[list[tuple[Any, float]]]:
        """For each text, its `k` likeliest labels with their probabilities."""
        k, found = options.check_int("k", k), []
        for _, scores in self._scored(texts):
            best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
            shares = np.take_along_axis(self._target.probabilities(scores), best, axis=1)
            found += [
                list(zip(*row, strict=True)) for row in zip(self.classes_[best].tolist(), shares.tolist(), strict=True)
            ]
        return found

    def strongest(self, k: int = 10) -> dict[Any, Evidence]:
        """For each class, the `k` words or phrases that speak most for it in the linear model."""
        return dict(zip(self.classes_.tolist(), self._strongest(k, (1,)), strict=True))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        return tags
