"""A fitted Vectorizer: its plan, and a block of columns for each analyzer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, with_counted_stems
from lexarray.arrays.block import Block, hashed_columns
from lexarray.arrays.counting import options_of, refuse_empty
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.arrays.vectorizer_plan import VectorizerPlan
from lexarray.arrays.weighting import Weighting, idf_weights
from lexarray.base.errors import InputError
from lexarray.base.options import MAX_ID, check_bool
from lexarray.base.state import State
from lexarray.base.types import Ids, Longs, Texts
from lexarray.words import passes
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Lexicon, Vocabulary, append_tokens, table_of

# A block, and a function that gives the column of each of the ids that were counted, or -1.
_Learned: TypeAlias = tuple[Block, Callable[[], Ids]]


class NoTokenLeftError(InputError):
    """Pruning removed every column."""


@dataclass(frozen=True, eq=False)
class VectorizerModel:
    plan: VectorizerPlan
    blocks: tuple[Block, ...]
    kept: Ids | None = None  # the only columns to give, if they are few among billions of buckets

    @classmethod
    def of_blocks(cls, blocks: Sequence[Block], options: dict[str, Any]) -> Self:
        plan = VectorizerPlan.checked(options | {"analyzer": [block.analyzer for block in blocks], "vocabulary": None})
        return cls(plan, tuple(blocks))

    @classmethod
    def learned(cls, plan: VectorizerPlan, counts: Sequence[TokenCounts], threads: int) -> Self:
        if not plan.learns:
            columns = plan.vocabulary or hashed_columns(plan.buckets or 0, plan.cells)
            analyzers = map(with_counted_stems, plan.analyzers, counts) if counts else plan.analyzers
            return cls(plan, tuple(Block(analyzer, plan.cells, columns) for analyzer in analyzers))
        return cls(plan, tuple(block for block, _ in _blocks(plan, counts, threads)))

    @classmethod
    def learned_from(
        cls, plan: VectorizerPlan, texts: Texts, threads: int
    ) -> tuple[Self, Sequence[TokenCounts], SparseRows]:
        """The model, the counts and the texts' matrix, from one reading."""
        counts, kept = zip(*plan.count_keeping(texts, threads), strict=True)
        blocks = _blocks(plan, counts, threads)
        matrices = [
            block.writer(plan.dtype, threads).add_all(rows, column_of_each()).take()
            for (block, column_of_each), rows in zip(blocks, kept, strict=True)
        ]
        return cls(plan, tuple(block for block, _ in blocks)), counts, _side_by_side(matrices, plan.cells)

    @property
    def width(self) -> int:
        return sum(len(block.columns) for block in self.blocks) if self.kept is None else len(self.kept)

    def narrowed(self, kept: Ids) -> Self:
        """With only these of its buckets as columns."""
        is_sorted = len(kept) and (np.diff(kept, prepend=-1) > 0).all()
        if self.plan.buckets is None or not (is_sorted and kept[-1] < self.width <= MAX_ID):
            raise InputError("its buckets are out of order, or too many")
        return replace(self, kept=kept)

    def omits(self, counts: Sequence[TokenCounts]) -> bool:
        if self.plan.vocabulary is not None and counts:
            return bool((table_of(self.plan.vocabulary).find_all(counts[0].table, 1) < 0).any())
        return any(len(block.columns) < len(part.table) for block, part in zip(self.blocks, counts, strict=True))

    def transform(self, texts: Texts, threads: int) -> SparseRows:
        writers = [block.writer(self.plan.dtype, threads) for block in self.blocks]
        routes = [
            passes.Route(scheme_of(block.analyzer), block.columns, collector=writer.collector)
            for block, writer in zip(self.blocks, writers, strict=True)
        ]
        passes.number(texts, routes, threads)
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
        settings = {
            name: value for name, value in options_of(self.plan).items() if name not in ("analyzer", "vocabulary")
        }
        if isinstance(self.plan.weighting, Weighting):
            settings["weighting"] = vars(self.plan.weighting)
        state = State({"options": settings, "blocks": len(self.blocks), "given": self.plan.vocabulary is not None})
        if self.kept is not None:
            state.arrays["kept"] = self.kept
        for index, block in enumerate(self.blocks):
            state.put(f"block{index}", block.state())
        return state

    @classmethod
    def restore(cls, state: State) -> Self:
        settings = state.part("options").pick(VectorizerPlan.__dataclass_fields__.keys() - {"analyzer", "vocabulary"})
        if isinstance(settings["weighting"], dict):
            settings["weighting"] = Weighting(**State(settings["weighting"]).pick(Weighting.__dataclass_fields__))
        blocks = [Block.restore(state.part(f"block{at}")) for at in range(state.get("blocks", int))]
        model = cls.of_blocks(blocks, settings)
        if "kept" in state:
            return model.narrowed(state.array("kept", np.int32, None))
        if not check_bool("given", state.get("given")):
            return model
        if len(blocks) > 1 or not isinstance(blocks[0].columns, Vocabulary):
            raise InputError("it has no one vocabulary")
        return replace(model, plan=replace(model.plan, vocabulary=blocks[0].columns))


def _blocks(plan: VectorizerPlan, counts: Sequence[TokenCounts], threads: int) -> list[_Learned]:
    refuse_empty(max(counts, key=lambda part: part.n_tokens))
    blocks = [_block(plan, analyzer, part, threads) for analyzer, part in zip(plan.analyzers, counts, strict=True)]
    if not any(len(block.columns) for block, _ in blocks):
        raise NoTokenLeftError(
            f"No token is left: min_df={plan.min_df} and max_df={plan.max_df} pruned them all from the "
            f"{counts[0].n_texts:,} texts. Lower min_df or raise max_df (an int counts texts; a float is a share)."
        )
    return blocks


def _block(plan: VectorizerPlan, analyzer: Analyzer, counts: TokenCounts, threads: int) -> _Learned:
    def block_of(columns: Lexicon, text_counts: Longs) -> Block:
        filled = counts.n_texts - counts.n_empty  # Lucene counts no others
        weights = idf_weights(plan.cells, text_counts, filled if plan.cells.idf == "bm25" else counts.n_texts, threads)
        return Block(
            with_counted_stems(analyzer, counts), plan.cells, columns, weights, counts.n_tokens / max(filled, 1)
        )

    if plan.buckets is not None:
        return block_of(hashed_columns(len(counts), plan.cells), counts.text_counts), lambda: counts.ids
    if plan.vocabulary is not None:
        places, text_counts = (
            table_of(plan.vocabulary).find_all(counts.table, threads),
            np.zeros(len(plan.vocabulary), np.int64),
        )
        text_counts[places[places >= 0]] = counts.text_counts[places >= 0]
        return block_of(plan.vocabulary, text_counts), lambda: places
    eligible = _core.places_within(counts.text_counts, *plan.text_limits(counts.n_texts), threads)
    ids = counts.most_frequent(eligible, plan.max_tokens, threads)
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
