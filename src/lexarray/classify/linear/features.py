"""The n-grams that a linear model has weights for."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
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

IDS_PER_BATCH = 1 << 20  # so that a very long text needs no more copies of its ids


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of `front`. An n-gram that one text had is never spelled: if such n-grams are needed, all are hashed,
    and `buckets` lists the columns that training met.
    """

    preprocessor: Vectorizer
    buckets: Ids | None

    @staticmethod
    def learn(
        texts: list[Any], groups: Longs, config: LinearConfig, max_tokens: int | None, threads: int
    ) -> tuple["Features", SparseRows]:
        """From distinct texts, whose rows come with it. For `min_df`, the texts of a group count as one."""
        analyzers = config.analyzers if len(config.analyzers) > 1 else config.analyzers[0]
        preprocessor = Vectorizer(analyzers, weighting=Weighting(config.term), threads=threads)
        if config.min_df > 1:
            preprocessor.set_params(
                min_df=config.min_df, max_tokens=max_tokens and max(max_tokens // len(config.analyzers), 1)
            )
            try:
                rows = fit_transform_unwrapped(preprocessor, texts)
                preprocessor, rows = _pruned(
                    for_inference(preprocessor, threads=None), rows, _group_counts(rows, groups) >= config.min_df
                )
                return Features(preprocessor, None), rows
            except NoTokenLeftError:
                preprocessor.set_params(min_df=1, max_tokens=None)
        rows = fit_transform_unwrapped(preprocessor.set_params(buckets=MAX_ID // len(config.analyzers)), texts)
        buckets, places, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
        if not len(buckets):
            Vectorizer(analyzers).fit(texts)  # for its error, which says why there are no tokens
        rows = SparseRows.of(rows.data, places, rows.indptr, len(buckets))
        if max_tokens is not None and max_tokens < len(buckets):
            kept = np.sort(np.argsort(-counts, kind="stable")[:max_tokens])
            buckets, rows = buckets[kept], rows.columns(kept)
        return Features(for_inference(preprocessor, threads=None), buckets.astype(np.int32)), rows

    @cached_property
    def compact_vectorizer(self) -> Vectorizer:
        """With a column for each n-gram, and none for the billions of buckets that training did not meet."""
        if self.buckets is None:
            return self.preprocessor
        return adopt_loaded(copy.copy(self.preprocessor), model_of(self.preprocessor).narrowed(self.buckets))

    @cached_property
    def analyzers(self) -> list[Analyzer]:
        return [block.analyzer for block in model_of(self.preprocessor).blocks]

    @cached_property
    def _starts(self) -> list[int]:
        """Of each analyzer's columns in the front, and their end."""
        return list(np.cumsum([0, *(len(block.columns) for block in model_of(self.preprocessor).blocks)]).tolist())

    @cached_property
    def bounds(self) -> list[int]:
        """Of each analyzer's n-grams among all."""
        return self._starts if self.buckets is None else list(np.searchsorted(self.buckets, self._starts).tolist())

    def __len__(self) -> int:
        return self.bounds[-1]

    def ids(self, texts: Texts, threads: int) -> Iterator[tuple[Ids, Longs]]:
        """For each analyzer, each token's n-gram or -1, and where the texts start. `texts` can be read twice."""
        for block, start in zip(model_of(self.preprocessor).blocks, self._starts, strict=False):
            (found,) = passes.encode(texts, [passes.Pipeline(scheme_of(block.analyzer), block.columns)], threads)
            ids, offsets = found.take()
            if self.buckets is not None:
                for first in range(0, len(ids), IDS_PER_BATCH):
                    some = ids[first : first + IDS_PER_BATCH]
                    some[:] = positions_in(self.buckets, some + start)
            elif start:
                np.add(ids, start, out=ids, where=ids >= 0)
            yield ids, offsets

    def ids_of(self, counts: TokenCounts, threads: int) -> Ids:
        """The n-gram of each token that was counted with the first analyzer, or -1."""
        columns = model_of(self.preprocessor).blocks[0].columns
        if isinstance(columns, Vocabulary):
            return table_of(columns).find_all(counts.table, threads)
        assert self.buckets is not None
        return positions_in(self.buckets, np.array([columns[token] for token in all_tokens(counts.table)], np.int32))

    def rows(self, ids: Ids, offsets: Longs, threads: int) -> SparseRows:
        writer = CsrBuilder(len(self), model_of(self.preprocessor).blocks[0].weighting, np.float32, threads)
        writer.add(ids, offsets)
        return writer.take()

    def state(self) -> State:
        state = State({}, {} if self.buckets is None else {"buckets": self.buckets})
        state.put("front", self.preprocessor)
        return state

    @staticmethod
    def restore(state: State) -> "Features":
        preprocessor = state.restore("front", Vectorizer)
        buckets = state.array("buckets", np.int32, None) if preprocessor.buckets is not None else None
        if buckets is not None:
            model_of(preprocessor).narrowed(buckets)  # for its checks
        return Features(preprocessor, buckets)


def _group_counts(rows: SparseRows, groups: Longs) -> Longs:
    """In how many groups each column occurs."""
    width, shared = rows.shape[1], np.flatnonzero(np.bincount(groups)[groups] > 1)
    cells = rows.matrix()[shared].tocoo()
    distinct = np.unique(groups[shared][cells.row] * width + cells.col) % width
    counts = np.bincount(rows.indices, minlength=width) - np.bincount(cells.col, minlength=width)
    return counts + np.bincount(distinct, minlength=width)


def _pruned(preprocessor: Vectorizer, rows: SparseRows, is_kept: Array) -> tuple[Vectorizer, SparseRows]:
    if is_kept.all():
        return preprocessor, rows
    if not is_kept.any():
        raise NoTokenLeftError
    model, blocks, start = model_of(preprocessor), [], 0
    for block in model.blocks:
        assert isinstance(block.columns, Vocabulary)
        ids = np.flatnonzero(is_kept[start : (start := start + len(block.columns))]).astype(np.int32)
        blocks.append(replace(block, columns=append_tokens(Vocabulary(), table_of(block.columns), ids, 1)))
    return adopt_loaded(preprocessor, replace(model, blocks=tuple(blocks))), rows.columns(np.flatnonzero(is_kept))
