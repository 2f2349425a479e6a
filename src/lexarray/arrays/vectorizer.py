"""Texts to sparse matrices."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.block import Block
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.counting import CountingEstimator
from lexarray.arrays.fixed_vocabulary import kept_whole
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.arrays.vectorizer_model import VectorizerModel
from lexarray.arrays.vectorizer_plan import VectorizerPlan
from lexarray.arrays.weighting import Weighting
from lexarray.base.machine import thread_count
from lexarray.base.types import Array, Doubles, Sparse, Texts
from lexarray.words.vocabulary import Vocabulary


class Vectorizer(CountingEstimator[VectorizerPlan, VectorizerModel]):
    """Turns each text into a sparse row with one column for each token. Learned ones go by falling count.

    Args:
        analyzer: how texts are cut; by default into lower-case words. A list of analyzers puts their columns
            side by side; each is pruned by itself, and has an equal share of a normalised row.
        weighting: "tfidf", count * (1 + ln((1 + N) / (1 + df))) with rows of length 1; "count"; "binary";
            "freq", with rows that sum to 1; "bm25", as in Lucene (for queries, use `lx.Index`); or a `Weighting`,
            which has the formulas.
        max_tokens: keep only this many of the commonest tokens.
        min_df, max_df: keep tokens that at least and at most this many texts hold. A float is a share of the texts.
        sublinear_tf: use 1 + ln(count) for the count.
        vocabulary: the tokens of the columns, in order, instead of learning them. Only an idf is then learned.
        buckets: hash tokens into this many columns instead of learning them.
        dtype: "float32" or "float64"; for counts also "int32" or "int64".
        threads: by default, all cores.

    >>> Vectorizer(weighting="count").fit_transform(["oak oak elm", "ash"]).toarray().tolist()
    [[2.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """

    _kind, _plan_type, _model_type = "Vectorizer", VectorizerPlan, VectorizerModel

    def __init__(
        self,
        analyzer: Analyzer | Sequence[Analyzer] | None = None,
        *,
        weighting: str | Weighting = "tfidf",
        max_tokens: int | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        sublinear_tf: bool = False,
        vocabulary: Iterable[str] | None = None,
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
        self.vocabulary = kept_whole(vocabulary)
        self.buckets = buckets
        self.dtype = dtype
        self.threads = threads
        self._check()

    @classmethod
    def _converted(cls, block: Block, **options: Any) -> Self:
        """One that is fitted with columns and weights from elsewhere."""
        converted = cls()._take(VectorizerModel.of_blocks([block], cls._defaults() | options))
        converted._note_loaded()
        return converted

    @property
    def vocabulary_(self) -> Vocabulary:
        """The column of each token, under the names that `get_feature_names_out` gives."""
        model = self._fitted()
        if len(model.blocks) == 1 and isinstance(model.blocks[0].columns, Vocabulary):
            return model.blocks[0].columns
        return Vocabulary(model.names())

    @property
    def idf_(self) -> Doubles:
        """The weight of each column."""
        weights = [block.weights for block in self._fitted().blocks if block.weights is not None]
        if not weights:
            raise AttributeError('Only the weightings "tfidf" and "bm25" have an idf_.')
        return np.concatenate(weights)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The token of each column. With several analyzers, a name starts with its analyzer's, as in "char__ab"."""
        return np.array(self._fitted().names(), dtype=object)

    @accepts_xy
    def transform(self, texts: Texts) -> Sparse:
        """A scipy.sparse.csr_array with a row for each text and sorted indices."""
        return self._rows(texts, fitting=False).matrix()

    @accepts_xy
    def fit_transform(self, texts: Texts, y: object = None) -> Sparse:
        """As `fit` and then `transform`, but each text is read and analysed once."""
        return self._rows(texts, fitting=True).matrix()

    def _rows(self, texts: Texts, fitting: bool) -> SparseRows:
        if not fitting:
            return self._fitted().transform(texts, thread_count(self.threads))
        if not (plan := self._plan()).learns:
            return self._rows(self._fit_without_learning(plan, texts), fitting=False)
        model, counts, matrix = VectorizerModel.learned_from(plan, texts, thread_count(self.threads))
        self._adopt(model, counts)
        return matrix
