"""A sparse matrix as its arrays, for work that need not wait for SciPy's import."""

from typing import NamedTuple

import numpy as np

from lexarray.base import options
from lexarray.base.types import Array, Ids, Longs, Sparse


class SparseRows(NamedTuple):
    """CSR, with each row sorted. The fields have SciPy's names."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @staticmethod
    def of(data: Array, indices: Array, indptr: Longs, width: int) -> "SparseRows":
        """Indices take 32 bits where that is enough."""
        index = np.int32 if max(len(data), width, len(indptr)) <= options.MAX_ID else np.int64
        return SparseRows(
            data, indices.astype(index, copy=False), indptr.astype(index, copy=False), (len(indptr) - 1, width)
        )

    def columns(self, kept: Array) -> "SparseRows":
        """Only these, which are in ascending order."""
        if self.shape[1] <= len(self.data):
            matrix = self.matrix()[:, kept]  # which takes memory for each column
            return SparseRows.of(matrix.data, matrix.indices, matrix.indptr, len(kept))
        places = positions_in(kept, self.indices)
        found = np.flatnonzero(places >= 0)
        return SparseRows.of(self.data[found], places[found], found.searchsorted(self.indptr), len(kept))

    def arrays(self) -> tuple[Array, Array, Longs]:
        """As the core takes them."""
        return self.data, self.indices.astype(np.int32, copy=False), self.indptr.astype(np.int64, copy=False)

    def matrix(self) -> Sparse:
        from scipy.sparse import csr_array

        matrix = csr_array((self.data, self.indices, self.indptr), shape=self.shape, copy=False)
        matrix.has_canonical_format = True
        return matrix


def csr(data: Array, indices: Array, indptr: Longs, width: int) -> Sparse:
    return SparseRows.of(data, indices, indptr, width).matrix()


def positions_in(kept: Array, columns: Array) -> Ids:
    """The place of each column among the sorted `kept`, or -1."""
    places = np.minimum(kept.searchsorted(columns), len(kept) - 1).astype(np.int32)
    return np.where(kept[places] == columns, places, -1)
