"""The four modes of Keras's document-term matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lexarray.arrays.weighting import CsrBuilder, Weighting
from lexarray.base.machine import thread_count, zeros
from lexarray.base.types import Array, Longs

MODES = ("binary", "count", "freq", "tfidf")


def document_matrix(
    ids: Array, offsets: Longs, width: int, mode: str, n_texts: int, texts_with: Mapping[int, int], sparse: bool
) -> Any:
    """Ids of `width` and over are left out, but still count towards a text's length."""
    shape = len(offsets) - 1, width
    dense = None if sparse else zeros(shape, np.float64, "Pass sparse=True, or a smaller num_words.")
    if len(ids) and ids.min() < 0:
        if ids.min() < -width:
            raise IndexError(f"The id {ids.min()} is out of bounds for a matrix of {width} columns.")
        ids = np.where(ids < 0, ids + width, ids)
    term = "binary" if mode == "binary" else "count"
    writer = CsrBuilder(width, Weighting(term), np.float64, thread_count(None))
    writer.add(ids if ids.dtype == np.int32 else np.minimum(ids, width).astype(np.int32), offsets)
    matrix = writer.finish()
    if mode == "freq":
        matrix.data /= np.repeat(np.diff(offsets), np.diff(matrix.indptr))
    if mode == "tfidf":
        used = np.flatnonzero(np.bincount(matrix.indices))
        idf = np.zeros(used.max(initial=0) + 1)
        idf[used] = np.log(1 + n_texts / (1 + np.array([texts_with.get(column, 0) for column in used.tolist()])))
        matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    if dense is None:
        return matrix
    # Not toarray, which would write every zero again.
    dense.reshape(-1)[np.repeat(np.arange(shape[0]) * width, np.diff(matrix.indptr)) + matrix.indices] = matrix.data
    return dense
