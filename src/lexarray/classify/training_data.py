"""The checked input of a fit: the labeled rows with their encoded labels, and the unlabeled ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from lexarray.base.errors import InputError
from lexarray.base.types import Array, Doubles, Longs
from lexarray.classify import splits
from lexarray.classify.model import TrainingJob
from lexarray.classify.targets import Target


class EncodedLabels(NamedTuple):
    target: Target
    y: Array  # the labels, as the target encodes them
    weights: Doubles  # for each row


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`rows` and `unlabeled` index `texts`. The other arrays have an item for each of `rows`."""

    texts: list[Any]
    target: Target
    rows: Longs
    y: Array
    weights: Doubles
    groups: Longs  # Duplicates and near duplicates have the same number.
    unlabeled: Longs

    @classmethod
    def of(cls, texts: list[Any], labeled: list[int], labels: EncodedLabels, weights: Doubles, threads: int) -> Self:
        """`labels` are those of the `labeled` rows. Rows of negligible weight are left out, with or without a label."""
        rows, is_unlabeled = np.array(labeled, np.int64), weights > 0
        is_unlabeled[rows] = False
        weights = labels.weights * weights[rows]
        if not len(kept := np.flatnonzero(weights > 1e-9 * weights.max())):
            raise InputError("Every labeled row has the weight 0. Check class_weight and sample_weight.")
        rows, y = rows[kept], labels.y if len(kept) == len(rows) else labels.y[kept]
        groups = splits.near_duplicate_groups(_select(texts, rows), labels.target.strata(y), threads)
        return cls(texts, labels.target, rows, y, weights[kept], groups, np.flatnonzero(is_unlabeled))

    def without_fraction(self, fraction: float, seed: int) -> Self:
        """Leaves out about this fraction of each stratum's labeled rows. Near duplicates stay together."""
        kept = ~splits.holdout_mask(self.groups, self.target.strata(self.y), fraction, np.random.default_rng(seed))
        return replace(self, rows=self.rows[kept], y=self.y[kept], weights=self.weights[kept], groups=self.groups[kept])

    def job(self, seed: int, threads: int, report: Callable[[float, str], None]) -> TrainingJob:
        texts, unlabeled = _select(self.texts, self.rows), _select(self.texts, self.unlabeled)
        weights = self.weights / self.weights.mean()
        return TrainingJob(texts, self.target, self.y, weights, self.groups, seed, threads, report, unlabeled)


def _select(texts: list[Any], rows: Longs) -> list[Any]:
    return texts if len(rows) == len(texts) else [texts[row] for row in rows.tolist()]
