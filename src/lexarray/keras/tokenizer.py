"""Keras's Tokenizer.

Its dictionaries are the only state. In each call, the core finds the distinct words, and Python looks up only those.
So there is no cache to invalidate when a user edits `word_index`.
"""

import itertools
import json
import math
import warnings
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import lexarray as lx
from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.sequences import unchecked_sequences
from lexarray.base.errors import InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import MAX_ID, short_repr
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Array, Ids, Longs, Texts
from lexarray.keras.conversion import to_encoder
from lexarray.keras.matrix import document_matrix
from lexarray.keras.text import text_to_word_sequence
from lexarray.words import passes
from lexarray.words.columns import reject_dataframe, single_string_message
from lexarray.words.compatible_schemes import KERAS_FILTERS, KerasScheme, keras_splitter
from lexarray.words.packing import SKIP
from lexarray.words.scheme import TokenizeFunction

SETTING_TYPES: dict[str, Any] = {
    "num_words": int | float | None,
    "filters": str | list,
    "lower": int | None,
    "split": str | None,
    "char_level": int | None,
    "oov_token": str | int | float | None,
    "document_count": int,
}
DICTIONARIES = ("word_counts", "word_docs", "index_docs", "index_word", "word_index")

_MIN_NATIVE_CHARS = 4000  # for fewer, Python finishes before the core is set up
_CHUNK_SIZE = 500_000  # the texts of a stream that are in memory at once


