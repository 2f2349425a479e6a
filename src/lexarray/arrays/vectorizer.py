"""Converts texts to sparse matrices."""

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lexarray.analysis.analyzer import Analyzer, as_analyzer, preserving_tokens
from lexarray.arrays.block import Block
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.counting import CountingEstimator
from lexarray.arrays.estimator import Params, adopt_loaded, option, params_of, threads_option
from lexarray.arrays.fixed_vocabulary import listed_tokens, materialize
from lexarray.arrays.vectorizer_model import VectorizerModel
from lexarray.arrays.weighting import WEIGHTINGS, Weighting, is_learned
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.types import Array, Doubles, Sparse, Texts
from lexarray.words.vocabulary import Vocabulary

MAX_WEIGHTED_BUCKETS = 2**26  # the idf needs memory for every bucket
_FLOAT_TYPES, _INT_TYPES = ("float32", "float64"), ("int32", "int64")


def _check_weighting(name: str, value: object) -> str | Weighting:
    return value if isinstance(value, Weighting) else options.check_choice(name, value, WEIGHTINGS)


def _check_document_frequency(name: str, value: object) -> float:
    """An int is a number of texts, and a float is a fraction of them."""
    if isinstance(value, numbers.Integral):
        return options.check_int(name, value, int(name == "max_df"), 2**63 - 1)
    return options.check_number(f"{name}, unless it is an integer count of texts,", value, 0, 1)


def _formula(weighting: str | Weighting, sublinear_tf: bool) -> Weighting:
    formula = weighting if isinstance(weighting, Weighting) else WEIGHTINGS[weighting]
    if sublinear_tf and formula.term not in ("count", "binary"):
        raise InputError(f"sublinear_tf applies to plain counts, not to {formula.term}. Remove it.")
    return replace(formula, term="log") if sublinear_tf and formula.term == "count" else formula


