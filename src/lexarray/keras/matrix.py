"""The four modes of Keras's document-term matrix."""

from typing import Any

import numpy as np

from lexarray.arrays.weighting import CsrBuilder, Weighting
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count, zeros
from lexarray.base.options import short_repr
from lexarray.base.types import Array, Longs

MODES = ("binary", "count", "freq", "tfidf")


def document_matrix(tokenizer: Any, ids: Array, offsets: Longs, mode: str, sparse: bool) -> Any:
    """Ids beyond the last column are dropped, but still count toward a text's length."""
    if not (tokenizer.num_words or tokenizer.word_index):
        raise InputError("Specify a dimension (`num_words` argument), or fit on some text data first.")
    if mode == "tfidf" and not tokenizer.document_count:
        raise InputError("Fit the Tokenizer on some data before using tfidf mode.")
    if mode not in MODES:
        raise InputError(f"Unknown vectorization mode: {short_repr(mode)}. Use one of {', '.join(MODES)}.")
    width = int(tokenizer.num_words or len(tokenizer.word_index) + 1)
    shape = len(offsets) - 1, width
    dense = None if sparse else zeros(shape, np.float64, "Pass sparse=True, or a smaller num_words.")
    if len(ids) and ids.min() < 0:
        if ids.min() < -width:
            raise IndexError(f"The id {ids.min()} is out of bounds for a matrix of {width} columns.")
        ids = np.where(ids < 0, ids + width, ids)
    builder = CsrBuilder(width, Weighting("binary" if mode == "binary" else "count"), np.float64, thread_count(None))
    builder.add(ids if ids.dtype == np.int32 else np.minimum(ids, width).astype(np.int32), offsets)
    matrix = builder.finish()
    if mode == "freq":
        matrix.data /= np.repeat(np.diff(offsets), np.diff(matrix.indptr))
    if mode == "tfidf":
        used = np.flatnonzero(np.bincount(matrix.indices))
        idf = np.zeros(used.max(initial=0) + 1)
        doc_counts = np.array([tokenizer.index_docs.get(column, 0) for column in used.tolist()])
        idf[used] = np.log(1 + tokenizer.document_count / (1 + doc_counts))
        matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    if dense is None:
        return matrix
    # toarray would write every zero again.
    dense.reshape(-1)[np.repeat(np.arange(shape[0]) * width, np.diff(matrix.indptr)) + matrix.indices] = matrix.data
    return dense
