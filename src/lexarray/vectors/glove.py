"""GloVe: counts co-occurrences and fits vectors to their logarithms, both in the core."""

import math

import numpy as np

from lexarray import _core
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Array, Floats, Longs
from lexarray.vectors.job import Job, padded_width

_PAIRS_PER_BATCH = 2_000_000  # the progress bar advances between batches
_MAX_SHARDS, _MIN_BLOCK_PAIRS = 16, 2000


def _sort_into_rounds(pairs: Array) -> list[Longs]:
    """Sorts pairs in place. Returns, for each round, the offsets of blocks that share no row (Gemulla et al. 2011).

    Words are divided among the shards, and a block has the pairs of two shards. So threads cannot affect the result.
    """
    shards = min(max(math.isqrt(len(pairs) // _MIN_BLOCK_PAIRS), 1), _MAX_SHARDS)
    first, second = pairs[:, 0] % shards, pairs[:, 1] % shards
    blocks = ((first + second) % shards * shards + first).astype(np.uint8)
    pairs[:] = pairs.take(np.argsort(blocks, kind="stable"), axis=0)
    offsets = lengths_to_offsets(np.bincount(blocks, minlength=shards**2))
    return [offsets[start : start + shards + 1] for start in range(0, shards**2, shards)]


def train(job: Job, x_max: float) -> tuple[Floats, list[float]]:
    """The word vectors, and the mean loss of each epoch."""
    job.report(0, "counting pairs")
    n_words, dim = len(job.counts), job.dim
    pairs = _core.count_pairs((job.corpus.values, job.corpus.offsets), n_words, job.window, job.seed(), job.threads)
    batches = np.array_split(pairs.reshape(-1, 3), math.ceil(len(pairs) / 3 / _PAIRS_PER_BATCH))
    rounds = list(map(_sort_into_rounds, batches))

    # A row is the vector, a bias and a constant 1 (see core/vectors/glove.hpp), then AdaGrad's sums.
    stride = padded_width(dim + 2)
    words, contexts = (job.random_rows(n_words, 2 * stride, 0.5 / dim) for _ in range(2))
    words[:, dim + 1] = contexts[:, dim] = 1
    # As in Stanford's program, a step is rate * g / sqrt(1 + rate² * sum of g²), which this initial sum gives.
    words[:, stride:] = contexts[:, stride:] = job.learning_rate**-2

    losses: list[float] = []
    for epoch in range(job.epochs):
        totals = np.zeros(2)
        for done, task in enumerate(job.random.permutation(2 * len(batches))):
            job.report((epoch + done / (2 * len(batches))) / job.epochs, job.status(losses))
            batch, mirrored = batches[task // 2].reshape(-1), bool(task % 2)
            for blocks in job.random.permutation(rounds[task // 2]):
                totals += _core.train_glove(batch, blocks, mirrored, words, contexts, dim, x_max, 1.0, job.threads)
        losses.append(float(totals[0] / totals[1]))
    return words[:, :dim] + contexts[:, :dim], losses
