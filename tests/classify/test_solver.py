import numpy as np
import pytest
import twin
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from lexarray import _core
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.classify.linear.solver import DualSolver, TrainingRows
from lexarray.classify.linear.weights import SparseWeights


def problem(outputs, dense_width, rows=60):
    """Returns the sparse columns, the dense ones, both with the constant column, the targets and the costs."""
    random = np.random.default_rng(outputs)
    matrix = sparse.random_array((rows, 40), density=0.15, format="csr", dtype=np.float32, random_state=random)
    dense = random.normal(size=(rows, dense_width)).astype(np.float32) / 2
    full = np.hstack([matrix.toarray(), dense, np.ones((rows, 1))])
    targets = np.where(full @ random.normal(size=(full.shape[1], outputs)) > 0, 1, -1).astype(np.float32)
    targets[:2] = [[1], [-1]]
    sparse_rows = SparseRows.of(matrix.data, matrix.indices, matrix.indptr, 40)
    return sparse_rows, dense, full, targets, random.uniform(0.2, 2, (rows, 1)).astype(np.float32)


@pytest.mark.parametrize("hinge", [True, False])
@pytest.mark.parametrize("lanes", [1, 4, 8, 16])
def test_steps_match_the_python_reference(instruction_set, lanes, hinge):
    rows, dense, full, targets, costs = problem(lanes, 3)
    order, costs = np.random.default_rng(0).integers(60, size=150, dtype=np.int32), np.repeat(costs, lanes, axis=1)
    ours = np.zeros((44, lanes), np.float32), np.zeros((60, lanes), np.float32)
    expected = np.zeros((44, lanes)), np.zeros((60, lanes))
    _core.TrainingSet(rows.arrays(), 40, dense, 1).descend(order, *ours, targets, costs, hinge)
    twin.descend(full, order, *expected, targets, costs, hinge)
    for found, wanted in zip(ours, expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize("hinge", [True, False])
@pytest.mark.parametrize(("outputs", "dense_width"), [(1, 0), (3, 5), (13, 2)])
def test_it_finds_scikit_learns_optimum(outputs, dense_width, hinge):
    rows, dense, full, targets, costs = problem(outputs, dense_width)
    solver = DualSolver(TrainingRows(rows, dense), targets, costs, hinge, np.random.default_rng(0))
    solver.run(np.arange(50, dtype=np.int32), 1e-5)
    reference = LinearSVC(tol=1e-9, dual=False, fit_intercept=False) if hinge else Ridge(0.5, fit_intercept=False)
    expected = np.array([reference.fit(full[:50], column, costs[:50, 0]).coef_.ravel() for column in targets[:50].T]).T
    np.testing.assert_allclose(solver.weights, expected, atol=2e-3)
    np.testing.assert_allclose(solver.margins(np.arange(50, 60, dtype=np.int32)), full[50:] @ expected, atol=5e-3)


@pytest.mark.parametrize("threads", [1, 3])
def test_products_and_unit_rows_match_scipys(threads):
    rows, random = problem(1, 0, rows=30_000)[0], np.random.default_rng(0)
    weights, scales = random.normal(size=(40, 5)) * (random.random((40, 5)) < 0.5), random.random(40, np.float32)
    ours, matrix = SparseWeights.of(weights), rows.matrix()
    np.testing.assert_allclose(ours.times(rows, threads), matrix @ weights, atol=1e-5)
    np.testing.assert_allclose(ours.times(rows, threads, squared=True), matrix**2 @ weights, atol=1e-5)
    np.testing.assert_allclose(ours.column(2, np.array([7, 0, 39])), weights[[7, 0, 39], 2], atol=1e-6)
    scaled = rows._replace(data=_core.l2_normalize_rows(rows.arrays(), scales, threads)).matrix()
    np.testing.assert_allclose(scaled.toarray(), normalize(matrix.toarray() * scales), atol=1e-5)


@pytest.mark.parametrize("hinge", [True, False])
def test_refitting_restores_perturbed_biases(hinge):
    rows, dense, _, targets, costs = problem(3, 2, rows=400)
    solver, all_rows = (
        DualSolver(TrainingRows(rows, dense), targets, costs, hinge, np.random.default_rng(0)),
        np.arange(400),
    )
    solver.run(all_rows.astype(np.int32), 1e-4)
    best = solver.weights[-1].copy()
    solver.weights[-1] += [0.1, -0.1, 0]
    solver.refit_biases(all_rows.astype(np.int32))
    np.testing.assert_allclose(solver.weights[-1], best, atol=5e-3)
