"""Finds in texts the words of vectors that another tool's tokenizer chose."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.types import Texts
from lexarray.words.columns import iter_chunks
from lexarray.words.unifying import UNSPACED

_LONGEST = 32  # characters of a word that is looked for inside a run


class Matcher:
    """Analyzers compose texts to NFC and cut Chinese and Japanese into characters, which such words never equal."""

    def __init__(self, words: Sequence[str]) -> None:
        foreign = [(word, at) for at, word in enumerate(words) if not word.isascii()]
        self.composed = {
            unicodedata.normalize("NFC", word): at
            for word, at in reversed(foreign)
            if not unicodedata.is_normalized("NFC", word)
        }
        self._unspaced = {unicodedata.normalize("NFC", word) for word, _ in foreign if UNSPACED.search(word)}
        self._longest: dict[str, int] = {}
        for word in self._unspaced:
            self._longest[word[0]] = max(self._longest.get(word[0], 0), min(len(word), _LONGEST))

    def cut(self, texts: Texts, analyzer: Analyzer) -> Texts:
        """The texts, with those in a script without spaces as token lists, cut at the longest words that are listed."""
        if not self._unspaced or analyzer.unit != "word" or analyzer.ngrams != (1, 1):
            return texts
        return (row for _, portion in iter_chunks(texts) for row in self._rows(portion, analyzer))

    def _rows(self, portion: Iterable[Any], analyzer: Analyzer) -> Iterator[Any]:
        for row in portion:
            if not isinstance(row, str) or row.isascii() or not UNSPACED.search(row):
                yield row
                continue
            stretches = self._split(scheme_of(analyzer).clean(row))
            others = iter(analyzer.tokens([text for text, is_word in stretches if not is_word], threads=1))
            yield [token for text, is_word in stretches for token in ([text] if is_word else next(others))]

    def _split(self, text: str) -> list[tuple[str, bool]]:
        """The listed words and what lies between them, in order, each with whether it is such a word."""
        stretches, done, at = [], 0, 0
        while at < len(text):
            # A word such as T恤 must not take the last letter of another.
            is_inside = at > 0 and text[at - 1 : at + 1].isascii() and text[at - 1].isalnum()
            sizes = range(0 if is_inside else self._longest.get(text[at], 0), 0, -1)
            if word := next((found for size in sizes if (found := text[at : at + size]) in self._unspaced), ""):
                stretches += [(text[done:at], False)] * (done < at) + [(word, True)]
                done = at + len(word)
            at += len(word) or 1
        return [*stretches, (text[done:], False)]
