"""Latent semantic analysis: the top right singular vectors of the TF-IDF matrix."""

import numpy as np

from lexarray.arrays.weighting import WEIGHTINGS, CsrBuilder, Weighting, idf_weights
from lexarray.base.types import Doubles, Floats, Sparse
from lexarray.vectors.job import Job


def train(job: Job) -> tuple[Floats, Doubles | None]:
    """The word vectors and the idf. Dimensions past the matrix's rank are zero."""
    from scipy.sparse.linalg import svds

    def rows(weighting: Weighting, weights: Doubles | None) -> Sparse:
        writer = CsrBuilder(len(job.counts), weighting, np.float32, job.threads, weights)
        writer.add(job.corpus.values, job.corpus.offsets)
        return writer.finish()

    job.report(0, "decomposing")
    idf = idf_weights(WEIGHTINGS["tfidf"], np.bincount(rows(Weighting(), None).indices), len(job.corpus))
    matrix = rows(WEIGHTINGS["tfidf"], idf)
    if min(matrix.shape) > 2 * job.dim + 1:
        start = job.random.standard_normal(min(matrix.shape))
        _, strengths, directions = svds(matrix, job.dim, v0=start, return_singular_vectors="vh")
    else:
        strengths, directions = _exact(matrix.astype(np.float64))
    order = np.argsort(-strengths)[: job.dim]
    directions = directions[order[strengths[order] > 1e-5 * strengths.max()]]
    # A direction's sign is arbitrary; this makes its largest cell positive.
    directions *= np.sign(np.take_along_axis(directions, np.abs(directions).argmax(axis=1, keepdims=True), axis=1))
    return np.ascontiguousarray(np.pad(directions.T, [(0, 0), (0, job.dim - len(directions))]), np.float32), idf


def _exact(matrix: Sparse) -> tuple[Doubles, Doubles]:
    """For a matrix with a short side: through the square matrix of that side, so that it never becomes dense."""
    wide = matrix.shape[0] < matrix.shape[1]
    squares, vectors = np.linalg.eigh((matrix @ matrix.T if wide else matrix.T @ matrix).toarray())
    strengths = np.sqrt(np.maximum(squares, 1e-30))
    return strengths, (matrix.T @ vectors / strengths if wide else vectors).T
