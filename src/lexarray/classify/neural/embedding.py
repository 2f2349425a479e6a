"""Initializes a network's embedding from word vectors: the user's, or ones that are learned from the same texts."""

import itertools
import re
import warnings
from collections.abc import Sequence

import numpy as np
import torch

from lexarray.arrays.batching import length_batches
from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sequences import Sequences
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base.types import Array, Floats, Longs
from lexarray.classify.linear.solver import LANES, DualSolver, TrainingRows
from lexarray.classify.model import TrainingJob
from lexarray.classify.neural.batches import DeviceRows
from lexarray.classify.neural.networks import SequenceNetwork
from lexarray.vectors import word2vec
from lexarray.vectors.char_ngrams import hashed_ngrams
from lexarray.vectors.job import Job
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import TokenList

_WINDOW, _NEGATIVE, _SAMPLE, _LEARNING_RATE = 10, 5, 1e-4, 0.05
_EPOCHS, _MAX_EPOCHS = 20, 100
_MIN_TOKENS_TO_TRAIN, _MAX_TOKENS_TO_TRAIN = 6_000_000, 50_000_000  # over all epochs
_MIN_TOKENS = 10_000  # Fewer give vectors that are nearly all alike.
_STD = 0.2  # of the vectors' values, over the corpus
_HANGUL_WORD = re.compile("[가-힣ㄱ-ㅣ]{1,30}")
_HALF_TRUSTED = 10  # occurrences at which a word keeps half of its own vector
_MAX_TOKENS_WITH_VECTORS = 50_000  # once the words of the pretrained vectors are added


