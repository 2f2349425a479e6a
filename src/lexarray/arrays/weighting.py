"""How counts become the cells of a sparse matrix."""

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

# In the order of the enums in core/arrays/weighing.hpp.
_TERMS = ("count", "binary", "log", "bm25", "signed")
_NORMS = (None, "l1", "l2")


@dataclass(frozen=True)
class Weighting:
    """A cell is term * idf, and each row is then scaled to length 1 under `norm`.

    With c occurrences in a text of L tokens, and a token that df of N fitted texts hold:

    term: "count" c; "binary" 1; "log" 1 + ln c; "bm25" c / (c + k1 (1 - b + b L / mean L));
        "signed", with buckets only: each occurrence adds 1 or -1, by its token's hash.
    idf: None 1; "smooth" 1 + ln((1 + N) / (1 + df)); "plain" 1 + ln(N / df);
        "bm25" ln(1 + (N - df + 0.5) / (df + 0.5)).
    norm: None, "l1" or "l2".

    As in Lucene, BM25's N and mean L leave out texts without tokens. To answer queries with it, use `lx.Index`.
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
            raise InputError('term="signed" takes no idf. Use term="count" with it.')


def is_learned(weighting: Weighting) -> bool:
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
        rows = _core.Rows32 if self._dtype == np.float32 else _core.Rows64
        self.collector = rows(width, _TERMS.index(weighting.term), _NORMS.index(weighting.norm), weights, base, slope)

    def add(self, values: Ids, offsets: Longs, columns: Ids | None = None) -> None:
        """Each id counts towards columns[id], or towards its own column. Those outside the matrix are left out."""
        self.collector.append(values, offsets, columns, self._threads)

    def add_all(self, ids: _core.IdRows, columns: Ids) -> Self:
        """As `add`, but the ids are used up: the matrix grows in their memory."""
        self.collector.consume(ids, columns, self._threads)
        return self

    def take(self) -> SparseRows:
        data, indices, indptr = self.collector.take()
        return SparseRows.of(data.astype(self._dtype, copy=False), indices, indptr, self._width)

    def finish(self) -> Sparse:
        return self.take().matrix()
