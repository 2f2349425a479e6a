"""Keras's and scikit-learn's tokenization rules, for the drop-ins and the native objects converted from them."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_bool, check_choice
from lexarray.words.alignment import CharRewriter, Rewriter
from lexarray.words.scheme import CharClass, Scheme, SplitMode

KERAS_FILTERS = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
SKLEARN_PATTERN = r"(?u)\b\w\w+\b"

_LONG_WORD_PATTERNS = (r"\b\w\w+\b", r"\w\w+", r"\w{2,}", r"\b\w{2,}\b")
_WORD_PATTERNS = (r"\b\w+\b", r"\w+", r"\w{1,}", r"\b\w{1,}\b")
_NON_SPACE_PATTERNS = (r"\S+", r"[^\s]+")


class _CompatibleScheme(Scheme):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.symbols or self.remove:
            raise InputError("Keras's and scikit-learn's tokenization rules support neither symbols nor remove.")

    @property
    def allows_phrases(self) -> bool:
        return True  # as the originals do


@dataclass(frozen=True, kw_only=True)
class KerasScheme(_CompatibleScheme):
    name: ClassVar[str] = "keras"

    filters: str = KERAS_FILTERS
    separator: str = " "
    char_level: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.filters, str) and isinstance(self.separator, str) and self.separator):
            raise InputTypeError("A tokenizer's filters and split must be strings, and split cannot be empty.")
        check_bool("char_level", self.char_level)

    @property
    def split_mode(self) -> SplitMode:
        return SplitMode.CHARS if self.char_level else SplitMode.WORDS

    @property
    def splits_in_python(self) -> bool:
        return not self.char_level and (self.function is not None or len(self.separator) > 1)

    def char_class(self, char: str) -> CharClass:
        separates = not self.char_level and (char == self.separator or char in self.filters)
        return CharClass.GAP if separates else CharClass.PART

    def singles_out(self, chars: list[str]) -> bool:
        return not set(self.filters + self.separator).isdisjoint(chars)

    def split_text(self, text: str) -> list[str]:
        if self.function is not None:
            return super().split_text(text)
        return keras_words(text, self.filters, self.lower, self.separator)


def keras_words(text: str, filters: str, lower: bool, separator: str) -> list[str]:
    return keras_splitter(filters, separator)(text.lower() if lower else text)


@functools.lru_cache(maxsize=16)
def keras_splitter(filters: str, separator: str) -> Callable[[str], list[str]]:
    """A function from a text to its words."""
    if isinstance(separator, str) and len(separator) == 1:  # `translate` is slow on any text that is not ASCII
        return re.compile(f"[^{re.escape(filters + separator)}]+").findall
    table = dict.fromkeys(map(ord, filters), separator)
    return lambda text: list(filter(None, text.translate(table).split(separator)))


@dataclass(frozen=True, kw_only=True)
class SklearnScheme(_CompatibleScheme):
    name: ClassVar[str] = "sklearn"

    analyzer: str = "word"
    pattern: str = SKLEARN_PATTERN
    strip_accents: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("analyzer", self.analyzer, ("word", "char", "char_wb"))
        if self.strip_accents is not None:
            check_choice("strip_accents", self.strip_accents, ("ascii", "unicode"))
        try:
            groups = re.compile(self.pattern).groups
        except (re.error, TypeError) as error:
            raise InputError(f"token_pattern is not a regular expression ({error}).") from None
        if groups > 1:
            raise InputError("A token pattern can capture one group at most.")

    @property
    def _bare_pattern(self) -> str:
        return self.pattern.removeprefix("(?u)")

    @property
    def split_mode(self) -> SplitMode:
        if self.analyzer == "word":
            return SplitMode.LONG_WORDS if self._bare_pattern in _LONG_WORD_PATTERNS else SplitMode.WORDS
        return SplitMode.CHARS if self.analyzer == "char" else SplitMode.CHARS_IN_WORDS

    @property
    def splits_in_python(self) -> bool:
        known = self._bare_pattern in _LONG_WORD_PATTERNS + _WORD_PATTERNS + _NON_SPACE_PATTERNS
        return self.function is not None or (self.analyzer == "word" and not known)

    @property
    def preprocessor(self) -> Callable[[str], str] | None:
        if self.strip_accents is None:
            return None
        strip = _strip_accents_ascii if self.strip_accents == "ascii" else _strip_accents_unicode
        return (lambda text: strip(text.lower())) if self.lower else strip

    @cached_property
    def aligned_preprocessor(self) -> list[Rewriter]:
        if (strip := self.preprocessor) is None:
            return []
        return [CharRewriter(strip, lambda char: len(strip(char)) != 1, skips_regular=False)]

    def clean(self, text: str) -> str:
        # Stripping comes after lowercasing, and can produce capitals: ™ becomes TM.
        return text if self.strip_accents else super().clean(text)

    def char_class(self, char: str) -> CharClass:
        if self.analyzer == "char":
            return CharClass.SPACE if char.isspace() else CharClass.PART
        if self.analyzer == "char_wb" or self._bare_pattern in _NON_SPACE_PATTERNS:
            return CharClass.GAP if char.isspace() else CharClass.PART
        return CharClass.PART if char.isalnum() or char == "_" else CharClass.GAP

    def split_text(self, text: str) -> list[str]:
        return super().split_text(text) if self.function else re.findall(self.pattern, self.clean(text))


def _strip_accents_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def _strip_accents_unicode(text: str) -> str:
    if text.isascii():
        return text
    return "".join(itertools.filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", text)))
