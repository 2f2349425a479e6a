"""How well a model does on held-out texts, as tables."""

from collections import Counter
from typing import Any

import numpy as np

from lexarray.arrays.estimator import model_of
from lexarray.classify.learner import Learner
from lexarray.classify.targets import ClassTarget, SingleLabel, label_counts
from lexarray.report.tables import Table, shortened

_MOST_IN_MATRIX = 12  # classes; past this the most confused pairs are listed instead


def score_tables(learner: Learner, true: list[Any], predicted: list[Any]) -> list[Table]:
    target, weights = model_of(learner).predictor.target, np.ones(len(true))
    shape = ".2%" if isinstance(target, ClassTarget) else ".4g"
    figures = [(name, f"{value:{shape}}") for name, value in target.metrics(true, predicted, weights).items()]
    tables = [Table("Held-out texts", ("", ""), [*figures, ("texts", len(true))])]
    if isinstance(target, ClassTarget):
        rows = [
            (str(label), _share(right, given), _share(right, present), _share(2 * right, given + present), int(present))
            for label, (right, given, present) in label_counts(
                target.lists(true), target.lists(predicted), weights
            ).items()
        ]
        tables.append(Table("By class", ("class", "precision", "recall", "F1", "texts"), rows))
    if isinstance(target, SingleLabel):
        tables.append(_confusion(Counter(zip(true, predicted, strict=True))))
    return tables


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def _confusion(pairs: Counter[tuple[Any, Any]]) -> Table:
    classes = sorted({label for pair in pairs for label in pair})
    if len(classes) <= _MOST_IN_MATRIX:
        rows = [(str(label), *(pairs[label, guess] for guess in classes)) for label in classes]
        return Table("Confusion matrix", ("true \\ predicted", *(shortened(label, 12) for label in classes)), rows)
    mistakes = [(str(label), str(guess), count) for (label, guess), count in pairs.most_common() if label != guess]
    return Table("Most confused pairs", ("true", "predicted", "texts"), mistakes[:20], 2)
