"""Texts to sparse matrices."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from lexarray import _core
from lexarray.arrays.block import Block, hashed_columns
from lexarray.arrays.counting import CountingEstimator, refuse_empty
from lexarray.arrays.estimator import plain
from lexarray.arrays.weighting import WEIGHTINGS, Weighting
from lexarray.base import options
from lexarray.base.machine import thread_count
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Ids, Sparse, Texts
from lexarray.words import passes
from lexarray.words.analyzer import Analyzer, as_analyzer
from lexarray.words.columns import open_texts
from lexarray.words.counts import Counts
from lexarray.words.lexicon import Buckets
from lexarray.words.vocabulary import Vocabulary

# Learning a weight for each bucket takes memory for each bucket.
MAX_WEIGHTED_BUCKETS = 2**26


class Vectorizer(CountingEstimator[tuple[Block, ...]]):
    """Turns each text into a sparse row with one column for each token. Columns go by falling count.

    Args:
        analyzer: how texts are cut; by default into lower-case words. A list of analyzers puts their columns
            side by side; each is pruned by itself, and has an equal share of a normalised row.
        weighting: "tfidf", count * (1 + ln((1 + N) / (1 + df))) with rows of length 1; "count"; "binary";
            "freq", with rows that sum to 1; "bm25", as in Lucene; or a `Weighting`, which has the formulas.
        max_tokens: keep only this many of the commonest tokens.
        min_df, max_df: keep tokens that at least and at most this many texts hold. A float is a share of the texts.
        sublinear_tf: use 1 + ln(count) for the count.
        buckets: hash tokens into this many columns instead of learning them.
        dtype: "float32" or "float64"; for counts also "int32" or "int64".
        threads: by default, all cores.

    >>> Vectorizer(weighting="count").fit_transform(["oak oak elm", "ash"]).toarray().tolist()
    [[2.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """

    _kind = "Vectorizer"

    def __init__(
        self,
        analyzer: Analyzer | Sequence[Analyzer] | None = None,
        *,
        weighting: str | Weighting = "tfidf",
        max_tokens: int | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        sublinear_tf: bool = False,
        buckets: int | None = None,
        dtype: DTypeLike = "float32",
        threads: int | None = None,
    ) -> None:
        self.analyzer = analyzer
        self.weighting = weighting
        self.max_tokens = max_tokens
        self.min_df = min_df
        self.max_df = max_df
        self.sublinear_tf = sublinear_tf
        self.buckets = buckets
        self.dtype = dtype
        self.threads = threads
        self._check()

    def _check(self) -> None:
        if not self._analyzers():
            raise ValueError("The list of analyzers is empty. Pass at least one, or None for words.")
        weighting = self._weighting()
        options.whole_or_none("max_tokens", self.max_tokens)
        _text_limit("min_df", self.min_df, 1)
        _text_limit("max_df", self.max_df, 1)
        options.whole_or_none(
            "buckets", self.buckets, 1, MAX_WEIGHTED_BUCKETS if weighting._is_learned else options.MAX_ID
        )
        thread_count(self.threads)
        whole_cells = weighting.term in ("count", "binary", "signed") and not (weighting.idf or weighting.norm)
        name = self.dtype if isinstance(self.dtype, str) else np.dtype(self.dtype).name
        options.choice("dtype", name, ("float32", "float64", "int32", "int64")[: 4 if whole_cells else 2])
        pruning = (
            self.max_tokens is not None or self.min_df != 1 or self.max_df != 1 or not isinstance(self.max_df, float)
        )
        if self.buckets is not None and pruning:
            raise ValueError(
                "Hashing keeps no tokens, so max_tokens, min_df and max_df cannot apply. Leave them out, or buckets."
            )
        if self.buckets is None and weighting.term == "signed":
            raise ValueError('term="signed" takes its signs from the hash. Pass buckets= too.')

    def _analyzers(self) -> list[Analyzer]:
        return list(map(as_analyzer, self.analyzer if isinstance(self.analyzer, list | tuple) else [self.analyzer]))

    def _weighting(self) -> Weighting:
        weighting = self.weighting
        if not isinstance(weighting, Weighting):
            weighting = WEIGHTINGS[options.choice("weighting", weighting, WEIGHTINGS)]
        if not options.flag("sublinear_tf", self.sublinear_tf) or weighting.term == "binary":
            return weighting
        if weighting.term != "count":
            raise ValueError(f"sublinear_tf applies to plain counts, not to {weighting.term}. Leave it out.")
        return dataclasses.replace(weighting, term="log")

    @property
    def vocabulary_(self) -> Vocabulary:
        """The column of each token, under the names that `get_feature_names_out` gives."""
        blocks = self._fitted()
        if len(blocks) == 1 and isinstance(blocks[0].columns, Vocabulary):
            return blocks[0].columns
        return Vocabulary(self.get_feature_names_out())

    @property
    def idf_(self) -> Doubles:
        weights = [block.weights for block in self._fitted() if block.weights is not None]
        if not weights:
            raise AttributeError('Only the weightings "tfidf" and "bm25" have an idf_.')
        return np.concatenate(weights)

    @property
    def blocks_(self) -> tuple[Block, ...]:
        """For each analyzer: its columns and their weights."""
        return self._fitted()

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The token of each column. With several analyzers, a name starts with its analyzer's, as in "char__ab"."""
        blocks = self._fitted()
        units = [block.analyzer.unit if isinstance(block.analyzer.unit, str) else "unit" for block in blocks]
        names: list[str] = []
        for index, (block, unit) in enumerate(zip(blocks, units, strict=True)):
            prefix = "" if len(blocks) == 1 else f"{unit}__" if units.count(unit) == 1 else f"{unit}{index}__"
            tokens = (
                (f"bucket{at}" for at in range(block.width))
                if isinstance(block.columns, Buckets)
                else block.columns.tokens
            )
            names += [prefix + token for token in tokens]
        return np.array(names, dtype=object)

    def count(self, texts: Texts) -> list[Counts]:
        if self._unlearned():
            open_texts(texts)
            texts = []
        return [counts for counts, _ in self._count(texts, keep=False)]

    def _count(self, texts: Texts, keep: bool) -> list[tuple[Counts, _core.IdRows]]:
        schemes, buckets = [one._scheme for one in self._analyzers()], Buckets(self.buckets) if self.buckets else None
        return passes.count(texts, schemes, thread_count(self.threads), buckets=buckets, keep=keep)

    def _unlearned(self) -> tuple[Block, ...] | None:
        if self.buckets is None or (weighting := self._weighting())._is_learned:
            return None
        return tuple(
            Block(analyzer, weighting, hashed_columns(self.buckets, weighting)) for analyzer in self._analyzers()
        )

    def _learn(self, counts: Sequence[Counts]) -> tuple[Block, ...]:
        return tuple(block for block, _ in self._blocks(counts))

    def _blocks(self, counts: Sequence[Counts]) -> list[tuple[Block, Ids]]:
        """Each analyzer's block, and the ids in its counts of the block's columns."""
        refuse_empty(max(counts, key=lambda part: part._n_tokens))
        weighting, threads, blocks = self._weighting(), thread_count(self.threads), []
        for analyzer, part in zip(self._analyzers(), counts, strict=True):
            ids = part._ids if self.buckets else self._chosen(part)
            columns = Buckets(len(ids)) if self.buckets else Vocabulary()._plus(part._table, ids, threads)
            weights = weighting._column_weights(_core.gather(part._text_counts, ids, threads), part.n_texts, threads)
            blocks.append((Block(analyzer, weighting, columns, weights, part._n_tokens / part.n_texts), ids))
        if not any(len(ids) for _, ids in blocks):
            raise ValueError(
                f"No token is left: min_df={self.min_df} and max_df={self.max_df} pruned them all from the "
                f"{counts[0].n_texts:,} texts. Lower min_df or raise max_df (an int counts texts; a float is a share)."
            )
        return blocks

    def _chosen(self, counts: Counts) -> Ids:
        least, most = (
            _text_limit("min_df", self.min_df, counts.n_texts),
            _text_limit("max_df", self.max_df, counts.n_texts),
        )
        threads = thread_count(self.threads)
        return counts._ranked(_core.places_within(counts._text_counts, least, most, threads), self.max_tokens, threads)

    def _omits_tokens(self, model: tuple[Block, ...], counts: Sequence[Counts]) -> bool:
        return any(block.width < len(part._table) for block, part in zip(model, counts, strict=True))

    def transform(self, texts: Texts) -> Sparse:
        """A scipy.sparse.csr_array with a row for each text and sorted indices."""
        blocks, threads = self._fitted(), thread_count(self.threads)
        writers = [block.writer(self.dtype, threads) for block in blocks]
        routes = [
            passes.Route(block.analyzer._scheme, block.columns, collector=writer.collector)
            for block, writer in zip(blocks, writers, strict=True)
        ]
        passes.number(texts, routes, threads)
        return _side_by_side([writer.finish() for writer in writers], blocks[0].weighting)

    def fit_transform(self, texts: Texts, y: object = None) -> Sparse:
        """As `fit` and then `transform`, but each text is read and analysed once."""
        self._check()
        if self._unlearned():
            return self.fit([]).transform(texts)
        threads = thread_count(self.threads)
        counts, kept = zip(*self._count(texts, keep=True), strict=True)
        blocks = self._blocks(counts)
        matrices = [
            block.writer(self.dtype, threads).matrix_of(rows, _core.places_of(ids, len(part), threads))
            for (block, ids), part, rows in zip(blocks, counts, kept, strict=True)
        ]
        self._adopt(tuple(block for block, _ in blocks), counts)
        return _side_by_side(matrices, self._weighting())

    def _state(self) -> State:
        blocks = self._fitted()
        names = "max_tokens", "min_df", "max_df", "sublinear_tf", "buckets"
        settings = {name: plain(getattr(self, name)) for name in names} | {"dtype": np.dtype(self.dtype).name}
        settings["weighting"] = vars(self.weighting) if isinstance(self.weighting, Weighting) else self.weighting
        state = State({"options": settings, "blocks": len(blocks)})
        for index, block in enumerate(blocks):
            state.put(f"block{index}", block.state())
        return state

    @classmethod
    def _restored(cls, state: State) -> Self:
        settings = dict(state.settings["options"])
        if isinstance(settings["weighting"], dict):
            settings["weighting"] = Weighting(**settings["weighting"])
        return cls.of_blocks(
            [Block.restore(state.part(f"block{at}")) for at in range(state.settings["blocks"])], **settings
        )

    @classmethod
    def of_blocks(cls, blocks: Sequence[Block], **settings: Any) -> Self:
        """A vectorizer that is fitted with columns and weights from elsewhere."""
        vectorizer = cls(blocks[0].analyzer if len(blocks) == 1 else [block.analyzer for block in blocks], **settings)
        vectorizer._model = tuple(blocks)
        return vectorizer


def _text_limit(name: str, value: float, n_texts: int) -> float:
    if isinstance(value, numbers.Integral):
        return options.whole(name, value, int(name == "max_df"), 2**63 - 1)
    return options.number(f"{name}, unless it is a whole number of texts,", value, 0, 1) * n_texts


def _side_by_side(matrices: list[Sparse], weighting: Weighting) -> Sparse:
    if len(matrices) == 1:
        return matrices[0]
    from scipy.sparse import hstack

    matrix = hstack(matrices, format="csr")
    if weighting.norm:
        filled = np.maximum(sum(np.diff(part.indptr) > 0 for part in matrices), 1)
        lengths = np.sqrt(filled) if weighting.norm == "l2" else filled
        matrix.data /= np.repeat(lengths.astype(matrix.dtype), np.diff(matrix.indptr))
    return matrix