class Tokenizer:
    """A faster `keras.preprocessing.text.Tokenizer`, with exactly the same ids.

    Ids start at 1 and follow descending frequency. Words with equal counts stay in first-seen order.

    Args:
        num_words: produce only ids below this.
        filters: characters that are removed, and that separate words.
        lower: lowercase the texts.
        split: the separator between words.
        char_level: make each character a token.
        oov_token: the token that replaces unknown words. It gets the id 1. By default, they are dropped.
        analyzer: a function from a text to its words, in place of `filters`, `lower` and `split`.
        **kwargs: `document_count`, or `nb_words`, the old name of `num_words`.

    Raises:
        InputTypeError: for any other keyword argument.
    """

    def __init__(
        self,
        num_words: int | None = None,
        filters: Iterable[str] = KERAS_FILTERS,
        lower: bool = True,
        split: str = " ",
        char_level: bool = False,
        oov_token: Any = None,
        analyzer: TokenizeFunction | None = None,
        **kwargs: Any,
    ) -> None:
        if unknown := {name: value for name, value in kwargs.items() if name not in ("nb_words", "document_count")}:
            raise InputTypeError(f"Unrecognized keyword arguments: {unknown}")
        if "nb_words" in kwargs:
            warnings.warn("The `nb_words` argument in `Tokenizer` has been renamed `num_words`.", stacklevel=2)
        self.num_words: int | None = kwargs.get("nb_words", num_words)
        self.filters = filters
        self.lower = lower
        self.split = split
        self.char_level = char_level
        self.oov_token = oov_token
        self.analyzer = analyzer
        self.document_count: int = kwargs.get("document_count", 0)
        self.word_counts: dict[Any, int] = OrderedDict()
        self.word_docs: dict[Any, int] = defaultdict(int)
        self.index_docs: dict[int, int] = defaultdict(int)
        self.word_index: dict[Any, int] = {}
        self.index_word: dict[int, Any] = {}

    def fit_on_texts(self, texts: Texts) -> None:
        """Adds the texts' words to the counts so far, and assigns all ids again.

        Args:
            texts: the texts, or lists of words.

        Raises:
            InputTypeError: if `texts` is a single string or a data frame.
        """
        self._check_texts(texts)
        # Nothing changes until every text has been read, so that an error leaves the tokenizer as it was.
        chunks = []
        n_texts = 0
        rows = iter(texts)
        while chunk := list(itertools.islice(rows, _CHUNK_SIZE)):
            chunks.append(self._count(chunk, n_texts))
            n_texts += len(chunk)
        self.document_count += n_texts
        if len(chunks) == 1 and not (self.word_counts or self.word_docs or self.index_docs):
            # Filling a dictionary takes longer than counting did, and most programs read only word_index.
            self._lazy_ranking = ranking = _Ranking(*chunks[0], self.oov_token)
            del self.word_counts, self.word_docs, self.index_docs
            vars(self).pop("index_word", None)
        else:
            for words, counts, doc_counts in chunks:
                _add_counts(self.word_counts, words, counts.tolist())
                _add_counts(self.word_docs, words, doc_counts.tolist())
            words = list(self.word_counts)
            doc_counts = np.array([self.word_docs.get(word, 0) for word in words])
            ranking = _Ranking(words, np.array(list(self.word_counts.values())), doc_counts, self.oov_token)
            self.index_docs.update(ranking.index_docs())
            self.index_word = ranking.index_word()
            vars(self).pop("_lazy_ranking", None)
        self.word_index = ranking.word_index()

    def __getattr__(self, name: str) -> Any:
        """Builds a dictionary that the first fit deferred."""
        if name not in DICTIONARIES or "_lazy_ranking" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return vars(self).setdefault(name, getattr(self._lazy_ranking, name)())

    def __getstate__(self) -> dict[str, Any]:
        dictionaries = {name: getattr(self, name) for name in DICTIONARIES}
        return {name: value for name, value in vars(self).items() if name != "_lazy_ranking"} | dictionaries

    def _count(self, texts: list[Any], first_row: int) -> tuple[list[Any], Array, Array]:
        """The distinct words in first-seen order, their counts, and their document frequencies."""
        if self._is_native(texts):
            native = lx.Counts.of(texts, self._native_analyzer())
            return native.tokens, native.occurrences, native.text_counts
        counts: Counter[Any] = Counter()
        docs: Counter[Any] = Counter()
        for row, text in enumerate(texts, first_row):
            words = self._tokenize(text, row)
            counts.update(iter(words))
            docs.update(set(words))
        return list(counts), np.array(list(counts.values())), np.array([docs[word] for word in counts])

    def fit_on_sequences(self, sequences: Any) -> None:
        """Updates the document frequency of each id, which the "tfidf" mode needs.

        Args:
            sequences: a list of ids for each text.
        """
        rows = sequences.tolist() if hasattr(sequences, "tolist") else sequences
        docs = Counter(itertools.chain.from_iterable(map(set, rows)))
        self.document_count += len(sequences)
        _add_counts(self.index_docs, docs, docs.values())

    def texts_to_sequences(self, texts: Texts) -> list[list[int]]:
        """Converts texts to ids. Unknown words and those beyond `num_words` are dropped, or become `oov_token`.

        Args:
            texts: the texts, or lists of words.

        Returns:
            A list of ids for each text.

        Raises:
            InputTypeError: if `texts` is a single string or a data frame.
        """
        if type(texts) is not list:
            self._check_texts(texts)
            texts = list(texts)
        is_one_short_text = len(texts) == 1 and type(texts[0]) is str and len(texts[0]) < _MIN_NATIVE_CHARS
        if is_one_short_text and type(self) is Tokenizer:
            return [self._ids(texts[0], 0)]
        if (interned := self._intern(texts)) is None:
            return list(self.texts_to_sequences_generator(texts))
        ids, values, offsets = interned
        return _core.rows_of_objects(values, offsets, tuple(ids), SKIP)

    def texts_to_sequences_generator(self, texts: Texts) -> Iterator[list[int]]:
        """Like `texts_to_sequences`, but lazy.

        Args:
            texts: the texts, or lists of words.

        Yields:
            The ids of each text.

        Raises:
            InputTypeError: if `texts` is a single string or a data frame.
        """
        self._check_texts(texts)
        for row, text in enumerate(texts):
            yield self._ids(text, row)

    def sequences_to_texts(self, sequences: Iterable[Iterable[int]]) -> list[str]:
        """Converts ids back to words.

        Args:
            sequences: a list of ids for each text.

        Returns:
            Each text's words, joined by spaces.
        """
        return list(self.sequences_to_texts_generator(sequences))

    def sequences_to_texts_generator(self, sequences: Iterable[Iterable[int]]) -> Iterator[str]:
        """Like `sequences_to_texts`, but lazy.

        Args:
            sequences: a list of ids for each text.

        Yields:
            Each text's words, joined by spaces.
        """
        limit, oov_id = self.num_words or math.inf, self.word_index.get(self.oov_token)
        for sequence in map(list, sequences):
            words: list[Any] = list(map(self.index_word.get, sequence))
            if all(words) and (not self.num_words or max(sequence, default=0) < limit):
                yield " ".join(words)
                continue
            ids = [index if index in self.index_word and index < limit else oov_id for index in sequence]
            yield " ".join(self.index_word[index] for index in ids if index is not None)

    def texts_to_matrix(self, texts: Texts, mode: str = "binary", sparse: bool = False) -> Any:
        """Converts texts to a document-term matrix.

        Args:
            texts: the texts, or lists of words.
            mode: "binary", "count", "freq" (the count divided by the text's length) or "tfidf".
            sparse: return a `scipy.sparse.csr_array`, not a NumPy array.

        Returns:
            A float64 matrix with a row for each text and a column for each id.

        Raises:
            InputError: if the mode is unknown, or the tokenizer must be fitted first.
        """
        self._check_texts(texts)
        texts = list(texts)
        interned = None if self._overrides("texts_to_sequences", "sequences_to_matrix") else self._intern(texts)
        if interned is None or not all(i is SKIP or (type(i) is int and 0 <= i <= MAX_ID) for i in interned[0]):
            extra = {"sparse": True} if sparse else {}  # a subclass written for Keras does not take it
            return self.sequences_to_matrix(self.texts_to_sequences(texts), mode, **extra)
        ids, values, offsets = interned
        values = np.array([-1 if index is SKIP else index for index in ids], np.int32)[values]
        kept = unchecked_sequences(values, offsets, MAX_ID, 0).keep(values >= 0)
        return document_matrix(self, kept.values, kept.offsets, mode, sparse)

    def sequences_to_matrix(self, sequences: Any, mode: str = "binary", sparse: bool = False) -> Any:
        """Converts lists of ids to a document-term matrix.

        Args:
            sequences: a list of ids for each text.
            mode: "binary", "count", "freq" (the count divided by the text's length) or "tfidf".
            sparse: return a `scipy.sparse.csr_array`, not a NumPy array.

        Returns:
            A float64 matrix with a row for each text and a column for each id.

        Raises:
            InputError: if the mode is unknown, or the tokenizer must be fitted first.
        """
        ids = np.fromiter(itertools.chain.from_iterable(sequences), np.int64)
        return document_matrix(self, ids, lengths_to_offsets(list(map(len, sequences))), mode, sparse)

    def get_config(self) -> dict[str, Any]:
        """Describes the tokenizer as Keras does.

        Returns:
            The options, and each dictionary as a JSON string.
        """
        settings = {name: getattr(self, name) for name in SETTING_TYPES}
        return settings | {name: json.dumps(getattr(self, name)) for name in DICTIONARIES}

    def to_json(self, **kwargs: Any) -> str:
        """Serializes the tokenizer.

        Args:
            **kwargs: passed to `json.dumps`.

        Returns:
            JSON for `tokenizer_from_json`, either Keras's or lexarray's.
        """
        return json.dumps({"class_name": type(self).__name__, "config": self.get_config()}, **kwargs)

    def to_native(self) -> lx.Encoder:
        """Converts this to lexarray's own class, which can be saved without pickle.

        Returns:
            An `lx.Encoder` that gives the same ids.

        Raises:
            InputError: if the tokenizer is not fitted, two words have the same id, or `oov_token` has none.
        """
        return to_encoder(self._native_analyzer(), self.word_index, self.num_words, self.oov_token)

    def _check_texts(self, texts: Texts) -> None:
        if type(texts) is not list:
            reject_dataframe(texts)
            if isinstance(texts, str) and not self.char_level:
                raise InputTypeError(single_string_message(texts))

    def _overrides(self, *methods: str) -> bool:
        return any(getattr(type(self), method) is not getattr(Tokenizer, method) for method in methods)

    def _is_native(self, texts: list[Any]) -> bool:
        """Whether the core can tokenize these texts with these options, and there is enough text to gain from it."""
        if len(texts) < 100 and sum(len(text) for text in texts if isinstance(text, str)) < _MIN_NATIVE_CHARS:
            return False
        splits_on_one_char = self.analyzer is None and isinstance(self.split, str) and len(self.split) == 1
        return bool(self.char_level or splits_on_one_char) and set(map(type, texts)) <= {str, np.str_}

    def _native_analyzer(self) -> Analyzer:
        if self.char_level:
            return Analyzer(KerasScheme(char_level=True), lower=bool(self.lower))
        scheme = KerasScheme(filters="".join(self.filters), separator=self.split, function=self.analyzer)
        return Analyzer(scheme, lower=bool(self.lower))

    def _intern(self, texts: list[Any]) -> tuple[list[Any], Ids, Longs] | None:
        """Each distinct word's id, and the texts as indices into that list, with offsets. None if not `_is_native`."""
        if not self._is_native(texts) or self._overrides("texts_to_sequences_generator"):
            return None
        words, rows = passes.intern(texts, scheme_of(self._native_analyzer()), thread_count(None))
        return self._look_up(words), *rows.take()

    def _tokenize(self, text: Any, row: int) -> Any:
        if type(text) is str and type(self.filters) is str and self.analyzer is None and not self.char_level:
            return keras_splitter(self.filters, self.split)(text.lower() if self.lower else text)
        try:
            if isinstance(text, list):
                return [word.lower() for word in text] if self.lower else text
            if self.char_level:
                return list(text.lower() if self.lower else text)
            if self.analyzer is None:
                return text_to_word_sequence(text, self.filters, self.lower, self.split)
            return list(self.analyzer(text))
        except (AttributeError, TypeError) as error:  # Keras raises these for a row that is not a text
            if isinstance(text, str):
                raise
            problem = f"Row {row} is {short_repr(text)}, not a text or a list of words ({error})."
            raise type(error)(f"{problem} Replace it, as with .fillna('').") from error

    def _ids(self, text: Any, row: int) -> list[int]:
        words, word_index = self._tokenize(text, row), self.word_index
        if self.oov_token is None and None not in word_index:  # then `_look_up` only drops words
            limit = self.num_words or math.inf
            return [index for index in map(word_index.get, words) if index is not None and index < limit]
        return [index for index in self._look_up(words) if index is not SKIP]

    def _look_up(self, words: Iterable[Any]) -> list[Any]:
        """Each word's id, or SKIP if it is dropped."""
        limit, oov_id = self.num_words or math.inf, self.word_index.get(self.oov_token)
        unknown = SKIP if self.oov_token is None else oov_id
        too_rare = SKIP if oov_id is None else oov_id
        ids = map(self.word_index.get, words)
        return [unknown if index is None else index if index < limit else too_rare for index in ids]


