"""lx.suspects: the rows whose labels are most likely wrong."""

from typing import Any, NamedTuple

import numpy as np

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import check_int, short_repr
from lexarray.base.types import Doubles, Longs, Texts
from lexarray.classify.classifier import Classifier
from lexarray.classify.learner import Learner, out_of_fold_scores, training_data
from lexarray.classify.regressor import Regressor
from lexarray.classify.targets import Target
from lexarray.classify.training_data import TrainingData


class Suspects(NamedTuple):
    rows: Longs
    scores: Doubles  # for each, from a model that did not train on it
    target: Target  # with the thresholds that suit those scores


def suspects(texts: Texts, labels: Any = None, k: int = 100, *, model: Classifier | Regressor | None = None) -> Longs:
    """Ranks the labeled rows by how likely their label is wrong.

    Each row is predicted by a linear model that trained on neither it nor its near duplicates. The rows whose labels
    those predictions contradict most come first. Some of them are only hard, so read them before you change them.

    Args:
        texts: strings, lists of tokens, or a Corpus.
        labels: one for each text, as `Classifier.fit` takes them. By default, the labels of the Corpus.
        k: the maximum number of rows.
        model: a linear Classifier or Regressor, whose options are used, such as `analyzer`, `embedder`, `seed` and
            `threads`. It is not changed. By default `Classifier()`; pass `Regressor()` for numbers.

    Returns:
        The indices of the rows, the most likely mislabeled first.

    Raises:
        InputError: if a label is invalid, the model is neural, or there are too few texts to hold some out.
        InputTypeError: if `model` is not a Classifier or a Regressor.

    >>> texts = [f"{word} {food}" for word in ("good", "bad") for food in "tea soup rice cake fish pie".split()]
    >>> suspects(texts, [1, 1, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0], k=1).tolist()
    [2]
    """
    k, model = check_int("k", k), Classifier() if model is None else model
    if not isinstance(model, Learner):
        raise InputTypeError(f"model must be a Classifier or a Regressor, not {short_repr(model)}.")
    if model.model != "linear":
        raise InputError(f"suspects needs the linear model, not {short_repr(model.model)}. Pass lx.Classifier().")
    found = rank_suspects(model, training_data(model, texts, labels))
    if found is None:
        raise InputError("No label can be checked, since each has only one distinct text. Label more texts.")
    return found.rows[:k]


def rank_suspects(model: Learner, data: TrainingData) -> Suspects | None:
    """All labeled rows, or None if none can be held out."""
    held_out, scores, target = out_of_fold_scores(model, data)
    if not len(held_out):
        return None
    # No fold holds out the only text of a class. That class is often a typing error, which the prior ranks high.
    all_scores = np.tile(data.target.prior(data.y, data.weights / data.weights.mean()), (len(data.y), 1))
    all_scores[held_out] = scores
    order = np.argsort(-data.target.row_losses(all_scores, data.y), kind="stable")
    return Suspects(data.rows[order], all_scores[order], target)
