"""lx.train_vectors: one call for every method."""

import warnings
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import AUTO, Analyzer, as_analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.progress import progress_bar
from lexarray.base.types import Texts
from lexarray.vectors import glove, lsa, word2vec
from lexarray.vectors.job import Job
from lexarray.vectors.warm_start import WarmStart
from lexarray.vectors.word2vec_format import MAX_DIM
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.scheme import MAX_NGRAM

# The epochs and the learning rate that each method's authors use.
_USUAL = {"skipgram": (5, 0.025), "cbow": (5, 0.05), "fasttext": (5, 0.05), "glove": (15, 0.05), "lsa": (1, 0.0)}
METHODS = tuple(_USUAL)
MAX_WINDOW = MAX_NEGATIVE = 1000


def train_vectors(
    texts: Texts,
    method: str = "skipgram",
    *,
    analyzer: Analyzer | None = None,
    start_from: WordVectors | None = None,
    dim: int | None = None,
    window: int = 5,
    negative: int = 5,
    min_count: int = 5,
    sample: float = 1e-4,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    learning_rate: float | None = None,
    max_tokens: int | None = None,
    subwords: tuple[int, int] = (3, 6),
    x_max: float = 10,
    progress: bool | None = None,
) -> WordVectors:
    """Learns a vector for each word of `texts`, which are read once.

    Args:
        method: "skipgram", "cbow", "fasttext" (skip-gram with character n-grams), "glove" or "lsa".
        analyzer: how texts are cut; by default `Analyzer("auto")`. A dict changes some of its options.
        start_from: vectors to go on from (skipgram, cbow, fasttext). The result has all their words, and then the
            new ones, to which alone `min_count` and `max_tokens` apply. Theirs is the default analyzer.
        dim: the length of a vector; by default 100, or that of `start_from`.
        window: how many words on each side count as context. It never crosses into another text.
        negative: noise words for each prediction (skipgram, cbow, fasttext).
        min_count, max_tokens: rarer words, and those past this many, are left out of the texts.
        sample: words above this share of the corpus are thinned out (skipgram, cbow, fasttext). 0 keeps all.
        epochs: by default 5, or 15 for GloVe, and up to 20 times that for a corpus under a million words.
        seed: gives the same vectors every time with `threads=1`.
        learning_rate: by default 0.025 for skipgram, and 0.05 for the others.
        subwords: the shortest and longest character n-grams (fasttext). Vectors to start from bring their own.
        x_max: the count from which a pair has full weight (glove).
        progress: whether to show a bar; by default on a terminal.

    The result's `losses` holds the mean loss of each epoch.
    """
    usual_epochs, usual_rate = _USUAL[options.check_choice("method", method, METHODS)]
    if start_from is not None:
        _check_start(start_from, method, dim)
        dim, analyzer = start_from.dim, as_analyzer(analyzer, start_from.analyzer)
    dim = 100 if dim is None else options.check_int("dim", dim, 1, MAX_DIM)
    window = options.check_int("window", window, 1, MAX_WINDOW)
    negative, sample = (
        options.check_int("negative", negative, 1, MAX_NEGATIVE),
        options.check_number("sample", sample, 0, 1),
    )
    epochs = options.check_optional_int("epochs", epochs, 1, 1_000_000)
    rate = usual_rate if learning_rate is None else options.check_number("learning_rate", learning_rate, 1e-9, 10)
    orders, x_max = (
        options.check_ngram_range("subwords", subwords, MAX_NGRAM),
        options.check_number("x_max", x_max, 1e-3),
    )
    random = np.random.default_rng(options.check_int("seed", seed, 0, 2**64 - 1))
    analyzer = as_analyzer(analyzer, AUTO)
    min_count, max_tokens = (
        options.check_int("min_count", min_count),
        options.check_optional_int("max_tokens", max_tokens),
    )
    threads = thread_count(threads)

    with progress_bar("Training", 1, progress) as report:
        report(0, "reading")
        if start_from is None:
            pruning: dict[str, Any] = {"max_tokens": max_tokens, "min_count": min_count}
            encoder = Encoder(analyzer, **pruning, reserved=(), unknown=None, threads=threads)
            start, corpus, words = None, encoder.fit_transform(texts), encoder.vocabulary_.tokens
            analyzer = model_of(encoder).params.analyzer  # which has recorded the stems
        else:
            start, corpus = WarmStart.read(start_from, texts, analyzer, min_count, max_tokens, threads)
            words = start.words
        _check_size(len(words), int(corpus.lengths.max()) if method != "lsa" else 2, min_count)
        # A small corpus needs more passes to make as many steps.
        epochs = epochs or usual_epochs * int(np.clip(1e6 / len(corpus.values), 1, 20))
        job = Job(corpus, np.bincount(corpus.values), dim, window, epochs, rate, random, threads, report)
        if method == "lsa":
            matrix, idf = lsa.train(job)
            return WordVectors(words, matrix, analyzer=analyzer, idf=idf, _matches=False)
        if method == "glove":
            (matrix, losses), ngrams = glove.train(job, x_max), None
        else:
            matrix, ngrams, losses = word2vec.train(
                job,
                cbow=method == "cbow",
                negative=negative,
                sample=sample,
                words=words,
                orders=orders if method == "fasttext" else None,
                start=start,
            )
    if not (np.abs(matrix) < 1e6).all():
        raise InputError(f"Training diverged at learning_rate={rate}. Pass a lower one.")
    if start is not None:
        return start.merged(matrix, ngrams, losses)
    return WordVectors(words, matrix, analyzer=analyzer, _char_ngrams=ngrams, losses=losses, _matches=False)


def _check_start(vectors: object, method: str, dim: int | None) -> None:
    if not isinstance(vectors, WordVectors):
        raise InputTypeError(
            f"start_from must be WordVectors, as from lx.read_vectors(path), not {options.short_repr(vectors)}."
        )
    if method in ("glove", "lsa"):
        raise InputError(f'"{method}" fits the counts of one corpus. Go on with "skipgram", "cbow" or "fasttext".')
    if dim not in (None, vectors.dim):
        raise InputError(f"dim={dim}, but start_from has {vectors.dim} dimensions. Leave dim out.")


def _check_size(n_words: int, longest_text: int, min_count: int) -> None:
    if n_words < 2 or longest_text < 2:
        remedy = "Pass min_count=1, or more texts." if min_count > 1 else "Pass sentences, not single words."
        raise InputError(f"With min_count={min_count}, no text has two different words left to learn from. {remedy}")
    if n_words < 20 and min_count > 1:
        warnings.warn(
            f"Only {n_words} words occur min_count={min_count} times. For a small corpus, pass min_count=1.",
            stacklevel=3,
        )
