"""Counts tokens over a stream of batches, in all texts and in those of each label."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Texts
from lexarray.words import passes

_TOTALS = 2  # the columns before the labels': occurrences and texts
_BLOCK_CELLS = 1 << 18


class LabelCounts:
    """A sparse table with a row for each token. Each text is tokenized once, however many labels it has."""

    def __init__(self, analyzer: Analyzer, threads: int) -> None:
        from scipy import sparse

        self.labels: dict[Hashable, int] = {}  # each with its index, in order of first occurrence
        self._scheme, self._threads = scheme_of(analyzer), threads
        self._tokens = _core.TokenTable()
        self._table = sparse.csr_array((0, _TOTALS), dtype=np.int64)

    def __len__(self) -> int:
        return len(self._tokens)

    def add(self, texts: Texts, labels: Sequence[Sequence[Hashable]]) -> None:
        """`labels` has the labels of each text."""
        from scipy import sparse

        indices = [self.labels.setdefault(label, len(self.labels)) for row in labels for label in row]
        label_offsets = lengths_to_offsets(np.array(list(map(len, labels))))
        membership = np.ones(len(indices), np.int64), np.array(indices, np.int64), label_offsets
        ((counts, rows),) = passes.count(texts, [self._scheme], self._threads, keep=True)
        ids, offsets = rows.take()
        by_text = sparse.csr_array((np.ones(len(ids), np.int64), ids, offsets), (len(labels), len(counts)))
        by_label = by_text.T @ sparse.csr_array(membership, (len(labels), len(self.labels)))
        totals = sparse.coo_array(np.column_stack([counts.occurrences, counts.text_counts]))
        new = sparse.hstack([totals, by_label], format="coo")
        own_ids = self._tokens.add_all(counts.table)
        self._table.resize(len(self._tokens), new.shape[1])
        self._table += sparse.csr_array((new.data, (own_ids[new.row], new.col)), self._table.shape)

    def most_frequent(self, limit: int | None) -> Iterator[list[tuple[str, Any]]]:
        """Yields blocks of tokens, each with its occurrences, its texts, and its occurrences under each label."""
        occurrences = self._table[:, [0]].toarray().ravel()
        order = self._tokens.rank(np.arange(len(self), dtype=np.int32), occurrences, self._threads)[:limit]
        size = _BLOCK_CELLS // self._table.shape[1] + 1
        for start in range(0, len(order), size):
            ids = order[start : start + size]
            yield list(zip(self._tokens.tokens(ids), self._table[ids].toarray().tolist(), strict=True))