@dataclass(frozen=True)
class _Ranking:
    """Ids start at 1 with the oov_token, if there is one. Words follow by descending count, ties as first seen."""

    words: list[Any]
    counts: Array
    doc_counts: Array
    oov_token: Any

    def _order(self) -> Array:
        return np.argsort(-self.counts, kind="stable")

    def word_index(self) -> dict[Any, int]:
        ranked = np.fromiter(self.words, object, len(self.words))[self._order()].tolist()
        # If the texts contain the oov_token too, its later id wins, as in Keras.
        ranked = ranked if self.oov_token is None else [self.oov_token, *ranked]
        return dict(zip(ranked, range(1, len(ranked) + 1), strict=True))

    def index_word(self) -> dict[int, Any]:
        return {index: word for word, index in self.word_index().items()}

    def word_counts(self) -> dict[Any, int]:
        return OrderedDict(zip(self.words, self.counts.tolist(), strict=True))

    def word_docs(self) -> dict[Any, int]:
        return defaultdict(int, zip(self.words, self.doc_counts.tolist(), strict=True))

    def index_docs(self) -> dict[int, int]:
        first_id = 1 if self.oov_token is None else 2
        return defaultdict(int, enumerate(self.doc_counts[self._order()].tolist(), first_id))


def _add_counts(totals: dict[Any, int], keys: Iterable[Any], amounts: Iterable[int]) -> None:
    pairs = zip(keys, amounts, strict=True)
    totals.update([(key, totals.get(key, 0) + amount) for key, amount in pairs] if totals else pairs)
