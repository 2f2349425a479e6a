"""Skip-gram, CBOW and fastText: sets up the matrices and the schedule for the core's update step."""

import math

import numpy as np

from lexarray import _core
from lexarray.arrays.sequences import Sequences
from lexarray.base.errors import InputError
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Doubles, Floats, Longs
from lexarray.vectors.char_ngrams import CharNgrams, hashed_ngrams, mean_rows
from lexarray.vectors.job import Job, padded_width
from lexarray.vectors.warm_start import WarmStart
from lexarray.vectors.word_vectors import char_ngrams_of

NGRAM_BUCKETS = 2_000_000  # as in fastText, but only the buckets in use take memory
_WARM_UP_CALLS = 10
_CHUNK_TOKENS = 1024  # chunks of the corpus are reshuffled for each epoch
# In each round of skip-gram, a shard trains one chunk on one thread.
_MAX_SHARDS, _MIN_SHARD_TOKENS = 16, 1 << 16
_MAX_WORD_LENGTH = 400  # characters that give n-grams; a word of a megabyte would slow down every step on it


def _keep_probabilities(counts: Longs, sample: float) -> Doubles:
    """word2vec's subsampling of frequent words. The floor protects a small corpus, where every word is frequent."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = max(sample * counts.sum(), 10) / counts
    return np.asarray(np.minimum(np.sqrt(ratio) + ratio, 1))


def train(
    job: Job, method: str, negative: int, sample: float, orders: tuple[int, int], start: WarmStart | None
) -> tuple[Floats, CharNgrams | None, list[float]]:
    """The word vectors, the n-gram vectors for fastText, and the mean loss of each epoch."""
    n_words, n_tokens = len(job.counts), len(job.corpus.values)
    input_rows, used, buckets = None, None, NGRAM_BUCKETS
    if method == "fasttext":
        if start is not None and (initial := char_ngrams_of(start.initial)) is not None:
            orders, buckets = initial.orders, initial.buckets
        ngrams = hashed_ngrams([word[:_MAX_WORD_LENGTH] for word in job.words], orders, buckets)
        used, indices = np.unique(ngrams.values, return_inverse=True)
        values = np.insert(indices + n_words, ngrams.offsets[:-1], np.arange(n_words))
        input_rows = Sequences(values, lengths_to_offsets(ngrams.lengths + 1))  # a word's row and its n-grams'
    inputs = job.random_rows(n_words if input_rows is None else input_rows.width, padded_width(job.dim), 1 / job.dim)
    outputs = job.zero_rows(n_words, padded_width(job.dim))
    keep, noise = _keep_probabilities(job.counts, sample), np.power(job.counts, 0.75, dtype=np.float64)
    corpus = job.corpus.values, job.corpus.offsets
    groups = None if input_rows is None else (input_rows.values, input_rows.offsets)
    model = inputs, outputs, groups, keep, noise, job.window, negative, method == "cbow"

    # The shards of a round do not see each other's updates, so a small corpus gets fewer.
    shards = min(max(n_tokens // _MIN_SHARD_TOKENS, 1), _MAX_SHARDS)

    def run(chunks: Longs, rates: tuple[float, float]) -> tuple[float, int]:
        return _core.train_word2vec(corpus, *model, chunks, _CHUNK_TOKENS, shards, *rates, job.seed(), job.threads)

    def shuffled_chunks(calls: int) -> list[Longs]:
        return np.array_split(job.random.permutation(np.arange(0, n_tokens, _CHUNK_TOKENS, dtype=np.int64)), calls)

    if start is not None:
        # Saved vectors lack the output matrix that they were trained with. Fitting that first, with the initial words
        # frozen, keeps the updated vectors comparable with those of words that the corpus lacks.
        frozen = start.initialize(inputs, input_rows, used)
        frozen_values = inputs[frozen]
        for _ in range(math.ceil(job.epochs / 5)):
            for chunks in shuffled_chunks(_WARM_UP_CALLS):
                job.report(0, "warming up")
                run(chunks, (job.learning_rate, job.learning_rate))
                inputs[frozen] = frozen_values

    calls = min(math.ceil(n_tokens / 1e6), 20)  # per epoch; the progress bar advances between calls
    schedule = np.linspace(job.learning_rate, job.learning_rate / 1e4, job.epochs * calls + 1)
    losses: list[float] = []
    for epoch in range(job.epochs):
        totals = np.zeros(2)
        for call, chunks in enumerate(shuffled_chunks(calls), epoch * calls):
            job.report(call / (job.epochs * calls), job.status(losses))
            totals += run(chunks, (schedule[call], schedule[call + 1]))
        losses.append(float(totals[0] / max(totals[1], 1)))
    if not any(losses):
        raise InputError(f"sample={sample} dropped so many words that none had a context left. Pass sample=0.")
    if input_rows is None:
        return inputs[:, : job.dim].copy(), None, losses
    char_ngrams = CharNgrams(orders, buckets, inputs[n_words:, : job.dim].copy(), used)
    return mean_rows(input_rows, inputs[:, : job.dim]), char_ngrams, losses
