"""The tokens that let a query match part of a word. core/words/partial_tokens.hpp makes them from folded text."""

import dataclasses
import functools
import unicodedata
from typing import ClassVar

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.analysis.auto_scheme import AutoScheme
from lexarray.base.types import Array
from lexarray.words import cleaning
from lexarray.words.scheme import CharClass, SplitMode
from lexarray.words.standard_scheme import StandardScheme

NGRAM_MARK, FUNCTION_MARK, _ACCENT_MARK, _SYMBOL_MARK = "\x01\x02\x03\x04"  # as in the core
# What a partial token counts for beside a word, by its last byte.
_WEIGHTS = np.full(256, 0.5)
_WEIGHTS[[ord(NGRAM_MARK), ord(FUNCTION_MARK)]] = 0.4, 0.1
PART_WEIGHT = float(_WEIGHTS[0])
# Letters that people type without their stroke, and that Unicode does not decompose.
_PLAIN_LETTERS = dict(zip("øłđðħıßæœ", [*"olddhi", "ss", "ae", "oe"], strict=True))
_OPTIONAL_VOWELS = range(0x0591, 0x05C8), range(0x064B, 0x0660)  # the marks of Hebrew and Arabic
_AUTO = AutoScheme(unit="auto")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PartialScheme(StandardScheme):
    """It keeps the case of ASCII letters, which shows acronyms and the parts of names."""

    name: ClassVar[str] = "partial"
    is_query: bool = False

    @property
    def split_mode(self) -> SplitMode:
        return SplitMode.PARTIAL_QUERY if self.is_query else SplitMode.PARTIAL

    @property
    def tokens_per_word(self) -> int:
        return 2

    def char_rules(self) -> "PartialScheme":
        return dataclasses.replace(self, is_query=False, stop_words=(), min_length=1, stem=None, stem_table=None)

    def char_class(self, char: str) -> CharClass:
        return {" ": CharClass.GAP, "": CharClass.DROP}.get(_fold(char), CharClass.PART)

    def scanned_form(self, cleaned: str) -> str:
        return cleaned and _fold(cleaned)

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        return "".join(map(_fold, " ".join(super().clean_tokens(tokens)))).split()

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return [word.lower() for word in super().clean_stop_words(words)]


@functools.lru_cache(1 << 16)
def _fold(char: str) -> str:
    """A space stands for whatever the analyzer's own tokens cover, such as the scripts without spaces."""
    char_class, category = _AUTO.char_class(char), unicodedata.category(char)
    if char_class in (CharClass.GAP, CharClass.UNSPACED):
        return " "
    if char.isascii():
        return char
    if char_class in (CharClass.JOINER, CharClass.TRAIL) or "\U0001f3fb" <= char <= "\U0001f3ff":
        return ""
    if "\U0001f000" <= char <= "\U0001ffff":
        return char
    if category[0] == "S":
        return _SYMBOL_MARK + char if char <= "\uffff" else " "
    if category[0] not in "LNM":
        return "-" if category == "Pd" else "'" if char == "’" else ";" if category[0] == "P" else " "
    if category[0] == "M" and any(ord(char) in marks for marks in _OPTIONAL_VOWELS):
        return _ACCENT_MARK
    plain = cleaning.normalize(cleaning.strip_accents(lower := char.lower()))
    plain = _PLAIN_LETTERS.get(plain, plain)
    folded = lower if plain == lower else (plain.upper() if plain.isascii() and char != lower else plain) + _ACCENT_MARK
    return folded if len(folded.encode()) <= 4 else char


def has_words(analyzer: Analyzer) -> bool:
    return isinstance(scheme := scheme_of(analyzer), StandardScheme) and bool(scheme.token_separator)


def partial_scheme(analyzer: Analyzer, is_query: bool) -> PartialScheme:
    """It normalizes and stems as the analyzer does, and takes the words that the analyzer drops as function words."""
    scheme = scheme_of(analyzer)
    shared = {name: getattr(scheme, name) for name in ("remove", "unify", "stop_words", "min_length", "stem")}
    return PartialScheme(lower=False, stem_table=scheme.stem_table, is_query=is_query, **shared)


def weights_of(tokens: _core.TokenTable) -> Array:
    packed = np.frombuffer(tokens.packed(), np.uint8)
    return np.asarray(_WEIGHTS[packed[:-1][packed[1:] == 0xFF]])
