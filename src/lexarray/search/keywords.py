"""lx.keywords"""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, overload

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, as_analyzer, scheme_of
from lexarray.arrays.sequences import Sequences, lengths_to_offsets, unchecked_sequences
from lexarray.arrays.sparse_rows import SparseRows, csr
from lexarray.arrays.weighting import CsrBuilder, Weighting, idf_weights
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.types import Array, Ids, Texts
from lexarray.classify import labels as labelling
from lexarray.classify.explaining import Evidence
from lexarray.korean.tagger import Korean
from lexarray.search.function_words import ALSO_ENGLISH, FUNCTION_WORDS
from lexarray.words import passes
from lexarray.words.columns import is_missing

_NOUNS = Korean(engine="native", tags=["NNG", "NNP", "SL", "SW"])
_DEFAULT_ANALYZER = Analyzer("auto", remove=["html"], korean=_NOUNS, char_bigrams=True)
_MIN_FUNCTION_SHARE = 0.1  # of a text's tokens, for it to count as written in their language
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
            A dict changes some options of that default.

    >>> [word for word, _ in keywords(["The soup is not hot, the soup!", "The tea is hot"], k=2)[0]]
    ['soup', 'hot']
    """
    k, threads = options.check_int("k", k), thread_count(threads)
    is_default = isinstance(analyzer, Mapping | None)
    chosen = as_analyzer(analyzer, _DEFAULT_ANALYZER)
    if is_default:
        chosen = chosen.replace(stop_words=[*chosen.stop_words, *FUNCTION_WORDS["english"]])
    ((counts, counted),) = passes.count(texts, [scheme_of(chosen)], threads, keep=True)
    order = counts.most_frequent(counts.ids, None, threads)  # so that no tie depends on the threads
    words, ids = counts.table.tokens(order), unchecked_sequences(*counted.take(), len(counts), None)
    if is_default:
        ids = ids.keep(~_is_foreign_function_word(ids, dict(zip(words, order.tolist(), strict=True))))
        kept = [any(map(str.isalpha, word)) and (len(word) > 1 or "가" <= word <= "힣") for word in words]
        order, words = order[np.array(kept, bool)], list(itertools.compress(words, kept))
    weighting = _FOR_TEXTS if labels is None else _FOR_LABELS
    builder = CsrBuilder(
        len(words), weighting, np.float32, threads, idf_weights(weighting, counts.text_counts[order], counts.n_texts)
    )
    builder.add(ids.values, ids.offsets, _core.places_of(order, len(counts), threads))
    rows = builder.take()
    if labels is None:
        return _heaviest(rows, words, k, threads)
    classes, marks = _marks(labels, counts.n_texts)
    return dict(zip(classes, _heaviest(_keyness(marks, rows.matrix()), words, k, threads), strict=True))


def _is_foreign_function_word(ids: Sequences, id_of: dict[str, int]) -> Array:
    """A mask of the ids. Each text is judged by itself: "die" is a function word only among other German ones."""
    mask = np.zeros(len(ids.values), bool)
    listed = {language: [id_of[word] for word in words if word in id_of] for language, words in FUNCTION_WORDS.items()}
    places = np.flatnonzero(np.isin(ids.values, list(itertools.chain(*listed.values()))))
    found, rows = ids.values[places], np.searchsorted(ids.offsets, places, side="right") - 1
    is_evidence = ~np.isin(found, [id_of.get(word, -1) for word in ALSO_ENGLISH])
    for own in listed.values():
        is_own = np.isin(found, own)
        hits = np.bincount(rows[is_own & is_evidence], minlength=len(ids))
        mask[places[is_own & (hits > _MIN_FUNCTION_SHARE * ids.lengths)[rows]]] = True
    return mask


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
