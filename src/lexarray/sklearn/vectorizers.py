"""scikit-learn's vectorizers, with the same answers and the counting done natively.

The originals still check the options, warn, and compute TF-IDF. Three private methods are replaced:
`_count_vocab`, which here also prunes and sorts, and `_limit_features` and `_sort_features`, which then
have nothing left to do. Were scikit-learn to stop calling any of them, results would stay right.
"""

import itertools
import numbers
from typing import Any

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

# If a subclass replaces one of these, only the original code gives its answer.
_STEPS = (
    "decode build_analyzer build_preprocessor build_tokenizer _white_spaces _word_ngrams _char_ngrams "
    "_char_wb_ngrams _get_hasher _count_vocab _limit_features _sort_features"
).split()
_EXACT_DTYPES = (np.float32, np.float64, np.int32, np.int64)


class CountVectorizer(original.CountVectorizer):  # type: ignore[misc]
    """`sklearn.feature_extraction.text.CountVectorizer`, faster. See there for the options."""

    def fit_transform(self, raw_documents: Texts, y: object = None) -> Sparse:
        """Learns the vocabulary, and gives the counts of the texts."""
        _refuse_mistakes(raw_documents)
        return super().fit_transform(raw_documents, y)

    def transform(self, raw_documents: Texts) -> Sparse:
        """The counts of the texts, in the fitted columns."""
        _refuse_mistakes(raw_documents)
        return super().transform(raw_documents)

    def to_native(self) -> Vectorizer:
        """An `lx.Vectorizer` with the same columns and values, which can be saved safely."""
        return self._converted(Weighting("binary" if self.binary else "count"), None, self.dtype)

    def _converted(self, weighting: Weighting, weights: Any, dtype: Any) -> Vectorizer:
        vocabulary = Vocabulary(check_strings("The vocabulary", self.get_feature_names_out()))
        block = Block(_any_analyzer(self, CountVectorizer), weighting, vocabulary, weights)
        return vectorizer_from_blocks([block], weighting=weighting, dtype=dtype)

    def _count_vocab(self, raw_documents: Texts, fixed_vocab: bool) -> tuple[dict[str, int], Sparse]:
        if not _is_native(self, CountVectorizer):
            return super()._count_vocab(raw_documents, fixed_vocab)  # type: ignore[no-any-return]
        threads, scheme = thread_count(None), scheme_of(_native_analyzer(self))
        documents, reader = _opened(self, raw_documents)
        if fixed_vocab:
            vocabulary, (tokens, rows) = self.vocabulary_, passes.intern(documents, scheme, threads, reader)
            columns = np.fromiter(map(vocabulary.get, tokens, itertools.repeat(-1)), np.int32, len(tokens))
        else:
            ((counts, rows),) = passes.count(documents, [scheme], threads, keep=True, reader=reader)
            ids = self._features(counts, threads)
            columns = _core.places_of(ids, len(counts), threads)
            ids = counts.sort_by_first_seen(ids)  # the order of the original's dictionary
            vocabulary = dict(zip(counts.table.tokens(ids), columns[ids].tolist(), strict=True))
        writer = CsrBuilder(len(vocabulary), Weighting(), self.dtype, threads)
        return vocabulary, _sparse_type(writer.add_all(rows, columns).finish())

    def _features(self, counts: TokenCounts, threads: int) -> Ids:
        """The ids of the tokens that are kept, in alphabetical order."""
        if not len(counts):
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        least, most = (
            df * (1 if isinstance(df, numbers.Integral) else counts.n_texts) for df in (self.min_df, self.max_df)
        )
        if most < least:
            raise ValueError("max_df corresponds to < documents than min_df")
        ids = counts.table.rank(_core.places_within(counts.text_counts, least, most, threads), None, threads)
        if not len(ids):
            raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
        if self.max_features is None or len(ids) <= self.max_features:
            return ids
        # Ties fall as NumPy's unstable sort leaves them, so it must see the very array that the original's does.
        totals = (counts.text_counts if self.binary else counts.occurrences)[ids].astype(
            np.zeros(1, self.dtype).sum().dtype
        )
        return ids[np.sort(np.argsort(-totals)[: self.max_features])]

    def _limit_features(self, matrix: Sparse, *args: Any, **kwargs: Any) -> Sparse:
        return matrix if _is_native(self, CountVectorizer) else super()._limit_features(matrix, *args, **kwargs)

    def _sort_features(self, matrix: Sparse, vocabulary: dict[str, int]) -> Sparse:
        return matrix if _is_native(self, CountVectorizer) else super()._sort_features(matrix, vocabulary)


class TfidfVectorizer(original.TfidfVectorizer, CountVectorizer):  # type: ignore[misc]
    """`sklearn.feature_extraction.text.TfidfVectorizer`, faster. See there for the options."""

    def to_native(self) -> Vectorizer:
        """An `lx.Vectorizer` with the same columns and values, which can be saved safely."""
        check_is_fitted(self)
        term = "binary" if self.binary else "log" if self.sublinear_tf else "count"
        idf = ("smooth" if self.smooth_idf else "plain") if self.use_idf else None
        weights = np.array(self.idf_, np.float64) if idf else None
        if weights is not None:
            # Without smoothing, a fixed token that no text held has an infinite weight.
            weights[~np.isfinite(weights)] = 0
        return self._converted(Weighting(term, idf, self.norm), weights, _float_type(self.dtype))


