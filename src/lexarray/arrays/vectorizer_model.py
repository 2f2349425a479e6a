"""A fitted Vectorizer: its params, and a block of columns for each analyzer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, with_counted_stems
from lexarray.arrays.block import Block, hashed_columns
from lexarray.arrays.counting import reject_empty
from lexarray.arrays.estimator import Params, changed
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.arrays.weighting import Weighting, idf_weights, restore_weighting
from lexarray.base.errors import InputError
from lexarray.base.options import MAX_ID
from lexarray.base.state import State
from lexarray.base.types import Ids, Longs, Texts
from lexarray.words import passes
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, append_tokens, table_of

# A block, and a function that gives the column of each of the ids that were counted, or -1.
_Learned: TypeAlias = tuple[Block, Callable[[], Ids]]


class NoTokenLeftError(InputError):
    """Pruning removed every column."""


@dataclass(frozen=True, eq=False)
class VectorizerModel:
    params: Params
    blocks: tuple[Block, ...]
    kept: Ids | None = None  # the only columns to give, if they are few among billions of buckets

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
        return cls(params, tuple(block for block, _ in _blocks(params, counts, threads)))

    @classmethod
    def fit_transform(
        cls, params: Params, texts: Texts, threads: int
    ) -> tuple[Self, Sequence[TokenCounts], SparseRows]:
        """The model, the counts and the texts' matrix, from one reading."""
        counts, kept = zip(*cls.count(params, texts, threads, keep=True), strict=True)
        blocks = _blocks(params, counts, threads)
        matrices = [
            block.writer(params.dtype, threads).add_all(rows, column_of_each()).take()
            for (block, column_of_each), rows in zip(blocks, kept, strict=True)
        ]
        return cls(params, tuple(block for block, _ in blocks)), counts, _side_by_side(matrices, params.formula)

    @property
    def width(self) -> int:
        return sum(len(block.columns) for block in self.blocks) if self.kept is None else len(self.kept)

    def narrowed(self, kept: Ids) -> Self:
        """With only these of its buckets as columns."""
        is_sorted = len(kept) and (np.diff(kept, prepend=-1) > 0).all()
        if self.params.buckets is None or not (is_sorted and kept[-1] < self.width <= MAX_ID):
            raise InputError("its buckets are out of order, or too many")
        return replace(self, params=changed(self.params, needs_texts=True), kept=kept)

    def has_pruned(self, counts: Sequence[TokenCounts]) -> bool:
        if self.params.vocabulary is not None and counts:
            return bool((table_of(self.params.vocabulary).find_all(counts[0].table, 1) < 0).any())
        return any(len(block.columns) < len(part.table) for block, part in zip(self.blocks, counts, strict=True))

    def transform(self, texts: Texts, threads: int) -> SparseRows:
        writers = [block.writer(self.params.dtype, threads) for block in self.blocks]
        routes = [
            passes.Pipeline(scheme_of(block.analyzer), block.columns, collector=writer.collector)
            for block, writer in zip(self.blocks, writers, strict=True)
        ]
        passes.encode(texts, routes, threads)
        rows = _side_by_side([writer.take() for writer in writers], self.blocks[0].weighting)
        return rows if self.kept is None else rows.columns(self.kept)

    def names(self) -> list[str]:
        units = [block.analyzer.unit if isinstance(block.analyzer.unit, str) else "unit" for block in self.blocks]
        names: list[str] = []
        start = 0
        for index, (block, unit) in enumerate(zip(self.blocks, units, strict=True)):
            prefix = "" if len(units) == 1 else f"{unit}__" if units.count(unit) == 1 else f"{unit}{index}__"
            end = start + len(block.columns)
            own = None if self.kept is None else self.kept[(start <= self.kept) & (self.kept < end)] - start
            names += [prefix + name for name in block.names(own)]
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
        blocks = tuple(Block.restore(state.part(f"block{at}")) for at in range(state.get("blocks", int)))
        objects: dict[str, Any] = {"analyzer": [block.analyzer for block in blocks]}
        if isinstance(state.part("options").get("weighting"), dict):
            objects["weighting"] = restore_weighting(state.part("options").part("weighting"))
        if state.get("given", bool):
            if len(blocks) != 1 or not isinstance(blocks[0].columns, Vocabulary):
                raise InputError("it does not have exactly one vocabulary")
            objects["vocabulary"] = blocks[0].columns
        model = cls(params_with(**objects), blocks)
        return model.narrowed(state.array("kept", np.int32, None)) if "kept" in state else model


def _blocks(params: Params, counts: Sequence[TokenCounts], threads: int) -> list[_Learned]:
    reject_empty(max(counts, key=lambda part: part.n_tokens))
    blocks = [_block(params, analyzer, part, threads) for analyzer, part in zip(params.analyzers, counts, strict=True)]
    if not any(len(block.columns) for block, _ in blocks):
        raise NoTokenLeftError(
            f"No token is left: min_df={params.min_df} and max_df={params.max_df} pruned them all from the "
            f"{counts[0].n_texts:,} texts. Lower min_df or raise max_df (an int counts texts; a float is a share)."
        )
    return blocks


def _block(params: Params, analyzer: Analyzer, counts: TokenCounts, threads: int) -> _Learned:
    def block_of(columns: Lexicon, text_counts: Longs) -> Block:
        filled = counts.n_texts - counts.n_empty  # Lucene counts no others
        weights = idf_weights(
            params.formula, text_counts, filled if params.formula.idf == "bm25" else counts.n_texts, threads
        )
        return Block(
            with_counted_stems(analyzer, counts), params.formula, columns, weights, counts.n_tokens / max(filled, 1)
        )

    if params.buckets is not None:
        return block_of(hashed_columns(len(counts), params.formula), counts.text_counts), lambda: counts.ids
    if params.vocabulary is not None:
        places, text_counts = (
            table_of(params.vocabulary).find_all(counts.table, threads),
            np.zeros(len(params.vocabulary), np.int64),
        )
        text_counts[places[places >= 0]] = counts.text_counts[places >= 0]
        return block_of(params.vocabulary, text_counts), lambda: places
    min_df, max_df = (df * (1 if isinstance(df, int) else counts.n_texts) for df in (params.min_df, params.max_df))
    eligible = _core.places_within(counts.text_counts, min_df, max_df, threads)
    ids = counts.most_frequent(eligible, params.max_tokens, threads)
    block = block_of(
        append_tokens(Vocabulary(), counts.table, ids, threads), _core.gather(counts.text_counts, ids, threads)
    )
    return block, lambda: _core.places_of(ids, len(counts), threads)


def _side_by_side(matrices: list[SparseRows], weighting: Weighting) -> SparseRows:
    if len(matrices) == 1:
        return matrices[0]
    from scipy.sparse import hstack

    matrix = hstack([part.matrix() for part in matrices], format="csr")
    if weighting.norm:
        filled = np.maximum(sum(np.diff(part.indptr) > 0 for part in matrices), 1)
        lengths = np.sqrt(filled) if weighting.norm == "l2" else filled
        matrix.data /= np.repeat(lengths.astype(matrix.dtype), np.diff(matrix.indptr))
    return SparseRows.of(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])
