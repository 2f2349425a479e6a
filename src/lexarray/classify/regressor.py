"""lx.Regressor: predicts a number for each text."""

import dataclasses
from typing import Any

import numpy as np

from lexarray.arrays.conventions import accepts_xy
from lexarray.base.types import Doubles, Texts
from lexarray.classify.explaining import WordWeights
from lexarray.classify.labels import parse_numbers
from lexarray.classify.learner import Learner
from lexarray.classify.targets import NumericTarget
from lexarray.classify.training_data import EncodedLabels


@dataclasses.dataclass(eq=False, repr=False)
class Regressor(Learner):
    """Learns a number for each text, such as a rating or a price. The linear model is ridge regression.

    It has the same models and options as `Classifier`, except for `class_weight`. See there for the options.

    >>> stars = Regressor().fit(["good soup", "bad soup", "good tea", "bad tea"], [5, 1, 4, 2])
    >>> (stars.predict(["good rice", "bad rice"]) > 3).tolist()
    [True, False]
    """

    _target_types = (NumericTarget,)

    def _encode_labels(self, labels: Any, n_texts: int) -> EncodedLabels:
        values = parse_numbers(labels, n_texts)
        mean, std = float(values.mean()), float(values.std()) or 1.0
        target = NumericTarget(mean, std, float(values.min()), float(values.max()))
        return EncodedLabels(target, (values - mean) / std, np.ones(n_texts))

    @accepts_xy
    def predict(self, texts: Texts) -> Doubles:
        """Predicts each text's number.

        Args:
            texts: strings, lists of tokens, or a Corpus.

        Returns:
            An array of numbers, clipped to the range of the training labels.
        """
        return self._fitted().map_scores(texts, self._predictor.target.predictions, self.threads)

    def strongest(self, k: int = 10) -> dict[str, WordWeights]:
        """Finds the words and phrases that raise and lower the number most. Only the linear model supports this.

        Args:
            k: the maximum number of words for each direction.

        Returns:
            Under "higher" and "lower", (word, weight) pairs, the strongest first.
        """
        return dict(zip(("higher", "lower"), self._fitted().strongest(k, (1, -1), self.threads), strict=True))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        return dataclasses.replace(tags, estimator_type="regressor", regressor_tags=RegressorTags())
