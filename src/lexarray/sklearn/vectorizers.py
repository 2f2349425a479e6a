"""Subclasses of scikit-learn's vectorizers that count in the C++ core, with the same results.

The originals still check the options, warn, and compute TF-IDF. Three private methods are overridden:
`_count_vocab`, which here also prunes and sorts, and `_limit_features` and `_sort_features`, which then
have nothing left to do. If scikit-learn stopped calling any of them, the results would still be right.
"""

import copy
import itertools
import numbers
from typing import Any, TypeVar

import numpy as np
import sklearn
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import text as original
from sklearn.utils.validation import check_is_fitted

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.block import Block, hashed_columns
from lexarray.arrays.vectorizer import Vectorizer, vectorizer_from_blocks
from lexarray.arrays.weighting import CsrBuilder, Weighting
from lexarray.base.errors import InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import MAX_ID, check_strings, short_repr
from lexarray.base.types import Ids, Sparse, Texts
from lexarray.words import passes
from lexarray.words.batching import RowReader
from lexarray.words.columns import reject_dataframe, single_string_message
from lexarray.words.compatible_schemes import SKLEARN_PATTERN, SklearnScheme
from lexarray.words.scheme import MAX_NGRAM
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Vocabulary

Model = TypeVar("Model")
# If a subclass overrides one of these, the original code must run.
_HOOKS = (
    "decode build_analyzer build_preprocessor build_tokenizer _white_spaces _word_ngrams _char_ngrams "
    "_char_wb_ngrams _get_hasher _count_vocab _limit_features _sort_features"
).split()
_EXACT_DTYPES = (np.float32, np.float64, np.int32, np.int64)


class CountVectorizer(original.CountVectorizer):  # type: ignore[misc]
    """A faster `sklearn.feature_extraction.text.CountVectorizer`. See there for the options."""

    def fit_transform(self, raw_documents: Texts, y: object = None) -> Sparse:
        """Learns the vocabulary and counts the tokens, in one pass.

        Args:
            raw_documents: the texts.
            y: ignored.

        Returns:
            The document-term matrix.
        """
        _check_documents(raw_documents)
        return super().fit_transform(raw_documents, y)

    def transform(self, raw_documents: Texts) -> Sparse:
        """Counts the tokens that are in the fitted vocabulary.

        Args:
            raw_documents: the texts.

        Returns:
            The document-term matrix.
        """
        _check_documents(raw_documents)
        return super().transform(raw_documents)

    def to_native(self) -> Vectorizer:
        """Converts this to lexarray's own class, which can be saved without pickle.

        Returns:
            An `lx.Vectorizer` with the same columns and values.
        """
        return self._to_vectorizer(Weighting("binary" if self.binary else "count"), None, self.dtype)

    def _to_vectorizer(self, weighting: Weighting, weights: Any, dtype: Any) -> Vectorizer:
        vocabulary = Vocabulary(check_strings("The vocabulary", self.get_feature_names_out()))
        block = Block(_any_analyzer(self, CountVectorizer), weighting, vocabulary, weights)
        return vectorizer_from_blocks([block], weighting=weighting, dtype=dtype)

    def _count_vocab(self, raw_documents: Texts, fixed_vocab: bool) -> tuple[dict[str, int], Sparse]:
        if (fixed_vocab and _is_tiny(raw_documents)) or not _is_native(self, CountVectorizer):
            return super()._count_vocab(raw_documents, fixed_vocab)  # type: ignore[no-any-return]
        threads = thread_count(None)
        scheme = scheme_of(_native_analyzer(self))
        documents, reader = _open_documents(self, raw_documents)
        if fixed_vocab:
            vocabulary = self.vocabulary_
            tokens, rows = passes.intern(documents, scheme, threads, reader)
            columns = np.fromiter(map(vocabulary.get, tokens, itertools.repeat(-1)), np.int32, len(tokens))
        else:
            ((counts, rows),) = passes.count(documents, [scheme], threads, keep=True, reader=reader)
            ids = self._select_features(counts, threads)
            columns = _core.invert_ids(ids, len(counts), threads)
            ids = counts.sort_by_first_seen(ids)  # the order of the original's dictionary
            vocabulary = dict(zip(counts.table.tokens(ids), columns[ids].tolist(), strict=True))
        builder = CsrBuilder(len(vocabulary), Weighting(), self.dtype, threads)
        return vocabulary, _as_configured_sparse(builder.add_all(rows, columns).finish())

    def _select_features(self, counts: TokenCounts, threads: int) -> Ids:
        """The ids of the tokens that are kept, in alphabetical order."""
        if not len(counts):
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        min_df: Any = self.min_df if isinstance(self.min_df, numbers.Integral) else self.min_df * counts.n_texts
        max_df: Any = self.max_df if isinstance(self.max_df, numbers.Integral) else self.max_df * counts.n_texts
        if max_df < min_df:
            raise ValueError("max_df corresponds to < documents than min_df")
        ids = counts.table.rank(_core.indices_between(counts.text_counts, min_df, max_df, threads), None, threads)
        if not len(ids):
            raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
        if self.max_features is None or len(ids) <= self.max_features:
            return ids
        # NumPy's unstable sort breaks the ties, so it must get the same array as in the original, dtype included.
        sum_dtype = np.zeros(1, self.dtype).sum().dtype
        totals = (counts.text_counts if self.binary else counts.occurrences)[ids].astype(sum_dtype)
        return ids[np.sort(np.argsort(-totals)[: self.max_features])]

    def _limit_features(self, matrix: Sparse, *args: Any, **kwargs: Any) -> Sparse:
        return matrix if _is_native(self, CountVectorizer) else super()._limit_features(matrix, *args, **kwargs)

    def _sort_features(self, matrix: Sparse, vocabulary: dict[str, int]) -> Sparse:
        return matrix if _is_native(self, CountVectorizer) else super()._sort_features(matrix, vocabulary)