class HashingVectorizer(original.HashingVectorizer, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """`sklearn.feature_extraction.text.HashingVectorizer`, faster. See there for the options."""

    def fit(self, X: Texts, y: object = None) -> Any:
        """Checks the options. Hashing learns nothing."""
        _refuse_mistakes(X)
        return super().fit(X, y)

    def transform(self, X: Texts) -> Sparse:
        """The hashed counts of the texts."""
        _refuse_mistakes(X)
        usual = isinstance(self.n_features, numbers.Integral) and 0 < int(self.n_features) < MAX_ID
        if not (usual and self.norm in (None, "l1", "l2") and _is_native(self, HashingVectorizer)):
            return super().transform(X)
        threads, scheme, weighting = thread_count(None), scheme_of(_native_analyzer(self)), self._weighting()
        columns, (documents, reader) = hashed_columns(self.n_features, weighting), _opened(self, X)
        writer = CsrBuilder(len(columns), weighting, self._result_type(), threads)
        passes.encode(documents, [passes.Pipeline(scheme, columns, collector=writer.collector)], threads, reader)
        matrix = writer.finish()
        return _sparse_type(matrix) if matrix.shape[0] else super().transform([])

    def to_native(self) -> Vectorizer:
        """An `lx.Vectorizer` with the same columns and values, which can be saved safely."""
        analyzer = _any_analyzer(self, HashingVectorizer)
        return Vectorizer(analyzer, weighting=self._weighting(), buckets=self.n_features, dtype=self._result_type())

    def _weighting(self) -> Weighting:
        return Weighting("binary" if self.binary else "signed" if self.alternate_sign else "count", norm=self.norm)

    def _result_type(self) -> Any:
        return _float_type(self.dtype) if self.norm else self.dtype


def _float_type(dtype: Any) -> Any:
    return np.float32 if np.dtype(dtype) == np.float32 else np.float64


def _sparse_type(matrix: Sparse) -> Sparse:
    return matrix if sklearn.get_config().get("sparse_interface") == "sparray" else csr_matrix(matrix)


def _refuse_mistakes(documents: Texts) -> None:
    reject_dataframe(documents, ValueError)
    if isinstance(documents, str):
        raise ValueError(
            f"Iterable over raw text documents expected, string object received. {single_string_message(documents)}"
        )


def _is_native(vectorizer: Any, base: type) -> bool:
    """Whether the engine can do all that these options ask."""
    orders = vectorizer.ngram_range
    return (
        all(
            step not in vars(vectorizer) and getattr(type(vectorizer), step, 0) is getattr(base, step, 0)
            for step in _STEPS
        )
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


def _native_analyzer(vectorizer: Any) -> Analyzer:
    vectorizer.build_analyzer()  # for its errors and its warning about stop words
    by_word = vectorizer.analyzer == "word"
    pattern = vectorizer.token_pattern if by_word else SKLEARN_PATTERN
    return Analyzer(
        SklearnScheme(analyzer=vectorizer.analyzer, pattern=pattern, strip_accents=vectorizer.strip_accents),
        lower=bool(vectorizer.lowercase),
        stop_words=[word for word in (by_word and vectorizer.get_stop_words()) or () if isinstance(word, str)],
        ngrams=vectorizer.ngram_range,
    )


def _any_analyzer(vectorizer: Any, base: type) -> Analyzer:
    if _is_native(vectorizer, base) and vectorizer.input == "content":
        return _native_analyzer(vectorizer)
    return Analyzer(SklearnScheme(function=vectorizer.build_analyzer()), lower=False)


def _opened(vectorizer: Any, documents: Texts) -> tuple[Texts, RowReader]:
    """The documents as the engine takes them, and what decodes one that is not a str as the original does."""

    def read(document: Any, row: int) -> str:
        try:
            text = vectorizer.decode(document)
            if not isinstance(text, str):
                vectorizer.build_analyzer()(text)  # raises what the original raises
                raise InputTypeError("expected a string")
        except (AttributeError, TypeError, ValueError) as error:
            if isinstance(error, UnicodeError):
                error.add_note(f"In row {row}. Set encoding= to the text's real encoding.")
                raise
            cause = str(error).rstrip(".")
            message = f"Row {row} is {short_repr(document)}, not a text: {cause}. Replace it, as with .fillna('')."
            raise type(error)(message) from error
        return text

    if vectorizer.input != "content":
        documents = map(read, documents, itertools.count())
    # A pandas column with nothing missing can be read from its Arrow buffers.
    elif getattr(documents, "hasnans", True):
        documents = iter(documents)
    return documents, RowReader(read)