@dataclass(eq=False, repr=False)
class Vectorizer(CountingEstimator[VectorizerModel]):
    """Turns each text into a sparse row with a column for each token. Learned columns are ordered by frequency.

    Args:
        analyzer: how texts are tokenized. By default, into lowercase words. A list of analyzers concatenates their
            columns. Each is pruned separately, and contributes equally to the norm of a normalized row.
        weighting: "tfidf" is count * (1 + ln((1 + N) / (1 + df))), with L2-normalized rows. "count" and "binary" are
            unweighted. "freq" has rows that sum to 1. "bm25" is as in Lucene (to answer queries, use `lx.Index`).
            A `Weighting` gives other combinations, and documents the formulas.
        max_tokens: keep only this many of the most frequent tokens.
        min_df: the minimum document frequency of a token. An int is a number of texts, and a float is a fraction.
        max_df: the maximum document frequency of a token, likewise.
        sublinear_tf: replace each count with 1 + ln(count).
        vocabulary: the tokens of the columns in order, instead of learning them. Only the idf is then learned.
        buckets: hash the tokens into this many columns instead of learning a vocabulary.
        dtype: "float32" or "float64". Unweighted counts may also be "int32" or "int64".
        threads: the number of threads. By default, all cores are used.

    Raises:
        InputError: an option has an invalid value, or conflicts with another.
        InputTypeError: an option has the wrong type.

    >>> Vectorizer(weighting="count").fit_transform(["oak oak elm", "ash"]).toarray().tolist()
    [[2.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """

    _model_type = VectorizerModel

    analyzer: Analyzer | Sequence[Analyzer] | None = option(None, saved=False)
    _: KW_ONLY
    weighting: str | Weighting = option("tfidf", _check_weighting)
    max_tokens: int | None = option(None, options.check_int)
    min_df: float = option(1, _check_document_frequency)
    max_df: float = option(1.0, _check_document_frequency)
    sublinear_tf: bool = option(False, options.check_bool)
    vocabulary: Iterable[str] | None = option(None, saved=False)
    buckets: int | None = option(None, options.check_int)
    dtype: DTypeLike = option("float32")
    threads: int | None = threads_option()

    def __post_init__(self) -> None:
        self.vocabulary = materialize(self.vocabulary)
        super().__post_init__()

    def _resolve(self, params: Params) -> None:
        given = params.analyzer if isinstance(params.analyzer, list | tuple) else [params.analyzer]
        analyzers = list(map(as_analyzer, given))
        if not analyzers:
            raise InputError("The list of analyzers is empty. Pass at least one, or None for words.")
        if params.vocabulary is not None:
            if len(analyzers) > 1:
                raise InputError("A vocabulary lists the columns of one analyzer. Use a Vectorizer for each.")
            if not (isinstance(params.vocabulary, Vocabulary) and len(params.vocabulary)):
                params.vocabulary = Vocabulary(listed_tokens(params.vocabulary, analyzers[0]))
            analyzers = [preserving_tokens(analyzers[0], params.vocabulary)]
        params.analyzers, params.analyzer = analyzers, analyzers if len(analyzers) > 1 else analyzers[0]
        params.formula = formula = _formula(params.weighting, params.sublinear_tf)
        params.needs_texts = is_learned(formula) or (params.buckets is None and params.vocabulary is None)

        is_integral = formula.term in ("count", "binary", "signed") and not (formula.idf or formula.norm)
        dtype = np.dtype(params.dtype).name if isinstance(params.dtype, type | np.dtype | None) else params.dtype
        params.dtype = options.check_choice("dtype", dtype, _FLOAT_TYPES + _INT_TYPES if is_integral else _FLOAT_TYPES)
        if is_learned(formula):
            options.check_optional_int("buckets", params.buckets, 1, MAX_WEIGHTED_BUCKETS)
        no_pruning = {"max_tokens": None, "min_df": params.min_df if params.min_df == 1 else 1, "max_df": 1.0}
        options.reject_combination("buckets", params, **no_pruning)
        options.reject_combination("vocabulary", params, buckets=None, **no_pruning)
        if params.buckets is None and formula.term == "signed":
            raise InputError('term="signed" takes its signs from the hash. Pass buckets= too.')

    @property
    def vocabulary_(self) -> Vocabulary:
        """The column of each token. The tokens are named as by `get_feature_names_out`."""
        return self._fitted().vocabulary

    @property
    def idf_(self) -> Doubles:
        """The inverse document frequency of each column."""
        weights = [block.weights for block in self._fitted().blocks if block.weights is not None]
        if not weights:
            raise AttributeError('Only the weightings "tfidf" and "bm25" have an idf_.')
        return np.concatenate(weights)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Returns the name of each column.

        Args:
            input_features: ignored. It exists for scikit-learn's pipelines.

        Returns:
            An object array of tokens. With several analyzers, each has its analyzer's unit as a prefix: "char__ab".

        Raises:
            NotFittedError: the vectorizer has not been fitted.
        """
        return np.fromiter(names := self._fitted().names(), object, len(names))

    @accepts_xy
    def transform(self, texts: Texts) -> Sparse:
        """Vectorizes texts. Tokens that have no column are ignored.

        Args:
            texts: strings or token lists.

        Returns:
            A `scipy.sparse.csr_array` with one row for each text, and sorted indices.

        Raises:
            NotFittedError: the vectorizer has not been fitted.
        """
        return self._fitted().transform(texts, thread_count(self.threads)).matrix()

    @accepts_xy
    def fit_transform(self, texts: Texts, y: object = None) -> Sparse:
        """Equals `fit` followed by `transform`, but reads and tokenizes each text only once.

        Args:
            texts: strings or token lists.
            y: ignored. It exists for scikit-learn's pipelines.

        Returns:
            A `scipy.sparse.csr_array` with one row for each text, and sorted indices.

        Raises:
            InputError: an option is invalid, the texts have no tokens, or pruning leaves none.
        """
        return self._fit_transform(texts).matrix()


def vectorizer_from_blocks(blocks: Sequence[Block], **params: Any) -> Vectorizer:
    """A fitted Vectorizer with columns and weights that were learned elsewhere, such as by scikit-learn."""
    vectorizer = Vectorizer([block.analyzer for block in blocks], **params)
    return adopt_loaded(vectorizer, VectorizerModel(params_of(vectorizer), tuple(blocks)))
