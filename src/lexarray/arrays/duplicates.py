"""lx.duplicates: exact and near duplicates, by the Jaccard similarity of character n-grams."""

import math
from collections.abc import Iterator

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base import options
from lexarray.base.machine import thread_count
from lexarray.base.progress import progress_bar
from lexarray.base.types import Ids, Longs, Texts
from lexarray.words import passes
from lexarray.words.columns import to_list
from lexarray.words.table_rows import as_token_lists, reject_table_rows

THRESHOLD, NGRAM = 0.8, 5
MIN_THRESHOLD = 0.3  # below it, unrelated texts become candidates and crowd out the matches
_MAX_NGRAM = 100
_MISS_RATE = 0.003  # for a pair exactly at the threshold
_MISSED_CANDIDATES = 2  # a flag of core/search/duplicates.hpp
_WORDS = scheme_of(Analyzer("space"))


def duplicates(
    texts: Texts,
    others: Texts | None = None,
    *,
    threshold: float = THRESHOLD,
    ngram: int = NGRAM,
    threads: int | None = None,
    progress: bool | None = None,
) -> Longs:
    """Finds texts that equal or nearly equal an earlier one, or one of `others`.

    Two texts match if the Jaccard similarity of their sets of character n-grams reaches the threshold. Letter case and
    the kind and amount of white space do not count. Every match is verified, and 99% of the true ones are found.

    Args:
        texts: strings, lists of tokens, or a Corpus.
        others: if given, the texts are compared only with these, as a test set is with a training set.
        threshold: the least similarity of a match, from 0.3 to 1.
        ngram: the number of characters in an n-gram. A shorter text matches only an equal one.
        threads: the number of threads; by default all cores.
        progress: whether to show a progress bar; by default only on a terminal.

    Returns:
        For each text, the first earlier row (or row of `others`) that it matches, or -1.

    >>> duplicates(["The parcel arrived late.", "Great tea", "the parcel  arrived late!"]).tolist()
    [-1, -1, 0]
    """
    threshold = options.check_number("threshold", threshold, MIN_THRESHOLD, 1)
    ngram, threads = options.check_int("ngram", ngram, 1, _MAX_NGRAM), thread_count(threads)
    with progress_bar("Finding duplicates", None, progress):
        rows = as_token_lists(to_list(reject_table_rows(texts)))
        references = [] if others is None else as_token_lists(to_list(reject_table_rows(others)))
        if others is not None and not references:
            return np.full(len(rows), -1, np.int64)
        matches = find_matches(references + rows, len(references), threshold, ngram, 1, threads)
    return matches[len(references) :, 0].astype(np.int64)


def find_matches(texts: Texts, references: int, threshold: float, ngram: int, count: int, threads: int) -> Ids:
    """Up to `count` earlier matches of each text, padded with -1. With `references`, only those first texts match."""
    table, ids, _ = passes.intern_to_table(texts, _WORDS, threads)
    words, corpus = _code_points(table.packed()), ids.take()
    rows = np.arange(len(corpus[1]) - 1, dtype=np.int32)
    matches = np.full((len(rows), count), -1, np.int32)
    # Four standard deviations below what a pair at the threshold has on average.
    size = _core.SKETCH_SIZE
    min_agreement = math.floor(size * threshold - 4 * math.sqrt(size * threshold * (1 - threshold)))
    for bands in _band_shapes(threshold):
        settings = int(rows.searchsorted(references)), threshold, *bands, min_agreement, count
        found, flags = _core.find_duplicates(corpus, words, ngram, rows, *settings, threads)
        found = np.where(found < 0, -1, rows[found]).reshape(-1, count)
        is_new = matches[rows, 0].view(np.uint32) > found[:, 0].view(np.uint32)
        matches[rows[is_new]] = found[is_new]
        if not ((flags & _MISSED_CANDIDATES > 0) & (matches[rows, 0] < 0) & (rows >= references)).any():
            break
        rows = rows[flags > 0]
    return matches


def _band_shapes(threshold: float) -> Iterator[tuple[int, int]]:
    """Yields the number of bands and their size: first the widest bands that miss few enough pairs.

    Texts from one template fill their buckets, and hide each other's matches. Those texts are searched again with
    narrower bands, some of which then consist of rare n-grams alone.
    """
    size = _core.SKETCH_SIZE
    shapes = ((n, width) for width in range(size, 0, -1) for n in range(1, size // width + 1))
    yield next((n, width) for n, width in shapes if (1 - threshold**width) ** n <= _MISS_RATE)
    yield from [(size // 2, 2), (size // 2, 1)]


def _code_points(packed: bytes) -> tuple[Ids, Longs]:
    """The code points of each packed word, followed by a space, and their offsets."""
    text = packed.replace(b"\xff", b" ").decode(errors="surrogatepass")
    encoded = np.frombuffer(packed, np.uint8)
    ends = np.flatnonzero(encoded[encoded & 0xC0 != 0x80] == 0xFF) + 1
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32), np.concatenate([[0], ends])
