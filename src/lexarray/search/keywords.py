"""lx.keywords"""

import itertools
from collections.abc import Iterable
from typing import Any, overload

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, as_analyzer, scheme_of
from lexarray.arrays.sequences import lengths_to_offsets
from lexarray.arrays.sparse_rows import SparseRows, csr
from lexarray.arrays.weighting import CsrBuilder, Weighting, idf_weights
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.types import Array, Ids, Texts
from lexarray.classify import labels as labelling
from lexarray.classify.explaining import Evidence
from lexarray.search.analyzers import for_keywords
from lexarray.words import language, passes
from lexarray.words.columns import is_missing, peek_rows

_FOR_TEXTS, _FOR_LABELS = Weighting("log", "smooth", "l2"), Weighting("binary")


@overload
def keywords(
    texts: Texts, labels: None = None, *, k: int = 10, analyzer: Analyzer | None = None, threads: int | None = None
) -> list[Evidence]: ...
@overload
def keywords(
    texts: Texts, labels: Iterable[Any], *, k: int = 10, analyzer: Analyzer | None = None, threads: int | None = None
) -> dict[Any, Evidence]: ...
def keywords(
    texts: Texts, labels: Any = None, *, k: int = 10, analyzer: Analyzer | None = None, threads: int | None = None
) -> list[Evidence] | dict[Any, Evidence]:
    """The `k` most telling words, as (word, weight) pairs: a list for each text or, with labels, a dict by label.

    A text's weights are its TF-IDF. A label's say how surely its texts hold the word more often than the others do,
    in standard deviations. A text may have a list of labels, or none.

    Args:
        analyzer: how texts are cut. By default function words and numbers are left out, and Korean gives its nouns.

    >>> [word for word, _ in keywords(["The soup is not hot, the soup!", "The tea is hot"], k=2)[0]]
    ['soup', 'hot']
    """
    k, threads, is_chosen = options.check_int("k", k), thread_count(threads), analyzer is None
    if is_chosen:
        first, texts = peek_rows(texts, language.SAMPLE)
        analyzer = for_keywords(language.language_of(language.evidence_in(first)))
    ((counts, ids),) = passes.count(texts, [scheme_of(as_analyzer(analyzer))], threads, keep=True)
    order = counts.most_frequent(counts.ids, None, threads)  # so that no tie depends on the threads
    words = counts.table.tokens(order)
    if is_chosen:
        kept = [any(map(str.isalpha, word)) and (len(word) > 1 or not word.isascii()) for word in words]
        order, words = order[np.array(kept, bool)], list(itertools.compress(words, kept))
    weighting = _FOR_TEXTS if labels is None else _FOR_LABELS
    weights = idf_weights(weighting, counts.text_counts[order], counts.n_texts)
    columns = _core.places_of(order, len(counts), threads)
    rows = CsrBuilder(len(words), weighting, np.float32, threads, weights).add_all(ids, columns).take()
    if labels is None:
        return _heaviest(rows, words, k, threads)
    classes, marks = _marks(labels, counts.n_texts)
    return dict(zip(classes, _heaviest(_keyness(marks, rows.matrix()), words, k, threads), strict=True))


def _marks(labels: Any, n_texts: int) -> tuple[list[Any], Any]:
    """The sorted labels, and a sparse matrix with a row for each text and a 1 for each of its labels."""
    if (matrix := labelling.matrix_of(labels, n_texts)) is not None:
        labels = [np.flatnonzero(row).tolist() for row in matrix]
    given = labelling.column_of(labels, n_texts)
    lists = labelling.as_lists([[] if is_missing(one) or (isinstance(one, str) and not one) else one for one in given])
    places = {label: at for at, label in enumerate(sorted({label for row in lists for label in row}))}
    if len(places) < 2:
        raise InputError(
            f"Keywords by label need two labels or more, and there are only {options.short_repr(list(places))}. Check "
            "the column of labels, or leave them out for each text's keywords."
        )
    rows = [{places[label] for label in row} for row in lists]
    columns: Ids = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
    return list(places), csr(np.ones(len(columns)), columns, lengths_to_offsets(list(map(len, rows))), len(places))


def _keyness(marks: Any, holds: Any) -> SparseRows:
    """For each label and word, the root of the log-likelihood ratio (Dunning 1993), if the label has it more often."""
    from scipy.special import xlogy

    is_labelled = (np.diff(marks.indptr) > 0).astype(np.float64)
    together = (marks.T @ holds).tocsr()
    together.sort_indices()
    both, total = together.data, is_labelled.sum()
    own = np.repeat(marks.sum(axis=0), np.diff(together.indptr))
    holding = (is_labelled @ holds)[together.indices]

    def information(*counts: Array) -> Array:
        return np.asarray(sum(xlogy(count, count / total) for count in counts))

    ratio = information(both, own - both, holding - both, total - own - holding + both)
    ratio -= information(own, total - own, holding, total - holding)
    scores = np.sqrt(2 * np.maximum(ratio, 0)) * (both * total > own * holding)
    return SparseRows.of(scores.astype(np.float32), together.indices, together.indptr, holds.shape[1])


def _heaviest(rows: SparseRows, words: list[str], k: int, threads: int) -> list[Evidence]:
    places, ends = _core.largest(rows.data, rows.indptr.astype(np.int64), k, threads)
    pairs = list(zip(map(words.__getitem__, rows.indices[places].tolist()), rows.data[places].tolist(), strict=True))
    return [pairs[first:last] for first, last in itertools.pairwise(ends.tolist())]
