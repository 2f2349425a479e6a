"""lx.keywords: the most distinctive words of each text or label."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, overload

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, as_analyzer
from lexarray.arrays.sparse_rows import SparseRows, csr
from lexarray.arrays.weighting import CsrBuilder, Weighting, idf_weights
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Array, Texts
from lexarray.classify import labels as labeling
from lexarray.classify.explaining import WordWeights
from lexarray.korean.tagger import Korean
from lexarray.search.function_words import FUNCTION_WORDS
from lexarray.search.keyword_tokens import find_candidates
from lexarray.words.columns import is_missing

_NOUNS = Korean(tags=["NNG", "NNP", "SL", "SW"])
_DEFAULT_ANALYZER = Analyzer("auto", remove=["html"], korean=_NOUNS, char_bigrams=True)
_SIGNIFICANT = 3  # the weight that words reach by chance in only one of 20 corpora


@overload
def keywords(
    texts: Texts, labels: None = None, *, k: int = 10, analyzer: Analyzer | None = None, threads: int | None = None
) -> list[WordWeights]: ...
@overload
def keywords(
    texts: Texts, labels: Iterable[Any], *, k: int = 10, analyzer: Analyzer | None = None, threads: int | None = None
) -> dict[Any, WordWeights]: ...
def keywords(
    texts: Texts, labels: Any = None, *, k: int = 10, analyzer: Analyzer | None = None, threads: int | None = None
) -> list[WordWeights] | dict[Any, WordWeights]:
    """Finds the most distinctive words of each text or, with labels, of each label.

    A text's weights are its TF-IDF. A label's weights measure, in standard deviations, how much more often its texts
    contain the word than the other texts do. Those that chance could explain, among so many words, are scaled to
    below 3.

    Args:
        texts: strings or token lists, which are read once.
        labels: for each text a label, a list of labels, or None.
        k: the number of keywords for each text or label.
        analyzer: how texts are tokenized. The default leaves out function words, numbers and links, and keeps codes
            such as IL-6 and the nouns of Korean. A dict changes options of that default.
        threads: the number of threads; by default all cores.

    Returns:
        Lists of (word, weight) pairs, highest first: one for each text or, with labels, a dict of them by label.

    Raises:
        InputError: if there are fewer than two different labels, or not as many labels as texts.

    >>> [word for word, _ in keywords(["The soup is not hot, the soup!", "The tea is hot"], k=2)[0]]
    ['soup', 'hot']
    """
    k, threads = options.check_int("k", k), thread_count(threads)
    is_default = isinstance(analyzer, Mapping | None)
    analyzer = as_analyzer(analyzer, _DEFAULT_ANALYZER)
    if is_default:
        analyzer = analyzer.replace(stop_words=[*analyzer.stop_words, *FUNCTION_WORDS["english"]])
    words, word_ids, text_counts, ids = find_candidates(texts, analyzer, is_default, threads)
    weighting = Weighting("log", "smooth", "l2") if labels is None else Weighting("binary")
    builder = CsrBuilder(len(words), weighting, np.float32, threads, idf_weights(weighting, text_counts, len(ids)))
    builder.add(ids.values, ids.offsets, _core.invert_ids(word_ids, ids.width, threads))
    rows = builder.take()
    if labels is None:
        return _top_words(rows, words, k, threads)
    classes, indicator = _label_indicator(labels, len(ids))
    return dict(zip(classes, _top_words(_keyness(indicator, rows.matrix()), words, k, threads), strict=True))


def _label_indicator(labels: Any, n_texts: int) -> tuple[list[Any], Any]:
    """The sorted labels, and a sparse matrix with a row for each text and a 1 for each of its labels."""
    if (matrix := labeling.as_indicator_matrix(labels, n_texts)) is not None:
        labels = [np.flatnonzero(row).tolist() for row in matrix]
    column = labeling.as_column(labels, n_texts)
    lists = labeling.as_lists([[] if is_missing(y) or (isinstance(y, str) and not y) else y for y in column])
    classes = sorted({label for row in lists for label in row})
    if len(classes) < 2:
        remedy = "Check the labels, or leave them out to get each text's keywords."
        raise InputError(f"Keywords by label need two labels or more, not only {options.short_repr(classes)}. {remedy}")
    index_of = {label: index for index, label in enumerate(classes)}
    rows = [{index_of[label] for label in row} for row in lists]
    columns = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
    return classes, csr(np.ones(len(columns)), columns, lengths_to_offsets(list(map(len, rows))), len(classes))


def _keyness(indicator: Any, presence: Any) -> SparseRows:
    """The square root of Dunning's (1993) log-likelihood ratio, for each label and each word that is typical of it."""
    from scipy.special import ndtri, xlogy

    is_labeled = (np.diff(indicator.indptr) > 0).astype(np.float64)
    joint = (indicator.T @ presence).tocsr()
    joint.sort_indices()
    both, total = joint.data, is_labeled.sum()  # with the next two, the text counts of a 2x2 table
    with_label = np.repeat(indicator.sum(axis=0), np.diff(joint.indptr))
    with_word = (is_labeled @ presence)[joint.indices]

    def log_likelihood(*counts: Array) -> Array:
        return np.asarray(sum(xlogy(count, count / total) for count in counts))

    ratio = log_likelihood(both, with_label - both, with_word - both, total - with_label - with_word + both)
    ratio -= log_likelihood(with_label, total - with_label, with_word, total - with_word)
    scores = np.sqrt(2 * np.maximum(ratio, 0)) * (both * total > with_label * with_word)
    # Among many pairs of a label and a word, some score high by chance. Bonferroni's correction says how high.
    critical = max(-ndtri(0.05 / max(joint.shape[0] * joint.shape[1], 1)), _SIGNIFICANT)
    scores[scores < critical] *= _SIGNIFICANT / critical
    return SparseRows.of(scores.astype(np.float32), joint.indices, joint.indptr, presence.shape[1])


def _top_words(rows: SparseRows, words: list[str], k: int, threads: int) -> list[WordWeights]:
    best, offsets = _core.largest(rows.data, rows.indptr.astype(np.int64), k, threads)
    pairs = list(zip(map(words.__getitem__, rows.indices[best].tolist()), rows.data[best].tolist(), strict=True))
    return [pairs[start:end] for start, end in itertools.pairwise(offsets.tolist())]
