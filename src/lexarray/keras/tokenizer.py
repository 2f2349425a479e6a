"""Keras's Tokenizer.

Its dictionaries are the only state. Each call interns its texts natively and looks up only the distinct
words, so edits to `word_index` need no cache to be invalidated.
"""

import itertools
import json
import math
import warnings
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.analysis.counts import Counts
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.sequences import lengths_to_offsets, unchecked_sequences
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import MAX_ID, short_repr
from lexarray.base.types import Array, Ids, Longs, Texts
from lexarray.keras.conversion import encoder_for
from lexarray.keras.matrix import MODES, document_matrix
from lexarray.keras.numbering import Numbering
from lexarray.keras.text import text_to_word_sequence
from lexarray.words import passes
from lexarray.words.columns import reject_dataframe, single_string_message
from lexarray.words.compatible_schemes import KERAS_FILTERS, KerasScheme
from lexarray.words.packing import SKIP
from lexarray.words.scheme import TokenizeFunction

SETTINGS = ("num_words", "filters", "lower", "split", "char_level", "oov_token", "document_count")
DICTIONARIES = ("word_counts", "word_docs", "index_docs", "index_word", "word_index")

_FEWEST_NATIVE = 4000  # characters; for fewer, Python is done before the core is set up
_CHUNK = 500_000  # texts of a stream that are held at once


