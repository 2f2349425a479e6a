"""Selecting and counting the cells of sparse rows, beside SciPy."""

import numpy as np
import pytest
from scipy.sparse import random_array
from support import assert_same_matrix

from lexarray.arrays.sparse_rows import SparseRows

SHAPES = [(0, 3), (7, 1), (40, 30), (3000, 400)]


def random_rows(shape, rng):
    matrix = random_array(shape, density=0.2, format="csr", dtype=np.float32, random_state=rng)
    return matrix, SparseRows.of(matrix.data, matrix.indices, matrix.indptr, shape[1])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_selected_rows_and_columns_equal_scipys(shape, threads):
    matrix, rows = random_rows(shape, rng := np.random.default_rng(0))
    chosen, is_kept = rng.integers(max(shape[0], 1), size=2 * shape[0]), rng.random(shape[1]) < 0.7
    assert_same_matrix(rows.select(threads, chosen).matrix(), matrix[chosen])
    assert_same_matrix(rows.select(threads, is_kept=is_kept).matrix(), matrix[:, is_kept])
    assert_same_matrix(rows.select(threads, chosen, is_kept).matrix(), matrix[chosen][:, is_kept])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_document_frequencies_equal_a_product_with_the_masks(shape, threads):
    matrix, rows = random_rows(shape, rng := np.random.default_rng(1))
    masks, chosen = rng.random((shape[0], 3)) < 0.4, np.flatnonzero(rng.random(shape[0]) < 0.5)
    with_all, presence = np.column_stack([np.ones(shape[0]), masks]), matrix.toarray() != 0
    assert np.array_equal(rows.document_frequencies(threads, masks), with_all.T @ presence)
    assert np.array_equal(rows.document_frequencies(threads, masks, chosen), with_all[chosen].T @ presence[chosen])