def learn_vectors(corpus: Sequences, encoder: Encoder, dim: int, job: TrainingJob) -> Floats | None:
    """Skip-gram vectors for the ids, or None for a tiny corpus. The row of an id that never occurs is zero."""
    counts = np.bincount(corpus.values, minlength=corpus.width)
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]  # skip-gram expects the frequent ones first
    if len(corpus.values) < _MIN_TOKENS or (corpus.lengths > 1).mean() < 0.1 or len(used) < 2:
        return None
    ranks = np.zeros(corpus.width, np.int32)
    ranks[used] = np.arange(len(used))
    to_train = np.clip(_EPOCHS * len(corpus.values), _MIN_TOKENS_TO_TRAIN, _MAX_TOKENS_TO_TRAIN)
    epochs = int(np.clip(to_train // len(corpus.values), 1, _MAX_EPOCHS))
    settings = dim, _WINDOW, epochs, _LEARNING_RATE, job.random(3), job.threads
    ranked = Sequences(ranks[corpus.values], corpus.offsets)
    training = Job(ranked, [], counts[used], *settings, lambda done, _: job.report(done, "word vectors"))
    vectors = word2vec.train(training, "skipgram", _NEGATIVE, _SAMPLE, (0, 0), None)[0]
    vectors -= vectors.mean(axis=0)
    matrix = np.zeros((corpus.width, dim), np.float32)
    matrix[used] = vectors * (_STD / (np.average(np.square(vectors).mean(axis=1), weights=counts[used]) ** 0.5 or 1))
    if not (model := model_of(encoder)).has_subwords:
        shift = corpus.width - model.width
        _share_syllables(matrix[shift:], model.lexicon.tokens, counts[shift:])
    return matrix


def _share_syllables(vectors: Floats, tokens: Sequence[str], counts: Longs) -> None:
    """Moves the vector of a rare Korean word towards those of the words that share its syllables.

    That gains what fastText's n-grams do, in much less time, and does not depend on the threads.
    """
    from scipy.sparse import csr_array

    rows = [at for at in np.flatnonzero(counts).tolist() if _HANGUL_WORD.fullmatch(tokens[at])]
    if rows:
        ngrams = hashed_ngrams([tokens[at] for at in rows], (1, 3), word2vec.NGRAM_BUCKETS)
        columns = np.unique(ngrams.values, return_inverse=True)[1]
        has_ngram = csr_array((np.ones(len(columns), np.float32), columns, ngrams.offsets))
        trust = (counts[rows] / (counts[rows] + _HALF_TRUSTED)).astype(np.float32)[:, np.newaxis]
        own = vectors[rows] * trust
        by_ngram = has_ngram.T @ own / (has_ngram.T @ trust + 2)
        vectors[rows] = own + (1 - trust) * (has_ngram @ by_ngram) / np.sqrt(ngrams.lengths)[:, np.newaxis]


def set_embedding(network: SequenceNetwork, matrix: Floats) -> None:
    """Ids without a vector keep their random initial values, so that they can still be told apart."""
    weights, vectors = network.embedding.weight.detach(), torch.from_numpy(matrix)
    weights.copy_(torch.where(vectors.any(dim=1, keepdim=True), vectors, weights))


def fit_shortcut(network: SequenceNetwork, rows: DeviceRows, training: Longs, job: TrainingJob) -> None:
    """Makes the network start as the best linear function of the mean vector, so that it learns only the residual."""
    assert network.shortcut is not None
    groups = length_batches(rows.lengths[training], 256, None)
    sums = np.empty((len(training), network.embedding.embedding_dim), np.float32)
    with torch.no_grad():
        for group, batch in zip(groups, rows.batches([training[own] for own in groups]), strict=True):
            sums[group] = torch.nn.functional.embedding_bag(batch.ids.T, network.embedding.weight, mode="sum").numpy()
        slopes, biases = _fit_linear(l2_normalize(sums), job.y[training], job.weights[training], job)
        network.shortcut.weight.copy_(torch.from_numpy(slopes.T))
        network.shortcut.bias.copy_(torch.from_numpy(biases))
        for parameter in network.dense[-1].parameters():
            parameter.zero_()


def _fit_linear(means: Floats, y: Array, row_weights: Array, job: TrainingJob) -> tuple[Array, Array]:
    """Fits a linear model to mean vectors. Returns its slopes and biases, on the scale of scores."""
    count, center, target = len(means), means.mean(axis=0), job.target
    std = float(np.sqrt(means.var(axis=0).sum())) or 1
    no_columns = SparseRows.of(np.empty(0, np.float32), np.empty(0, np.int32), np.zeros(count + 1, np.int64), 0)
    data, parts = TrainingRows(no_columns, (means - center) / std), []
    costs = row_weights[:, np.newaxis].astype(np.float32)
    for start in range(0, target.outputs, LANES):
        targets = target.linear_targets(y, np.arange(start, min(start + LANES, target.outputs)))
        solver = DualSolver(data, targets, costs, target.hinge, job.random(2))
        solver.run(np.arange(count, dtype=np.int32), 0.05)
        parts.append(solver.weights * (4 if target.hinge else 1))
    weights = np.hstack(parts)
    return weights[:-1] / std, weights[-1] - center @ weights[:-1] / std


def add_unseen_words(vectors: WordVectors, encoder: Encoder, network: SequenceNetwork) -> None:
    """Adds the words that have a vector but did not occur in training. With few rows, those are most words."""
    n_known = len(encoder.vocabulary_)
    unseen = (TokenList([word]) for word in vectors if word not in encoder.vocabulary_)
    rows = list(itertools.islice(unseen, _MAX_TOKENS_WITH_VECTORS - n_known))
    with warnings.catch_warnings(action="ignore"):  # the warning that the vocabulary is full
        encoder.set_params(max_tokens=_MAX_TOKENS_WITH_VECTORS).extend(rows)
    added = torch.from_numpy(vectors.look_up(encoder.vocabulary_.tokens[n_known:])[0])
    weights = torch.cat([network.embedding.weight.detach(), added])
    network.embedding = torch.nn.Embedding.from_pretrained(weights, padding_idx=0)  # type: ignore[no-untyped-call]
