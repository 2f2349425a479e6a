"""Latent semantic analysis: the top right singular vectors of the TF-IDF matrix."""

import numpy as np

from lexarray.arrays.weighting import WEIGHTINGS, CsrBuilder, Weighting, idf_weights
from lexarray.base.types import Doubles, Floats, Sparse
from lexarray.vectors.job import Job


def train(job: Job) -> tuple[Floats, Doubles | None]:
    """The word vectors and the idf. Dimensions past the matrix's rank are zero."""
    from scipy.sparse.linalg import svds

    def weighted(weighting: Weighting, weights: Doubles | None) -> Sparse:
        builder = CsrBuilder(len(job.counts), weighting, np.float32, job.threads, weights)
        builder.add(job.corpus.values, job.corpus.offsets)
        return builder.finish()

    job.report(0, "decomposing")
    idf = idf_weights(WEIGHTINGS["tfidf"], np.bincount(weighted(Weighting(), None).indices), len(job.corpus))
    matrix = weighted(WEIGHTINGS["tfidf"], idf)
    if min(matrix.shape) > 2 * job.dim + 1:
        start = job.random.standard_normal(min(matrix.shape))
        _, singular, components = svds(matrix, job.dim, v0=start, return_singular_vectors="vh")
    else:
        singular, components = _exact_svd(matrix.astype(np.float64))
    order = np.argsort(-singular)[: job.dim]
    components = components[order[singular[order] > 1e-5 * singular.max()]]
    # A component's sign is arbitrary, so make its largest value positive.
    components *= np.sign(np.take_along_axis(components, np.abs(components).argmax(axis=1, keepdims=True), axis=1))
    return np.ascontiguousarray(np.pad(components.T, [(0, 0), (0, job.dim - len(components))]), np.float32), idf


def _exact_svd(matrix: Sparse) -> tuple[Doubles, Doubles]:
    """Singular values and right vectors from the Gram matrix of the short side, so that `matrix` stays sparse."""
    wide = matrix.shape[0] < matrix.shape[1]
    eigenvalues, vectors = np.linalg.eigh((matrix @ matrix.T if wide else matrix.T @ matrix).toarray())
    singular = np.sqrt(np.maximum(eigenvalues, 1e-30))
    return singular, (matrix.T @ vectors / singular if wide else vectors).T
