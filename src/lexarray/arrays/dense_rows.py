"""Helpers for dense matrices with one vector in each row."""

from collections.abc import Iterable, Sized

import numpy as np

from lexarray.base.machine import require_memory, zeros
from lexarray.base.types import Array, Floats

_CACHE_LINE_FLOATS = 16


def row_norms(matrix: Floats) -> Floats:
    """The L2 norm of each row, but never 0, so that a zero vector has a cosine of 0 with everything."""
    norms: Floats = np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), np.float32(1e-30))
    return norms


def l2_normalize(matrix: Floats) -> Floats:
    return matrix / row_norms(matrix)[:, np.newaxis]


def aligned_zeros(rows: int, width: int, remedy: str) -> Floats:
    """A matrix of zeros that starts on a cache line. `remedy` goes into the error if memory is short."""
    cells = zeros((rows + _CACHE_LINE_FLOATS // width + 1, width), np.float32, remedy).reshape(-1)
    start = -cells.ctypes.data // 4 % _CACHE_LINE_FLOATS
    return cells[start : start + rows * width].reshape(rows, width)


def concatenate_batches(batches: Iterable[Array], texts: object) -> Array | None:
    """Joins the results for each batch of `texts` in one array, which grows in place. None if there are no batches."""
    result = None
    for batch in batches:
        rows = len(batch) + (0 if result is None else len(result))
        expected = max(rows, len(texts) if isinstance(texts, Sized) else 0)
        require_memory((expected, *batch.shape[1:]), batch.dtype, "Pass fewer texts at a time.")
        if result is None:
            result = batch
            continue
        result = np.require(result, requirements=["O", "C"])
        result.resize((rows, *batch.shape[1:]), refcheck=False)
        result[rows - len(batch) :] = batch
    return result
