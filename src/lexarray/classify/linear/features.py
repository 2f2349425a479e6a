"""The n-grams that a linear model has weights for."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.counting import fit_transform_unwrapped
from lexarray.arrays.estimator import adopt_loaded, for_inference, model_of
from lexarray.arrays.sparse_rows import SparseRows, positions_in
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.arrays.vectorizer_model import NoTokenLeftError
from lexarray.arrays.weighting import CsrBuilder, Weighting
from lexarray.base.locks import cached_property
from lexarray.base.options import MAX_ID
from lexarray.base.state import State
from lexarray.base.types import Array, Ids, Longs, Texts
from lexarray.classify.linear.defaults import LinearConfig
from lexarray.words import passes
from lexarray.words.packing import all_tokens
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Vocabulary, append_tokens, table_of

IDS_PER_BATCH = 1 << 20  # so that the ids of a very long text are never copied all at once


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of `vectorizer`, in a block for each analyzer.

    N-grams that occur in only one training text are never stored as text. If they are needed, all n-grams are hashed,
    and `buckets` lists the columns that occurred in training.
    """

    vectorizer: Vectorizer
    buckets: Ids | None

    @classmethod
    def fit(
        cls, texts: list[Any], groups: Longs, config: LinearConfig, max_tokens: int | None, threads: int
    ) -> tuple[Self, SparseRows]:
        """Returns the features of distinct texts, and their rows. For `min_df`, the texts of a group count as one."""
        n_blocks = len(config.analyzers)
        analyzers = config.analyzers if n_blocks > 1 else config.analyzers[0]
        vectorizer = Vectorizer(analyzers, weighting=Weighting(config.term), threads=threads)
        if config.min_df > 1:
            vectorizer.set_params(min_df=config.min_df, max_tokens=max_tokens and max(max_tokens // n_blocks, 1))
            try:
                rows = fit_transform_unwrapped(vectorizer, texts)
                is_kept = _group_frequencies(rows, groups, threads) >= config.min_df
                pruned, rows = _keep_columns(for_inference(vectorizer, threads=None), rows, is_kept, threads)
                return cls(pruned, None), rows
            except NoTokenLeftError:
                vectorizer.set_params(min_df=1, max_tokens=None)
        rows = fit_transform_unwrapped(vectorizer.set_params(buckets=MAX_ID // n_blocks), texts)
        buckets, columns, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
        if not len(buckets):
            Vectorizer(analyzers).fit(texts)  # raises an error that says why there are no tokens
        rows = SparseRows.of(rows.data, columns, rows.indptr, len(buckets))
        if max_tokens is not None and max_tokens < len(buckets):
            kept = np.sort(np.argsort(-counts, kind="stable")[:max_tokens])
            buckets, rows = buckets[kept], rows.columns(kept)
        return cls(for_inference(vectorizer, threads=None), buckets.astype(np.int32)), rows

    @cached_property
    def compact_vectorizer(self) -> Vectorizer:
        """A vectorizer with a column for each feature, without the billions of buckets that training did not use."""
        if self.buckets is None:
            return self.vectorizer
        return adopt_loaded(copy.copy(self.vectorizer), model_of(self.vectorizer).select_buckets(self.buckets))

    @cached_property
    def analyzers(self) -> list[Analyzer]:
        return [block.analyzer for block in model_of(self.vectorizer).blocks]

    @cached_property
    def _starts(self) -> list[int]:
        """Where each block starts among the vectorizer's columns, and where the last ends."""
        return list(np.cumsum([0, *(len(block.columns) for block in model_of(self.vectorizer).blocks)]).tolist())

    @cached_property
    def bounds(self) -> list[int]:
        """Where each block starts among the features, and where the last ends."""
        return self._starts if self.buckets is None else list(np.searchsorted(self.buckets, self._starts).tolist())

    def __len__(self) -> int:
        return self.bounds[-1]

    def ids(self, texts: Texts, threads: int) -> Iterator[tuple[Ids, Longs]]:
        """For each analyzer, reads the texts and yields each token's feature id or -1, and the texts' offsets."""
        for block, start in zip(model_of(self.vectorizer).blocks, self._starts, strict=False):
            (encoded,) = passes.encode(texts, [block.pipeline], threads)
            ids, offsets = encoded.take()
            if self.buckets is not None:
                for first in range(0, len(ids), IDS_PER_BATCH):
                    batch = ids[first : first + IDS_PER_BATCH]
                    batch[:] = positions_in(self.buckets, batch + start)
            elif start:
                np.add(ids, start, out=ids, where=ids >= 0)
            yield ids, offsets

    def ids_of(self, counts: TokenCounts, threads: int) -> Ids:
        """The feature id of each token that was counted with the first analyzer, or -1."""
        columns = model_of(self.vectorizer).blocks[0].columns
        if isinstance(columns, Vocabulary):
            return table_of(columns).find_all(counts.table, threads)
        assert self.buckets is not None
        return positions_in(self.buckets, np.array([columns[token] for token in all_tokens(counts.table)], np.int32))

    def rows(self, ids: Ids, offsets: Longs, threads: int) -> SparseRows:
        builder = CsrBuilder(len(self), model_of(self.vectorizer).blocks[0].weighting, np.float32, threads)
        builder.add(ids, offsets)
        return builder.take()

    def state(self) -> State:
        state = State({}, {} if self.buckets is None else {"buckets": self.buckets})
        state.put("front", self.vectorizer)
        return state

    @classmethod
    def restore(cls, state: State) -> Self:
        vectorizer = state.restore("front", Vectorizer)
        buckets = state.array("buckets", np.int32, None) if vectorizer.buckets is not None else None
        if buckets is not None:
            model_of(vectorizer).select_buckets(buckets)  # only to check the buckets
        return cls(vectorizer, buckets)


def _group_frequencies(rows: SparseRows, groups: Longs, threads: int) -> Longs:
    """Each column's document frequency, where a group counts as one document."""
    width, shared = rows.shape[1], np.flatnonzero(np.bincount(groups)[groups] > 1)
    cells = rows.matrix()[shared].tocoo()
    distinct = np.unique(groups[shared][cells.row] * width + cells.col) % width
    counts = rows.document_frequencies(threads)[0] - np.bincount(cells.col, minlength=width)
    return np.asarray(counts + np.bincount(distinct, minlength=width))


def _keep_columns(
    vectorizer: Vectorizer, rows: SparseRows, is_kept: Array, threads: int
) -> tuple[Vectorizer, SparseRows]:
    if is_kept.all():
        return vectorizer, rows
    if not is_kept.any():
        raise NoTokenLeftError
    model, blocks = model_of(vectorizer), []
    ends = np.cumsum([len(block.columns) for block in model.blocks])
    for block, mask in zip(model.blocks, np.split(is_kept, ends[:-1]), strict=True):
        assert isinstance(block.columns, Vocabulary)
        ids = np.flatnonzero(mask).astype(np.int32)
        blocks.append(replace(block, columns=append_tokens(Vocabulary(), table_of(block.columns), ids, threads)))
    return adopt_loaded(vectorizer, replace(model, blocks=tuple(blocks))), rows.select(threads, is_kept=is_kept)
