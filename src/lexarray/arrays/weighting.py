"""Term weighting: how token counts become the values of a sparse matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from lexarray import _core
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.state import State
from lexarray.base.types import Doubles, Ids, Longs, Sparse

# In the order of the core's enums.
_TERMS = ("count", "binary", "log", "bm25", "signed")
_NORMS = (None, "l1", "l2")


@dataclass(frozen=True)
class Weighting:
    """The formula for the values of a Vectorizer's matrix: term * idf, after which each row is normalized.

    Below, a token occurs c times in a text of L tokens, and in df of the N fitted texts. As in Lucene, BM25 leaves
    texts without tokens out of N and the mean of L. To answer queries with BM25, use `lx.Index`.

    Args:
        term: "count" is c, "binary" is 1, "log" is 1 + ln c, and "bm25" is c / (c + k1 (1 - b + b L / mean L)).
            With "signed", which needs buckets, each occurrence adds 1 or -1, depending on the token's hash.
        idf: None is 1, "smooth" is 1 + ln((1 + N) / (1 + df)), "plain" is 1 + ln(N / df), and "bm25" is
            ln(1 + (N - df + 0.5) / (df + 0.5)).
        norm: "l1" or "l2" scales each row to a norm of 1. None leaves the rows as they are.
        k1: BM25's term frequency saturation.
        b: the strength of BM25's length normalization, from 0 to 1.

    Raises:
        InputError: an option has an invalid value, or `term="signed"` is combined with an idf.
    """

    term: str = "count"
    idf: str | None = None
    norm: str | None = None
    k1: float = 1.2
    b: float = 0.75

    def __post_init__(self) -> None:
        options.check_choice("term", self.term, _TERMS)
        if self.idf is not None:
            options.check_choice("idf", self.idf, ("smooth", "plain", "bm25"))
        if self.norm is not None:
            options.check_choice("norm", self.norm, ("l1", "l2"))
        vars(self).update(k1=options.check_number("k1", self.k1), b=options.check_number("b", self.b, 0, 1))
        if self.term == "signed" and self.idf:
            raise InputError('term="signed" cannot be combined with an idf. Use term="count", or remove idf.')


def is_learned(weighting: Weighting) -> bool:
    """Whether the weighting needs statistics of a corpus."""
    return weighting.idf is not None or weighting.term == "bm25"


def idf_weights(weighting: Weighting, text_counts: Longs, n_texts: int, threads: int = 1) -> Doubles | None:
    if weighting.idf is None:
        return None
    # Many columns have the same document frequency, so each distinct one is computed once.
    if (largest := int(text_counts.max(initial=0))) < len(text_counts):
        return _core.gather(idf(weighting.idf, np.arange(largest + 1), n_texts), text_counts.astype(np.int32), threads)
    return idf(weighting.idf, text_counts, n_texts)


def idf(kind: str, text_counts: Longs, n_texts: int) -> Doubles:
    if kind == "bm25":
        return np.log1p((n_texts - text_counts + 0.5) / (text_counts + 0.5))
    smoothing = int(kind == "smooth")
    return np.asarray(1 + np.log((n_texts + smoothing) / np.maximum(text_counts + smoothing, 1)))


def bm25_length_norm(k1: float, b: float, mean_length: float) -> tuple[float, float]:
    """The base and slope in BM25's term frequency, count / (count + base + slope * length)."""
    return k1 * (1 - b), k1 * b / (mean_length or 1)


def restore_weighting(state: State) -> Weighting:
    return Weighting(**state.pick(Weighting.__dataclass_fields__))


WEIGHTINGS = {
    "tfidf": Weighting("count", "smooth", "l2"),
    "count": Weighting(),
    "binary": Weighting("binary"),
    "freq": Weighting(norm="l1"),
    "bm25": Weighting("bm25", "bm25"),
}


class CsrBuilder:
    """Builds a CSR matrix from batches of ids."""

    def __init__(
        self,
        width: int,
        weighting: Weighting,
        dtype: DTypeLike,
        threads: int,
        weights: Doubles | None = None,
        mean_length: float = 1,
    ) -> None:
        self._width, self._dtype, self._threads = width, np.dtype(dtype), threads
        base, slope = bm25_length_norm(weighting.k1, weighting.b, mean_length)
        collector_type = _core.SparseRows32 if self._dtype == np.float32 else _core.SparseRows64
        term, norm = _TERMS.index(weighting.term), _NORMS.index(weighting.norm)
        self.collector = collector_type(width, term, norm, weights, base, slope)

    def add(self, values: Ids, offsets: Longs, columns: Ids | None = None) -> None:
        """Appends rows. An id's column is columns[id], or else the id itself. Columns out of range are ignored."""
        self.collector.append(values, offsets, columns, self._threads)

    def add_all(self, ids: _core.IdRows, columns: Ids) -> Self:
        """Like `add`, but consumes the ids: the matrix reuses their memory."""
        self.collector.consume(ids, columns, self._threads)
        return self

    def take(self) -> SparseRows:
        """Hands over the matrix. `finish` does the same, and converts it for SciPy."""
        data, indices, indptr = self.collector.take()
        return SparseRows.of(data.astype(self._dtype, copy=False), indices, indptr, self._width)

    def finish(self) -> Sparse:
        return self.take().matrix()