class Tokenizer:
    """Numbers words from 1 by falling count, ties as first seen, exactly as Keras's Tokenizer does."""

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
        """Adds the texts, or token lists, to those seen, and numbers all words again."""
        self._refuse_mistakes(texts)
        # Nothing changes until every text has been read.
        chunks, rows, done = [], iter(texts), 0
        while chunk := list(itertools.islice(rows, _CHUNK)):
            chunks.append(self._count(chunk, done))
            done += len(chunk)
        self.document_count += done
        if len(chunks) == 1 and not (self.word_counts or self.word_docs or self.index_docs):
            # Filling a dictionary takes longer than counting did, and most programs read only word_index.
            self._unbuilt = numbering = Numbering(*chunks[0], self.oov_token)
            del self.word_counts, self.word_docs, self.index_docs
            vars(self).pop("index_word", None)
        else:
            numbering = self._add_counts(chunks)
        self.word_index = numbering.word_index()

    def _add_counts(self, chunks: list[tuple[list[Any], Array, Array]]) -> Numbering:
        for words, counts, docs in chunks:
            _add(self.word_counts, words, counts.tolist())
            _add(self.word_docs, words, docs.tolist())
        words = list(self.word_counts)
        counts = np.array(list(self.word_counts.values()))
        docs = np.array([self.word_docs.get(word, 0) for word in words])
        numbering = Numbering(words, counts, docs, self.oov_token)
        self.index_docs.update(numbering.index_docs())
        self.index_word = numbering.index_word()
        vars(self).pop("_unbuilt", None)
        return numbering

    def __getattr__(self, name: str) -> Any:
        """Builds a dictionary that the first fit left for later."""
        if name not in DICTIONARIES or "_unbuilt" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return vars(self).setdefault(name, getattr(self._unbuilt, name)())

    def __getstate__(self) -> dict[str, Any]:
        dictionaries = {name: getattr(self, name) for name in DICTIONARIES}
        return {name: value for name, value in vars(self).items() if name != "_unbuilt"} | dictionaries

    def _count(self, texts: list[Any], first_row: int) -> tuple[list[Any], Array, Array]:
        """The distinct words as first seen, their counts, and how many texts hold each."""
        if self._is_native(texts):
            native = Counts.of(texts, self._native_analyzer())
            return native.tokens, native.occurrences, native.text_counts
        counts: Counter[Any] = Counter()
        docs: Counter[Any] = Counter()
        for row, text in enumerate(texts, first_row):
            words = self._words(text, row)
            counts.update(iter(words))
            docs.update(set(words))
        return list(counts), np.array(list(counts.values())), np.array([docs[word] for word in counts])

    def fit_on_sequences(self, sequences: Any) -> None:
        """Counts the texts that hold each id, as the "tfidf" mode needs."""
        docs = Counter(
            itertools.chain.from_iterable(map(set, sequences.tolist() if hasattr(sequences, "tolist") else sequences))
        )
        self.document_count += len(sequences)
        _add(self.index_docs, docs, docs.values())

    def texts_to_sequences(self, texts: Texts) -> list[list[int]]:
        """A list of ids for each text. Other words are left out, or become `oov_token`."""
        self._refuse_mistakes(texts)
        texts = texts if type(texts) is list else list(texts)
        if (interned := self._intern(texts)) is None:
            return list(self.texts_to_sequences_generator(texts))
        ids, values, offsets = interned
        return _core.rows_of_objects(values, offsets, tuple(ids), SKIP)

    def texts_to_sequences_generator(self, texts: Texts) -> Iterator[list[int]]:
        """As `texts_to_sequences`, one text at a time."""
        self._refuse_mistakes(texts)
        for row, text in enumerate(texts):
            yield [found for found in self._ids(self._words(text, row)) if found is not SKIP]

    def sequences_to_texts(self, sequences: Iterable[Iterable[int]]) -> list[str]:
        """The words of each list of ids, with spaces between."""
        return list(self.sequences_to_texts_generator(sequences))

    def sequences_to_texts_generator(self, sequences: Iterable[Iterable[int]]) -> Iterator[str]:
        """As `sequences_to_texts`, one list at a time."""
        limit, oov_id = self.num_words or math.inf, self.word_index.get(self.oov_token)
        for sequence in sequences:
            ids = [found if found in self.index_word and found < limit else oov_id for found in sequence]
            yield " ".join(self.index_word[found] for found in ids if found is not None)

    def texts_to_matrix(self, texts: Texts, mode: str = "binary", sparse: bool = False) -> Any:
        """A row for each text and a column for each id; with `sparse`, as a scipy.sparse.csr_array."""
        self._refuse_mistakes(texts)
        texts = list(texts)
        unchanged = self._inherits("texts_to_sequences") and self._inherits("sequences_to_matrix")
        interned = self._intern(texts) if unchanged else None
        if interned is None or not all(
            found is SKIP or (type(found) is int and 0 <= found <= MAX_ID) for found in interned[0]
        ):
            return self.sequences_to_matrix(
                self.texts_to_sequences(texts), mode, **({"sparse": True} if sparse else {})
            )
        ids, values, offsets = interned
        values = np.array([-1 if found is SKIP else found for found in ids], np.int32)[values]
        kept = unchecked_sequences(values, offsets, MAX_ID, 0).keep(values >= 0)
        return self._matrix(kept.values, kept.offsets, mode, sparse)

    def sequences_to_matrix(self, sequences: Any, mode: str = "binary", sparse: bool = False) -> Any:
        """As `texts_to_matrix`, from lists of ids."""
        ids = np.fromiter(itertools.chain.from_iterable(sequences), np.int64)
        return self._matrix(ids, lengths_to_offsets(list(map(len, sequences))), mode, sparse)

    def _matrix(self, ids: Array, offsets: Longs, mode: str, sparse: bool) -> Any:
        if not (self.num_words or self.word_index):
            raise InputError("Specify a dimension (`num_words` argument), or fit on some text data first.")
        if mode == "tfidf" and not self.document_count:
            raise InputError("Fit the Tokenizer on some data before using tfidf mode.")
        if mode not in MODES:
            raise InputError(f"Unknown vectorization mode: {short_repr(mode)}. Use one of {', '.join(MODES)}.")
        width = int(self.num_words or len(self.word_index) + 1)
        return document_matrix(ids, offsets, width, mode, self.document_count, self.index_docs, sparse)

    def get_config(self) -> dict[str, Any]:
        """The settings and the counts, as Keras's own gives them."""
        settings = {name: getattr(self, name) for name in SETTINGS}
        return settings | {name: json.dumps(getattr(self, name)) for name in DICTIONARIES}

    def to_json(self, **kwargs: Any) -> str:
        """What Keras's `tokenizer_from_json` reads. `kwargs` go to `json.dumps`."""
        return json.dumps({"class_name": type(self).__name__, "config": self.get_config()}, **kwargs)

    def to_native(self) -> Encoder:
        """An `lx.Encoder` that gives the same ids, and can be saved safely."""
        return encoder_for(self._native_analyzer(), self.word_index, self.num_words, self.oov_token)

    def _refuse_mistakes(self, texts: Texts) -> None:
        if type(texts) is not list:
            reject_dataframe(texts)
            if isinstance(texts, str) and not self.char_level:
                raise InputTypeError(single_string_message(texts))

    def _inherits(self, method: str) -> bool:
        return getattr(type(self), method) is getattr(Tokenizer, method)

    def _is_native(self, texts: list[Any]) -> bool:
        if len(texts) < 100 and sum(len(text) for text in texts if isinstance(text, str)) < _FEWEST_NATIVE:
            return False
        simple = self.char_level or (self.analyzer is None and isinstance(self.split, str) and len(self.split) == 1)
        return bool(simple) and set(map(type, texts)) <= {str, np.str_}

    def _native_analyzer(self) -> Analyzer:
        if self.char_level:
            return Analyzer(KerasScheme(char_level=True), lower=bool(self.lower))
        scheme = KerasScheme(filters="".join(self.filters), separator=self.split, function=self.analyzer)
        return Analyzer(scheme, lower=bool(self.lower))

    def _intern(self, texts: list[Any]) -> tuple[list[Any], Ids, Longs] | None:
        """The id of each distinct word and the texts as positions among those, if the core can do that."""
        if not (self._is_native(texts) and self._inherits("texts_to_sequences_generator")):
            return None
        words, rows = passes.intern(texts, scheme_of(self._native_analyzer()), thread_count(None))
        return self._ids(words), *rows.take()

    def _words(self, text: Any, row: int) -> Any:
        try:
            if isinstance(text, list):
                return [word.lower() for word in text] if self.lower else text
            if self.char_level:
                return list(text.lower() if self.lower else text)
            if self.analyzer is None:
                return text_to_word_sequence(text, self.filters, self.lower, self.split)
            return list(self.analyzer(text))
        except (AttributeError, TypeError) as error:
            if isinstance(text, str):
                raise
            problem = f"Row {row} is {short_repr(text)}, not a text or a list of words ({error})."
            raise type(error)(f"{problem} Replace it, as with .fillna('').") from error

    def _ids(self, words: Iterable[Any]) -> list[Any]:
        """Each word's id, or SKIP."""
        limit, oov_id = self.num_words or math.inf, self.word_index.get(self.oov_token)
        absent = SKIP if self.oov_token is None else oov_id
        too_rare = SKIP if oov_id is None else oov_id
        return [
            absent if found is None else found if found < limit else too_rare
            for found in map(self.word_index.get, words)
        ]


def _add(totals: dict[Any, int], keys: Iterable[Any], amounts: Iterable[int]) -> None:
    pairs = zip(keys, amounts, strict=True)
    totals.update([(key, totals.get(key, 0) + amount) for key, amount in pairs] if totals else pairs)
