"""The cells that `predict` adds to each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.classify.targets import MultiLabel

_WORDS = 5  # that explain an answer


@dataclass
class Answers:
    model: lx.Classifier | lx.Regressor
    top: int | None
    min_probability: float | None
    explain: bool

    def __post_init__(self) -> None:
        if isinstance(self.model, lx.Regressor) and (self.top, self.min_probability) != (None, None):
            raise InputError("This model gives numbers, so --top and --min-probability do not apply. Leave them out.")
        options.check_optional_int("--top", self.top)
        options.check_number("--min-probability", self.min_probability or 0, 0, 1)
        self.classes: list[Any] = self.model.classes_.tolist() if isinstance(self.model, lx.Classifier) else []
        self._has_lists = isinstance(model_of(self.model).predictor.target, MultiLabel)

    def example(self) -> dict[str, Any]:
        """The cells' names, each with a value of its type."""
        cells: dict[str, Any] = {"value": 0.5}
        if self._has_lists:
            cells = {"label": self.classes[:1], "probability": [0.5]}
        elif self.classes:
            cells = _ranked([(self.classes[0], 0.5)] * min(self.top or 1, len(self.classes)), 0)
        return cells | ({"words": [""]} if self.explain else {})

    def of(self, texts: list[str]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]]
        if isinstance(self.model, lx.Regressor):
            rows = [{"value": float(f"{value:.7g}")} for value in self.model.predict(texts).tolist()]
        elif self._has_lists:
            rows = [
                {"label": [label for label, _ in pairs], "probability": [round(share, 6) for _, share in pairs]}
                for pairs in self._lists(self.model, texts)
            ]
        else:
            rows = [_ranked(pairs, self.min_probability or 0) for pairs in self.model.top(texts, self.top or 1)]
        for cells, evidence in zip(rows, self.model.explain(texts, _WORDS), strict=True) if self.explain else ():
            cells["words"] = [word for word, weight in evidence if weight > 0 or not self.classes]
        return rows

    def _lists(self, model: lx.Classifier, texts: list[str]) -> list[list[tuple[Any, float]]]:
        """Either option takes the place of the model's own thresholds."""
        target, found = model._target, []
        assert isinstance(target, MultiLabel)
        for _, scores in model._scored(texts):
            shares = target.probabilities(scores)
            is_own = (self.top, self.min_probability) == (None, None)
            for row, marks in zip(
                shares, target.marks(scores) if is_own else shares >= (self.min_probability or 0), strict=True
            ):
                chosen = sorted(np.flatnonzero(marks).tolist(), key=row.__getitem__, reverse=True)[: self.top]
                found.append([(self.classes[at], float(row[at])) for at in chosen])
        return found


def _ranked(pairs: list[tuple[Any, float]], least: float) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for place, (label, share) in enumerate(pairs, 1):
        ending = f"_{place}" * (place > 1)
        cells |= {f"label{ending}": label if share >= least else None, f"probability{ending}": round(share, 6)}
    return cells
