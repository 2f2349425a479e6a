"""lx.train_vectors: checks the options, encodes the corpus and runs one of the training methods."""

import warnings

import numpy as np

from lexarray.analysis.analyzer import AUTO_ANALYZER, Analyzer, as_analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.encoder_model import EncoderModel
from lexarray.arrays.estimator import params_of
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import short_repr
from lexarray.base.progress import progress_bar
from lexarray.base.types import Texts
from lexarray.vectors import glove, lsa, word2vec
from lexarray.vectors.job import Job
from lexarray.vectors.warm_start import WarmStart
from lexarray.vectors.word2vec_format import MAX_DIM
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.scheme import MAX_NGRAM

# The epochs and the learning rate that each method's authors use.
_DEFAULTS = {"skipgram": (5, 0.025), "cbow": (5, 0.05), "fasttext": (5, 0.05), "glove": (15, 0.05), "lsa": (1, 0.0)}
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
    """Learns a vector for each word of the texts.

    Args:
        texts: the corpus, which is read once.
        method: "skipgram", "cbow", "fasttext" (skip-gram with character n-grams), "glove" or "lsa".
        analyzer: how texts are tokenized; by default `Analyzer("auto")`, or the analyzer of `start_from`. A dict
            changes options of that default.
        start_from: vectors to continue training from (skipgram, cbow, fasttext). The result has all their words,
            followed by the new ones. `min_count` and `max_tokens` apply only to the new words.
        dim: the number of dimensions; by default 100, or that of `start_from`.
        window: how many words on each side count as context. A window never crosses into another text.
        negative: the number of negative samples for each prediction (skipgram, cbow, fasttext).
        min_count: words that occur less often are removed from the texts.
        sample: words above this fraction of the corpus are subsampled (skipgram, cbow, fasttext). 0 keeps all.
        epochs: by default 5, or 15 for GloVe, and up to 20 times that for a corpus under a million words.
        seed: the random seed. It gives the same vectors every time; for cbow and fasttext, only with `threads=1`.
        threads: the number of threads; by default all cores.
        learning_rate: the initial rate; by default 0.025 for skipgram, and 0.05 for the others.
        max_tokens: keep only this many of the most frequent words.
        subwords: the minimum and maximum length of character n-grams (fasttext). If `start_from` has n-grams, their
            lengths are used instead.
        x_max: the co-occurrence count at which a pair gets its full weight (glove).
        progress: whether to show a progress bar; by default only on a terminal.

    Returns:
        The vectors. Their `losses` has the mean loss of each epoch.

    Raises:
        InputError: if an option is invalid, the corpus is too small, or training diverges.
        InputTypeError: if an option has the wrong type.
    """
    default_epochs, default_rate = _DEFAULTS[options.check_choice("method", method, _DEFAULTS)]
    if start_from is not None:
        if not isinstance(start_from, WordVectors):
            raise InputTypeError(f"start_from takes WordVectors from lx.read_vectors, not {short_repr(start_from)}.")
        if method in ("glove", "lsa"):
            raise InputError(f'"{method}" cannot continue training. With start_from, use skipgram, cbow or fasttext.')
        if dim not in (None, start_from.dim):
            raise InputError(f"dim={dim}, but start_from has {start_from.dim} dimensions. Leave dim out.")
        dim = start_from.dim
    analyzer = as_analyzer(analyzer, AUTO_ANALYZER if start_from is None else start_from.analyzer)
    dim = 100 if dim is None else options.check_int("dim", dim, 1, MAX_DIM)
    window = options.check_int("window", window, 1, MAX_WINDOW)
    negative = options.check_int("negative", negative, 1, MAX_NEGATIVE)
    sample = options.check_number("sample", sample, 0, 1)
    epochs = options.check_optional_int("epochs", epochs, 1, 1_000_000)
    rate = default_rate if learning_rate is None else options.check_number("learning_rate", learning_rate, 1e-9, 10)
    subwords = options.check_ngram_range("subwords", subwords, MAX_NGRAM)
    x_max = options.check_number("x_max", x_max, 1e-3)
    random = np.random.default_rng(options.check_int("seed", seed, 0, 2**64 - 1))
    min_count = options.check_int("min_count", min_count)
    max_tokens = options.check_optional_int("max_tokens", max_tokens)
    threads = thread_count(threads)

    with progress_bar("Training", 1, progress) as report:
        report(0, "reading")
        start, ngrams = None, None
        if start_from is None:
            encoder = Encoder(analyzer, max_tokens=max_tokens, min_count=min_count, reserved=(), unknown=None)
            model, (counted,), corpus = EncoderModel.fit_transform(params_of(encoder), texts, threads)
            analyzer, words = model.params.analyzer, list(model.lexicon.tokens)  # this analyzer has recorded the stems
            counts = -np.sort(-counted.occurrences)[: len(words)]  # the words are in order of descending count
        else:
            start, corpus = WarmStart.read(start_from, texts, analyzer, min_count, max_tokens, threads)
            words, counts = start.words, np.bincount(corpus.values)
        _check_size(len(words), int(corpus.lengths.max()) if method != "lsa" else 2, min_count)
        # A small corpus needs more epochs to make as many updates.
        epochs = epochs or default_epochs * int(np.clip(1e6 / len(corpus.values), 1, 20))
        job = Job(corpus, words, counts, dim, window, epochs, rate, random, threads, report)
        if method == "lsa":
            matrix, idf = lsa.train(job)
            return WordVectors(words, matrix, analyzer=analyzer, idf=idf, _foreign_words=False)
        if method == "glove":
            matrix, losses = glove.train(job, x_max)
        else:
            matrix, ngrams, losses = word2vec.train(job, method, negative, sample, subwords, start)
    if not (np.abs(matrix) < 1e6).all():
        raise InputError(f"Training diverged at learning_rate={rate}. Pass a lower one.")
    if start is not None:
        return start.merge(matrix, ngrams, losses)
    return WordVectors(words, matrix, analyzer=analyzer, _char_ngrams=ngrams, losses=losses, _foreign_words=False)


def _check_size(n_words: int, longest_text: int, min_count: int) -> None:
    if n_words < 2 or longest_text < 2:
        remedy = "Pass min_count=1, or more texts." if min_count > 1 else "Pass sentences, not single words."
        raise InputError(f"With min_count={min_count}, no text has two different words left to learn from. {remedy}")
    if n_words < 20 and min_count > 1:
        warnings.warn(f"Only {n_words} words occur min_count={min_count} times. Try min_count=1.", stacklevel=3)
