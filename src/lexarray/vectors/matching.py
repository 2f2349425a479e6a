"""Matches texts against the words of vectors that were made with another tool's tokenizer."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.types import Texts
from lexarray.words.columns import iter_chunks
from lexarray.words.folding import UNSPACED

_MAX_WORD_LENGTH = 32  # in characters, for words in scripts without spaces


class Matcher:
    """Finds the words that no analyzer produces: those not in NFC, and Chinese, Japanese or Thai words."""

    def __init__(self, words: Sequence[str]) -> None:
        self.nfc_rows: dict[str, int] = {}  # for the words that are not in NFC
        self._unspaced: set[str] = set()
        self._max_length: dict[str, int] = {}  # by first character
        for row, word in ((row, word) for row, word in enumerate(words) if not word.isascii()):
            if (nfc := unicodedata.normalize("NFC", word)) != word:
                self.nfc_rows.setdefault(nfc, row)
            if UNSPACED.search(word):
                self._unspaced.add(nfc)
                self._max_length[nfc[0]] = max(self._max_length.get(nfc[0], 0), min(len(nfc), _MAX_WORD_LENGTH))

    def tokenize(self, texts: Texts, analyzer: Analyzer) -> Texts:
        """Turns each text in a script without spaces into a token list, by longest match. Other texts are unchanged."""
        has_ngrams = analyzer.ngrams != (1, 1) or analyzer.char_bigrams
        if not self._unspaced or analyzer.unit not in ("word", "auto") or has_ngrams:
            return texts
        return (self._tokenize_one(text, analyzer) for _, chunk in iter_chunks(texts) for text in chunk)

    def _tokenize_one(self, text: Any, analyzer: Analyzer) -> Any:
        if not isinstance(text, str) or text.isascii() or not UNSPACED.search(text):
            return text
        segments = self._split(scheme_of(analyzer).clean(text))
        unmatched = iter(analyzer.tokens([segment for segment, is_word in segments if not is_word], threads=1))
        return [token for segment, is_word in segments for token in ([segment] if is_word else next(unmatched))]

    def _split(self, text: str) -> list[tuple[str, bool]]:
        """The known words and the text between them, in order, each with whether it is a known word."""
        segments, done, start = [], 0, 0
        while start < len(text):
            # A word such as T恤 must not take the last letter of a Latin word.
            is_inside = start > 0 and text[start - 1 : start + 1].isascii() and text[start - 1].isalnum()
            sizes = range(0 if is_inside else self._max_length.get(text[start], 0), 0, -1)
            if word := next((found for size in sizes if (found := text[start : start + size]) in self._unspaced), ""):
                segments += [(text[done:start], False), (word, True)] if done < start else [(word, True)]
                done = start + len(word)
            start += len(word) or 1
        return [*segments, (text[done:], False)]
