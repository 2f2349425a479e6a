"""Skip-gram, CBOW and fastText: sets up the matrices and the schedule for the core's one update step."""

import math

import numpy as np

from lexarray import _core
from lexarray.arrays.sequences import Sequences, lengths_to_offsets
from lexarray.base.errors import InputError
from lexarray.base.types import Doubles, Floats, Longs
from lexarray.vectors.char_ngrams import CharNgrams, hashed_ngrams, mean_rows
from lexarray.vectors.job import Job, padded_width
from lexarray.vectors.warm_start import WarmStart

NGRAM_BUCKETS = 2_000_000  # as in fastText, but only the buckets in use take memory
_WARM_UP_CALLS = 10
_PIECE = 1024  # tokens; pieces are shuffled anew for each epoch
_LONGEST_WORD = 400  # letters that give n-grams; a megabyte of them would slow each step on that word


def keep_chances(counts: Longs, sample: float) -> Doubles:
    """word2vec's thinning of frequent words. The floor spares a small corpus, where every word is frequent."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = max(sample * counts.sum(), 10) / counts
    chances: Doubles = np.minimum(np.sqrt(ratio) + ratio, 1)
    return chances


def train(
    job: Job,
    *,
    cbow: bool,
    negative: int,
    sample: float,
    words: list[str],
    orders: tuple[int, int] | None,
    start: WarmStart | None,
) -> tuple[Floats, CharNgrams | None, list[float]]:
    n_words, n_tokens = len(job.counts), len(job.corpus.values)
    parts, used, buckets = None, None, NGRAM_BUCKETS
    if orders is not None:
        if start is not None and (old := start.vectors._char_ngrams) is not None:
            orders, buckets = old.orders, old.buckets
        ngrams = hashed_ngrams([word[:_LONGEST_WORD] for word in words], orders, buckets)
        used, places = np.unique(ngrams.values, return_inverse=True)
        values = np.insert(places + n_words, ngrams.offsets[:-1], np.arange(n_words))
        parts = Sequences(values, lengths_to_offsets(ngrams.lengths + 1))
    inputs = job.random_rows(n_words if parts is None else parts.width, padded_width(job.dim), 1 / job.dim)
    outputs = job.zero_rows(n_words, padded_width(job.dim))
    keep, noise = keep_chances(job.counts, sample), np.power(job.counts, 0.75, dtype=np.float64)

    def run(starts: Longs, first_rate: float, last_rate: float) -> tuple[float, int]:
        return _core.train_word2vec(
            (job.corpus.values, job.corpus.offsets),
            inputs,
            outputs,
            None if parts is None else (parts.values, parts.offsets),
            keep,
            noise,
            job.window,
            negative,
            cbow,
            starts,
            _PIECE,
            first_rate,
            last_rate,
            job.seed(),
            job.threads,
        )

    def shuffled(calls: int) -> list[Longs]:
        return np.array_split(job.random.permutation(np.arange(0, n_tokens, _PIECE, dtype=np.int64)), calls)

    if start is not None:
        # Vectors come without the outputs that they were trained against. Fitting those first, with the old words
        # held still, keeps the trained words comparable with those that the corpus lacks.
        fixed = start.fill(inputs, parts, used)
        held = inputs[fixed]
        for starts in (starts for _ in range(math.ceil(job.epochs / 5)) for starts in shuffled(_WARM_UP_CALLS)):
            job.report(0, "warming up")
            run(starts, job.learning_rate, job.learning_rate)
            inputs[fixed] = held

    calls = min(math.ceil(n_tokens / 1e6), 20)  # an epoch, for the progress bar
    rates = np.linspace(job.learning_rate, job.learning_rate / 1e4, job.epochs * calls + 1)
    losses: list[float] = []
    for epoch in range(job.epochs):
        totals = np.zeros(2)
        for call, starts in enumerate(shuffled(calls), epoch * calls):
            job.report(call / (job.epochs * calls), job.note(losses))
            totals += run(starts, rates[call], rates[call + 1])
        losses.append(float(totals[0] / max(totals[1], 1)))
    if not any(losses):
        raise InputError(f"sample={sample} thinned the corpus until no two words stood together. Pass sample=0.")
    if parts is None or orders is None:
        return inputs[:, : job.dim].copy(), None, losses
    char_ngrams = CharNgrams(orders, buckets, inputs[n_words:, : job.dim].copy(), used)
    return mean_rows(parts, inputs[:, : job.dim]), char_ngrams, losses
