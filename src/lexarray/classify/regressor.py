"""Texts and numbers in, a model that estimates a text's number out."""

import dataclasses
from typing import Any

import numpy as np

from lexarray.arrays.conventions import accepts_xy
from lexarray.base.types import Array, Doubles, Texts
from lexarray.classify import labels as labelling
from lexarray.classify.explaining import Evidence
from lexarray.classify.learner import Learner
from lexarray.classify.targets import NumericTarget, Target


@dataclasses.dataclass(eq=False, repr=False)
class Regressor(Learner):
    """Learns a number for each text, such as a rating or a price. The linear model is ridge regression.

    It has `Classifier`'s options, but for `class_weight`.

    >>> stars = Regressor().fit(["good soup", "bad soup", "good tea", "bad tea"], [5, 1, 4, 2])
    >>> (stars.predict(["good rice", "bad rice"]) > 3).tolist()
    [True, False]
    """

    _targets = (NumericTarget,)

    def _encoded(self, labels: Any, n_texts: int) -> tuple[Target, Array, Doubles]:
        return *NumericTarget.of(labelling.numbers_of(labelling.column_of(labels, n_texts))), np.ones(n_texts)

    @accepts_xy
    def predict(self, texts: Texts) -> Doubles:
        """Each text's number, within the range of those that were learned."""
        return self._gathered(texts, self._predictor.target.predictions)

    def strongest(self, k: int = 10) -> dict[str, Evidence]:
        """The `k` words or phrases that speak most for a "higher" number in the linear model, and for a "lower"."""
        return dict(zip(("higher", "lower"), self._strongest(k, (1, -1)), strict=True))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
