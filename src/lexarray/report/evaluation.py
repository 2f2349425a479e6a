"""Tables of how well a model predicts held-out texts."""

from collections import Counter
from typing import Any

import numpy as np

from lexarray.arrays.estimator import model_of
from lexarray.classify.learner import Learner
from lexarray.classify.targets import ClassTarget, SingleLabel
from lexarray.report.tables import Table, shorten

_MAX_MATRIX_CLASSES = 12  # With more, the most confused pairs are listed instead.


def metrics_of(learner: Learner, true: list[Any], predicted: list[Any]) -> dict[str, float]:
    """As `learner.metrics`, for predictions that were already made."""
    return model_of(learner).predictor.target.metrics(true, predicted, np.ones(len(true)))


def score_tables(learner: Learner, true: list[Any], predicted: list[Any]) -> list[Table]:
    """The overall metrics and, for a classifier, each class's metrics and the confusions."""
    target = model_of(learner).predictor.target
    spec = ".2%" if isinstance(target, ClassTarget) else ".4g"
    metrics = [(name, format(value, spec)) for name, value in metrics_of(learner, true, predicted).items()]
    tables = [Table("Held-out texts", ("", ""), [*metrics, ("texts", len(true))])]
    if isinstance(target, ClassTarget):
        counts = target.label_counts(true, predicted, np.ones(len(true)))
        rows = [_class_row(label, *counts[label]) for label in counts]
        tables.append(Table("By class", ("class", "precision", "recall", "F1", "texts"), rows))
    if isinstance(target, SingleLabel):
        tables.append(_confusion_table(Counter(zip(true, predicted, strict=True))))
    return tables


def _class_row(label: Any, correct: float, predicted: float, support: float) -> tuple[Any, ...]:
    ratios = (correct, predicted), (correct, support), (2 * correct, predicted + support)
    return str(label), *(f"{part / total:.1%}" if total else "-" for part, total in ratios), int(support)


def _confusion_table(pairs: Counter[tuple[Any, Any]]) -> Table:
    classes = sorted({label for pair in pairs for label in pair})
    if len(classes) <= _MAX_MATRIX_CLASSES:
        rows = [(str(true), *(pairs[true, predicted] for predicted in classes)) for true in classes]
        return Table("Confusion matrix", ("true \\ predicted", *(shorten(label, 12) for label in classes)), rows)
    errors = [(str(true), str(predicted), n) for (true, predicted), n in pairs.most_common() if true != predicted]
    return Table("Most confused pairs", ("true", "predicted", "texts"), errors[:20], 2)
