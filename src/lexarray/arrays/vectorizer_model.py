"""The model of a fitted Vectorizer: its params, and a block of columns for each analyzer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, with_counted_stems
from lexarray.arrays.block import Block, hashed_columns
from lexarray.arrays.counting import reject_empty
from lexarray.arrays.estimator import Params, replace_params
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.arrays.weighting import Weighting, idf_weights, restore_weighting
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import MAX_ID
from lexarray.base.state import State
from lexarray.base.types import Ids, Longs, Texts
from lexarray.words import passes
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, append_tokens, table_of

# A block, and a function that computes the column of each counted token, or -1 if it has none.
_LearnedBlock: TypeAlias = tuple[Block, Callable[[], Ids]]


class NoTokenLeftError(InputError):
    """Pruning removed every column."""


@dataclass(frozen=True, eq=False)
class VectorizerModel:
    params: Params
    blocks: tuple[Block, ...]
    kept: Ids | None = None  # the only buckets to output, for a model that uses few out of billions

    @staticmethod
    def count(params: Params, texts: Texts, threads: int, keep: bool) -> list[tuple[TokenCounts, _core.IdRows]]:
        buckets = None if params.buckets is None else Buckets(params.buckets)
        return passes.count(texts, list(map(scheme_of, params.analyzers)), threads, buckets=buckets, keep=keep)

    @classmethod
    def from_counts(cls, params: Params, counts: Sequence[TokenCounts], threads: int) -> Self:
        if not params.needs_texts:
            columns = params.vocabulary or hashed_columns(params.buckets or 0, params.formula)
            analyzers = map(with_counted_stems, params.analyzers, counts) if counts else params.analyzers
            return cls(params, tuple(Block(analyzer, params.formula, columns) for analyzer in analyzers))
        return cls(params, tuple(block for block, _ in _learn_blocks(params, counts, threads)))

    @classmethod
    def fit_transform(
        cls, params: Params, texts: Texts, threads: int
    ) -> tuple[Self, Sequence[TokenCounts], SparseRows]:
        counts, id_rows = zip(*cls.count(params, texts, threads, keep=True), strict=True)
        blocks = _learn_blocks(params, counts, threads)
        matrices = [
            block.csr_builder(params.dtype, threads).add_all(rows, get_columns()).take()
            for (block, get_columns), rows in zip(blocks, id_rows, strict=True)
        ]
        return cls(params, tuple(block for block, _ in blocks)), counts, _hstack(matrices, params.formula)

    @property
    def width(self) -> int:
        return sum(len(block.columns) for block in self.blocks) if self.kept is None else len(self.kept)

    def select_buckets(self, kept: Ids) -> Self:
        """A copy that has only these buckets as columns."""
        is_sorted = len(kept) and (np.diff(kept, prepend=-1) > 0).all()
        if self.params.buckets is None or not (is_sorted and kept[-1] < self.width <= MAX_ID):
            raise InputError("its buckets are out of order, or too many")
        return replace(self, params=replace_params(self.params, needs_texts=True), kept=kept)

    def has_pruned(self, counts: Sequence[TokenCounts]) -> bool:
        if self.params.vocabulary is not None and counts:
            return bool((table_of(self.params.vocabulary).find_all(counts[0].table, 1) < 0).any())
        return any(len(block.columns) < len(own.table) for block, own in zip(self.blocks, counts, strict=True))

    def transform(self, texts: Texts, threads: int) -> SparseRows:
        builders = [block.csr_builder(self.params.dtype, threads) for block in self.blocks]
        pipelines, collectors = [block.pipeline for block in self.blocks], [builder.collector for builder in builders]
        passes.encode(texts, pipelines, threads, collectors=collectors)
        rows = _hstack([builder.take() for builder in builders], self.blocks[0].weighting)
        return rows if self.kept is None else rows.columns(self.kept)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if len(self.blocks) == 1 and isinstance(self.blocks[0].columns, Vocabulary):
            return self.blocks[0].columns
        return Vocabulary(self.names())

    def names(self) -> list[str]:
        units = [block.analyzer.unit if isinstance(block.analyzer.unit, str) else "unit" for block in self.blocks]
        names: list[str] = []
        start = 0
        for index, (block, unit) in enumerate(zip(self.blocks, units, strict=True)):
            prefix = "" if len(units) == 1 else f"{unit}{index if units.count(unit) > 1 else ''}__"
            end = start + len(block.columns)
            buckets = None if self.kept is None else self.kept[(start <= self.kept) & (self.kept < end)] - start
            names += map(prefix.__add__, block.names(buckets)) if prefix else block.names(buckets)
            start = end
        return names

    def state(self) -> State:
        state = State({"blocks": len(self.blocks), "given": self.params.vocabulary is not None})
        if isinstance(self.params.weighting, Weighting):
            state.settings["options"] = {"weighting": vars(self.params.weighting)}
        if self.kept is not None:
            state.arrays["kept"] = self.kept
        for index, block in enumerate(self.blocks):
            state.put(f"block{index}", block.state())
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        blocks = tuple(Block.restore(state.part(f"block{index}")) for index in range(state.get("blocks", int)))
        objects: dict[str, Any] = {"analyzer": [block.analyzer for block in blocks]}
        if isinstance(state.part("options").get("weighting"), dict):
            objects["weighting"] = restore_weighting(state.part("options").part("weighting"))
        if state.get("given", bool):
            if len(blocks) != 1 or not isinstance(blocks[0].columns, Vocabulary):
                raise InputError("it does not have exactly one vocabulary")
            objects["vocabulary"] = blocks[0].columns
        model = cls(params_with(**objects), blocks)
        return model.select_buckets(state.array("kept", np.int32, None)) if "kept" in state else model


def _learn_blocks(params: Params, counts: Sequence[TokenCounts], threads: int) -> list[_LearnedBlock]:
    reject_empty(max(counts, key=lambda own: own.n_tokens))
    blocks = [_learn_block(params, *pair, threads) for pair in zip(params.analyzers, counts, strict=True)]
    if not any(len(block.columns) for block, _ in blocks):
        raise NoTokenLeftError(
            f"No token is left: min_df={params.min_df} and max_df={params.max_df} pruned them all from the "
            f"{counts[0].n_texts:,} texts. Lower min_df or raise max_df (an int counts texts; a float is a fraction)."
        )
    return blocks


def _learn_block(params: Params, analyzer: Analyzer, counts: TokenCounts, threads: int) -> _LearnedBlock:
    def block_of(columns: Lexicon, df: Longs) -> Block:
        n_nonempty = counts.n_texts - counts.n_empty  # Lucene's BM25 ignores empty texts
        n_texts = n_nonempty if params.formula.idf == "bm25" else counts.n_texts
        weights, mean_length = idf_weights(params.formula, df, n_texts, threads), counts.n_tokens / max(n_nonempty, 1)
        return Block(with_counted_stems(analyzer, counts), params.formula, columns, weights, mean_length)

    if params.buckets is not None:
        return block_of(hashed_columns(len(counts), params.formula), counts.text_counts), lambda: counts.ids
    if params.vocabulary is not None:
        columns = table_of(params.vocabulary).find_all(counts.table, threads)
        df = np.zeros(len(params.vocabulary), np.int64)
        df[columns[columns >= 0]] = counts.text_counts[columns >= 0]
        return block_of(params.vocabulary, df), lambda: columns
    min_df, max_df = (df if isinstance(df, int) else df * counts.n_texts for df in (params.min_df, params.max_df))
    eligible = _core.indices_between(counts.text_counts, min_df, max_df, threads)
    ids = counts.most_frequent(eligible, params.max_tokens, threads)
    df = _core.gather(counts.text_counts, ids, threads)
    block = block_of(append_tokens(Vocabulary(), counts.table, ids, threads), df)
    return block, lambda: _core.invert_ids(ids, len(counts), threads)


def _hstack(matrices: list[SparseRows], weighting: Weighting) -> SparseRows:
    """Concatenates the blocks' columns. Each block is already normalized, so the rows only need rescaling."""
    if len(matrices) == 1:
        return matrices[0]
    from scipy.sparse import hstack

    matrix = hstack([rows.matrix() for rows in matrices], format="csr")
    if weighting.norm:
        nonempty_blocks = np.maximum(sum(np.diff(rows.indptr) > 0 for rows in matrices), 1)
        norms = np.sqrt(nonempty_blocks) if weighting.norm == "l2" else nonempty_blocks
        matrix.data /= np.repeat(norms.astype(matrix.dtype), np.diff(matrix.indptr))
    return SparseRows.of(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])
