"""Vectors for unseen words, from their character n-grams."""

from dataclasses import dataclass

import numpy as np

from lexarray import _core
from lexarray.arrays.sequences import Sequences, unchecked_sequences
from lexarray.arrays.weighting import CsrBuilder, Weighting
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Ids
from lexarray.words.scheme import MAX_NGRAM


@dataclass(frozen=True, eq=False)
class CharNgrams:
    orders: tuple[int, int]
    buckets: int
    matrix: Floats
    # The sorted buckets that have a row, or None if all do. Training allocates only the buckets that occur.
    used: Ids | None = None

    def vectors(self, words: list[str]) -> tuple[Floats, Array]:
        """The mean of each word's n-gram vectors, and a mask of the words that have any known n-gram."""
        rows = hashed_ngrams(words, self.orders, self.buckets)
        if self.used is not None:
            rows = rows.keep(np.isin(rows.values, self.used))
            rows.values = np.searchsorted(self.used, rows.values).astype(np.int32)
        return mean_rows(rows, self.matrix), rows.lengths > 0

    def state(self) -> State:
        arrays = {"matrix": self.matrix} | ({} if self.used is None else {"used": self.used})
        return State({"orders": self.orders, "buckets": self.buckets}, arrays)

    @staticmethod
    def restore(state: State, dim: int) -> "CharNgrams":
        buckets = options.check_int("buckets", state.get("buckets"))
        used = state.array("used", np.int32, None) if "used" in state else None
        if used is not None and (np.diff(used) <= 0).any():
            raise InputError("the n-gram buckets are out of order")
        matrix = state.array("matrix", np.float32, buckets if used is None else len(used), dim, mapped=True)
        return CharNgrams(options.check_ngram_range("subwords", state.get("orders"), MAX_NGRAM), buckets, matrix, used)


def hashed_ngrams(words: list[str], orders: tuple[int, int], buckets: int) -> Sequences:
    return unchecked_sequences(*_core.char_ngrams(_core.pack(words), *orders, buckets), buckets, None)


def mean_rows(rows: Sequences, matrix: Floats) -> Floats:
    """For each row of ids, the mean of those rows of `matrix`, or zeros. No other row of `matrix` is read."""
    means = np.empty((len(rows), matrix.shape[1]), np.float32)
    for start in range(0, len(rows), 8192):
        batch = rows[start : start + 8192]
        needed, columns = np.unique(batch.values, return_inverse=True)
        builder = CsrBuilder(len(needed), Weighting(norm="l1"), np.float32, 1)
        builder.add(columns.astype(np.int32), batch.offsets)
        means[start : start + 8192] = builder.finish() @ matrix[needed]
    return means