class TfidfVectorizer(original.TfidfVectorizer, CountVectorizer):  # type: ignore[misc]
    """A faster `sklearn.feature_extraction.text.TfidfVectorizer`. See there for the options."""

    def to_native(self) -> Vectorizer:
        """Converts this to lexarray's own class, which can be saved without pickle.

        Returns:
            An `lx.Vectorizer` with the same columns and values.
        """
        check_is_fitted(self)
        term = "binary" if self.binary else "log" if self.sublinear_tf else "count"
        idf = ("smooth" if self.smooth_idf else "plain") if self.use_idf else None
        # Without smoothing, a token of a fixed vocabulary that is in no text has an infinite weight.
        weights = np.nan_to_num(np.array(self.idf_, np.float64), posinf=0, neginf=0) if idf else None
        return self._to_vectorizer(Weighting(term, idf, self.norm), weights, _float_dtype(self.dtype))


class HashingVectorizer(original.HashingVectorizer, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """A faster `sklearn.feature_extraction.text.HashingVectorizer`. See there for the options."""

    def fit(self, X: Texts, y: object = None) -> Any:
        """Only checks the options, since hashing learns nothing.

        Args:
            X: the texts.
            y: ignored.

        Returns:
            This vectorizer.
        """
        _check_documents(X)
        return super().fit(X, y)

    def transform(self, X: Texts) -> Sparse:
        """Hashes the tokens and counts them.

        Args:
            X: the texts.

        Returns:
            The document-term matrix, with `n_features` columns.
        """
        _check_documents(X)
        fits_int32 = isinstance(self.n_features, numbers.Integral) and 0 < int(self.n_features) < MAX_ID
        if not (fits_int32 and self.norm in (None, "l1", "l2") and _is_native(self, HashingVectorizer)):
            return super().transform(X)
        threads = thread_count(None)
        scheme = scheme_of(_native_analyzer(self))
        documents, reader = _open_documents(self, X)
        columns = hashed_columns(self.n_features, self._weighting())
        builder = CsrBuilder(len(columns), self._weighting(), self._result_dtype(), threads)
        passes.encode(documents, [passes.Pipeline(scheme, columns)], threads, reader, [builder.collector])
        matrix = builder.finish()
        return _as_configured_sparse(matrix) if matrix.shape[0] else super().transform([])

    def to_native(self) -> Vectorizer:
        """Converts this to lexarray's own class, which can be saved without pickle.

        Returns:
            An `lx.Vectorizer` with the same columns and values.
        """
        analyzer = _any_analyzer(self, HashingVectorizer)
        return Vectorizer(analyzer, weighting=self._weighting(), buckets=self.n_features, dtype=self._result_dtype())

    def _weighting(self) -> Weighting:
        return Weighting("binary" if self.binary else "signed" if self.alternate_sign else "count", norm=self.norm)

    def _result_dtype(self) -> Any:
        return _float_dtype(self.dtype) if self.norm else self.dtype


_DROP_INS = {getattr(original, cls.__name__): cls for cls in (CountVectorizer, HashingVectorizer, TfidfVectorizer)}


def from_original(model: Model) -> Model:
    """Replaces scikit-learn's vectorizers with lexarray's, which have the same attributes.

    Args:
        model: a vectorizer, or a pipeline that contains one.

    Returns:
        A deep copy, which is fitted if `model` is.

    Raises:
        InputTypeError: if `model` contains no vectorizer.
    """
    return _replace_classes(model, _DROP_INS)


def to_original(model: Model) -> Model:
    """Replaces lexarray's vectorizers with scikit-learn's, for tools that know only those, such as skl2onnx.

    Args:
        model: a vectorizer, or a pipeline that contains one.

    Returns:
        A deep copy, which is fitted if `model` is.

    Raises:
        InputTypeError: if `model` contains no vectorizer.
    """
    return _replace_classes(model, {ours: theirs for theirs, ours in _DROP_INS.items()})


def _replace_classes(model: Model, replacements: dict[Any, Any]) -> Model:
    memo: dict[int, Any] = {}  # deepcopy records every object that it copies here
    copied = copy.deepcopy(model, memo)
    vectorizers = [part for part in memo.values() if type(part) in (*replacements, *replacements.values())]
    if not vectorizers:
        remedy = "Pass a CountVectorizer, TfidfVectorizer or HashingVectorizer (not a subclass), or a pipeline with one"
        raise InputTypeError(f"{short_repr(model)} contains no supported vectorizer. {remedy}.")
    for vectorizer in vectorizers:
        vectorizer.__class__ = replacements.get(type(vectorizer), type(vectorizer))
    return copied


def _float_dtype(dtype: Any) -> Any:
    return np.float32 if np.dtype(dtype) == np.float32 else np.float64


def _as_configured_sparse(matrix: Sparse) -> Sparse:
    return matrix if sklearn.get_config().get("sparse_interface") == "sparray" else csr_matrix(matrix)


def _check_documents(documents: Texts) -> None:
    reject_dataframe(documents, ValueError)
    if isinstance(documents, str):
        remedy = single_string_message(documents)
        raise ValueError(f"Iterable over raw text documents expected, string object received. {remedy}")


def _is_native(vectorizer: Any, base: type) -> bool:
    """Whether the core supports these options, and no method of `base` that it replaces is overridden."""
    orders = vectorizer.ngram_range
    return (
        vars(vectorizer).keys().isdisjoint(_HOOKS)
        and all(getattr(type(vectorizer), hook, None) is getattr(base, hook, None) for hook in _HOOKS)
        and vectorizer.analyzer in ("word", "char", "char_wb")
        and vectorizer.tokenizer is None
        and vectorizer.preprocessor is None
        and vectorizer.strip_accents in (None, "ascii", "unicode")
        and (vectorizer.analyzer != "word" or isinstance(vectorizer.token_pattern, str))
        and all(isinstance(order, numbers.Integral) and not isinstance(order, bool) for order in orders)
        and 1 <= orders[0] <= orders[1] <= MAX_NGRAM
        and np.dtype(vectorizer.dtype) in _EXACT_DTYPES
        and vectorizer.dtype is not None
    )


def _is_tiny(documents: Texts) -> bool:
    """Whether scikit-learn would finish before the core is set up."""
    is_few = type(documents) is list and 0 < len(documents) < 10 and set(map(type, documents)) == {str}
    return is_few and sum(map(len, documents)) < 500


def _native_analyzer(vectorizer: Any) -> Analyzer:
    vectorizer.build_analyzer()  # for its errors and its warning about stop words
    by_word = vectorizer.analyzer == "word"
    pattern = vectorizer.token_pattern if by_word else SKLEARN_PATTERN
    scheme = SklearnScheme(analyzer=vectorizer.analyzer, pattern=pattern, strip_accents=vectorizer.strip_accents)
    stop_words = [word for word in vectorizer.get_stop_words() or () if isinstance(word, str)] if by_word else []
    return Analyzer(scheme, lower=bool(vectorizer.lowercase), stop_words=stop_words, ngrams=vectorizer.ngram_range)


def _any_analyzer(vectorizer: Any, base: type) -> Analyzer:
    """The native analyzer if there is one. Otherwise, one that calls scikit-learn's."""
    if _is_native(vectorizer, base) and vectorizer.input == "content":
        return _native_analyzer(vectorizer)
    return Analyzer(SklearnScheme(function=vectorizer.build_analyzer()), lower=False)


def _open_documents(vectorizer: Any, documents: Texts) -> tuple[Texts, RowReader]:
    """The documents as the core takes them, and a reader that decodes those that are not str as the original does."""

    def read(document: Any, row: int) -> str:
        try:
            text = vectorizer.decode(document)
            if not isinstance(text, str):
                vectorizer.build_analyzer()(text)  # raises what the original raises
                raise InputTypeError("expected a string")
        except UnicodeError as error:
            error.add_note(f"In row {row}. Set encoding= to the text's real encoding.")
            raise
        except (AttributeError, TypeError, ValueError) as error:  # scikit-learn's; the type is kept
            cause = str(error).rstrip(".")
            message = f"Row {row} is {short_repr(document)}, not a text: {cause}. Replace it, as with .fillna('')."
            raise type(error)(message) from error
        return text

    if vectorizer.input != "content":
        documents = map(read, documents, itertools.count())
    # Only a pandas column without missing values can be read from its Arrow buffers.
    elif getattr(documents, "hasnans", True):
        documents = iter(documents)
    return documents, RowReader(read)
