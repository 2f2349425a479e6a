"""A CSR matrix as plain NumPy arrays, for code that should not pay for importing SciPy."""

from typing import NamedTuple

import numpy as np

from lexarray import _core
from lexarray.base import options
from lexarray.base.types import Array, Ids, Longs, Sparse


class SparseRows(NamedTuple):
    """A CSR matrix with sorted indices in each row. The fields have SciPy's names."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @staticmethod
    def of(data: Array, indices: Array, indptr: Longs, width: int) -> "SparseRows":
        """Uses 32-bit indices if they are large enough."""
        dtype = np.int32 if max(len(data), width, len(indptr)) <= options.MAX_ID else np.int64
        shape = len(indptr) - 1, width
        return SparseRows(data, indices.astype(dtype, copy=False), indptr.astype(dtype, copy=False), shape)

    def columns(self, kept: Array) -> "SparseRows":
        """Selects these columns, which must be in ascending order."""
        if self.shape[1] <= len(self.data):  # SciPy's indexing needs memory for every column
            matrix = self.matrix()[:, kept]
            return SparseRows.of(matrix.data, matrix.indices, matrix.indptr, len(kept))
        positions = positions_in(kept, self.indices)
        found = np.flatnonzero(positions >= 0)
        return SparseRows.of(self.data[found], positions[found], found.searchsorted(self.indptr), len(kept))

    def select(self, threads: int, rows: Array | None = None, is_kept: Array | None = None) -> "SparseRows":
        """Selects these rows, and the columns of a mask. The data must be float32."""
        new_columns = None if is_kept is None else np.where(is_kept, is_kept.cumsum(dtype=np.int32) - 1, -1)
        kept, data = _core.select_cells(self.arrays()[1:], self.data, _as_ids(rows), new_columns, threads)
        return SparseRows.of(data, *kept.take(), self.shape[1] if is_kept is None else int(np.count_nonzero(is_kept)))

    def document_frequencies(self, threads: int, masks: Array | None = None, rows: Array | None = None) -> Ids:
        """How many of `rows` have each column. The result has a row for all of them, and one for each mask.

        `masks` has a column for each mask.
        """
        masks = np.empty((self.shape[0], 0), bool) if masks is None else masks
        members, sets = masks.nonzero()
        by_row = sets.astype(np.int32), members.searchsorted(np.arange(len(masks) + 1))
        counts = _core.count_columns(self.arrays()[1:], self.shape[1], _as_ids(rows), by_row, masks.shape[1], threads)
        return counts.reshape(1 + masks.shape[1], self.shape[1])

    def arrays(self) -> tuple[Array, Array, Longs]:
        """The data, indices and indptr, with the dtypes that the core expects."""
        return self.data, self.indices.astype(np.int32, copy=False), self.indptr.astype(np.int64, copy=False)

    def matrix(self) -> Sparse:
        from scipy.sparse import csr_array

        matrix = csr_array((self.data, self.indices, self.indptr), shape=self.shape, copy=False)
        matrix.has_canonical_format = True
        return matrix


def _as_ids(rows: Array | None) -> Ids | None:
    return None if rows is None else rows.astype(np.int32, copy=False)


def csr(data: Array, indices: Array, indptr: Longs, width: int) -> Sparse:
    return SparseRows.of(data, indices, indptr, width).matrix()


def positions_in(kept: Array, columns: Array) -> Ids:
    """The index of each column in the sorted array `kept`, or -1 if it is not there."""
    positions = np.minimum(kept.searchsorted(columns), len(kept) - 1).astype(np.int32)
    return np.where(kept[positions] == columns, positions, -1)
