"""Moves the scores of a text that gives little evidence towards the prior."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lexarray.base.options import check_number
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Longs
from lexarray.classify.linear.features import IDS_PER_BATCH, Features
from lexarray.classify.linear.weights import LinearWeights

_SAMPLE_SIZE = 400
_SHORT = 0.02  # the quantile of the training texts' norms below which a text is short


@dataclass(frozen=True, eq=False)
class PriorFallback:
    """Rows are normalized, so a single n-gram would otherwise give a confident prediction.

    A text may have few known n-grams among many unknown ones, or be shorter than the training texts. A short one also
    lacks their common n-grams, which the bias offsets. So the prior takes the place of its bias.
    """

    prior: Doubles
    min_coverage: float  # scores are unchanged if at least this fraction of the n-grams is known; 0 disables it
    min_norm: float  # a row with a lower norm is short; 0 disables it

    @classmethod
    def fit(
        cls,
        features: Features,
        weights: LinearWeights,
        texts: list[Any],
        is_common: Array,
        prior: Doubles,
        threads: int,
    ) -> Self:
        """`is_common` marks the n-grams of several texts, which are those that a new text is likely to have.

        The minimum coverage is 0.4 times the fraction of the training texts' n-grams that are common.
        """
        blocks = [
            (np.where((ids >= 0) & is_common[ids], ids, -1), offsets)
            for ids, offsets in features.ids(texts[:: max(len(texts) // _SAMPLE_SIZE, 1)], threads)
        ]
        coverage = float((blocks[0][0] >= 0).sum()) / max(len(blocks[0][0]), 1)
        norms = weights.norms([features.rows(*block, threads) for block in blocks], threads)
        return cls(
            prior, max(0.4 * coverage, 0.01), float(np.quantile(norms, _SHORT)) if len(weights.weights.values) else 0
        )

    def relative_lengths(self, norms: Doubles) -> Doubles:
        """A column that is 1 for a text that is not short, and otherwise falls to 0 with its norm."""
        return np.minimum(norms[:, :1] / self.min_norm, 1) if self.min_norm else np.ones((len(norms), 1))

    def confidence(self, is_known: Array, offsets: Longs) -> Doubles:
        """The weight of each text's own scores against the prior, from 0 to 1."""
        known_before = np.zeros(len(offsets), np.int64)
        for start in range(0, len(is_known), IDS_PER_BATCH):
            known_before += is_known[start : start + IDS_PER_BATCH].nonzero()[0].searchsorted(offsets - start)
        coverage = (known_before[1:] - known_before[:-1]) / np.maximum(offsets[1:] - offsets[:-1], 1)
        return np.minimum(coverage / self.min_coverage, 1) ** 2 if self.min_coverage else np.ones(len(coverage))

    def apply(self, scores: Doubles, confidence: Doubles) -> Doubles:
        if len(rows := (confidence < 1).nonzero()[0]):
            weights = confidence[rows, np.newaxis]
            scores[rows] = weights * scores[rows] + (1 - weights) * self.prior
        return scores

    def state(self) -> State:
        return State({"enough": self.min_coverage, "min_norm": self.min_norm}, {"prior": self.prior})

    @classmethod
    def restore(cls, state: State, width: int) -> Self:
        min_norm = check_number("min_norm", state.settings.get("min_norm", 0))
        return cls(state.array("prior", np.float64, width), check_number("enough", state.get("enough"), 0, 1), min_norm)
