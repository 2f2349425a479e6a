"""The cells that `lexarray predict` adds to each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.classify.targets import MultiLabel

_EXPLAINING_WORDS = 5


@dataclass
class Answers:
    model: lx.Classifier | lx.Regressor
    top: int | None
    min_probability: float | None
    explain: bool

    def __post_init__(self) -> None:
        self._has_filter = self.top is not None or self.min_probability is not None
        if isinstance(self.model, lx.Regressor) and self._has_filter:
            raise InputError("This model predicts numbers, so --top and --min-probability do not apply. Remove them.")
        options.check_optional_int("--top", self.top)
        self._threshold = options.check_number("--min-probability", self.min_probability or 0, 0, 1)
        self._target = model_of(self.model).predictor.target
        self.classes: list[Any] = self.model.classes_.tolist() if isinstance(self.model, lx.Classifier) else []

    def example(self) -> dict[str, Any]:
        """The name of each added cell, with a value of its type."""
        cells: dict[str, Any] = {"value": 0.5}
        if isinstance(self._target, MultiLabel):
            cells = {"label": self.classes[:1], "probability": [0.5]}
        elif self.classes:
            cells = _ranked_cells([(self.classes[0], 0.5)] * min(self.top or 1, len(self.classes)), 0)
        return cells | ({"words": [""]} if self.explain else {})

    def of(self, texts: list[str]) -> list[dict[str, Any]]:
        """The added cells for each text."""
        if isinstance(self._target, MultiLabel):
            rows = self._multilabel_cells(self._target, texts)
        elif isinstance(self.model, lx.Classifier):
            rows = [_ranked_cells(pairs, self._threshold) for pairs in self.model.top(texts, self.top or 1)]
        else:
            rows = [{"value": float(f"{value:.7g}")} for value in self.model.predict(texts).tolist()]
        if self.explain:
            for cells, words in zip(rows, self.model.explain(texts, _EXPLAINING_WORDS), strict=True):
                cells["words"] = [word for word, weight in words if weight > 0 or not self.classes]
        return rows

    def _multilabel_cells(self, target: MultiLabel, texts: list[str]) -> list[dict[str, Any]]:
        """Either --top or --min-probability replaces the model's own thresholds."""
        rows = []
        for _, scores in model_of(self.model).score_batches(texts, self.model.threads):
            probabilities = target.probabilities(scores)
            masks = probabilities >= self._threshold if self._has_filter else target.predicted_mask(scores)
            for row, mask in zip(probabilities, masks, strict=True):
                columns = sorted(np.flatnonzero(mask).tolist(), key=row.__getitem__, reverse=True)[: self.top]
                labels = [self.classes[column] for column in columns]
                rows.append({"label": labels, "probability": [round(float(row[column]), 6) for column in columns]})
        return rows


def _ranked_cells(pairs: list[tuple[Any, float]], min_probability: float) -> dict[str, Any]:
    """The cells label, probability, label_2, probability_2 and so on."""
    cells: dict[str, Any] = {}
    for rank, (label, probability) in enumerate(pairs, 1):
        suffix = f"_{rank}" if rank > 1 else ""
        cells[f"label{suffix}"] = label if probability >= min_probability else None
        cells[f"probability{suffix}"] = round(probability, 6)
    return cells
