"""Matrices with a vector in each row."""

from collections.abc import Iterable, Sized

import numpy as np

from lexarray.base.machine import require_memory, zeros
from lexarray.base.types import Array, Floats

_LINE = 16  # floats in a cache line


def row_norms(matrix: Floats) -> Floats:
    """Euclidean lengths, but never 0, so that a zero vector has cosine 0 with everything."""
    lengths: Floats = np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), np.float32(1e-30))
    return lengths


def l2_normalize(matrix: Floats) -> Floats:
    return matrix / row_norms(matrix)[:, np.newaxis]


def aligned_zeros(rows: int, width: int, remedy: str) -> Floats:
    """Starting on a cache line. `remedy` is for when there is not enough memory."""
    cells = zeros((rows + _LINE // width + 1, width), np.float32, remedy).reshape(-1)
    start = -cells.ctypes.data // 4 % _LINE
    return cells[start : start + rows * width].reshape(rows, width)


def concatenate_batches(parts: Iterable[Array], texts: object) -> Array | None:
    """The results for each batch of `texts` in one array, which grows in place. None if there are no batches."""
    whole = None
    for part in parts:
        rows = len(part) + (0 if whole is None else len(whole))
        expected = max(rows, len(texts) if isinstance(texts, Sized) else 0)
        require_memory((expected, *part.shape[1:]), part.dtype, "Pass fewer texts at a time.")
        if whole is None:
            whole = part
            continue
        whole = np.require(whole, requirements=["O", "C"])
        whole.resize((rows, *part.shape[1:]), refcheck=False)
        whole[rows - len(part) :] = part
    return whole
