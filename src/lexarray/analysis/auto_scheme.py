"""Analyzer("auto"): each word is tokenized by the rules for its script."""

import dataclasses
from typing import ClassVar

import numpy as np

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.types import Ids
from lexarray.korean.native_scheme import NativeKoreanScheme
from lexarray.korean.options import CONTROL_CHARS
from lexarray.words import unifying
from lexarray.words.scheme import CharClass, SplitMode
from lexarray.words.standard_scheme import StandardScheme
from lexarray.words.stemming import Stemming

_KOREAN_MARK = b"\xfe"  # as in core/words/by_script.hpp
_FIRST_CJK = "\u3000"


@dataclasses.dataclass(frozen=True, kw_only=True)
class AutoScheme(NativeKoreanScheme):
    """The scanner finds words and characters, and marks the words with Hangul. The splitter analyzes only those."""

    name: ClassVar[str] = "auto"
    char_bigrams: bool = False

    def unit_state(self) -> State:
        return State({})  # the Analyzer saves its two options

    @classmethod
    def restore_unit(cls, state: State) -> str:
        return "auto"

    @property
    def cut(self) -> SplitMode:
        return SplitMode.BY_SCRIPT

    @property
    def filters_words(self) -> bool:
        return True

    @cached_property
    def _words(self) -> StandardScheme:
        return StandardScheme(symbols=self.symbols)

    def kind(self, char: str) -> CharClass:
        kind = self._words.kind(char)
        if kind is CharClass.GAP:
            return kind if char.isspace() or CONTROL_CHARS.match(char) else CharClass.SOFT_GAP
        is_letter = char.isalpha() or char == "〇"
        if not (is_letter and (kind is CharClass.SOLO or unifying.is_unspaced(char) or _is_small_kana(char))):
            return kind
        if not self.char_bigrams:
            return CharClass.UNSPACED
        # One ideograph can be a word. One letter of Thai cannot.
        return (
            CharClass.WITH_BIGRAMS if char > _FIRST_CJK and not "\ua980" <= char <= "\uaadf" else CharClass.ONLY_BIGRAMS
        )

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        return StandardScheme.clean_tokens(self, tokens)

    def splitter(self, stemmer: Stemming | None, threads: int) -> _core.Splitter:
        def split(words: bytes) -> tuple[bytes, Ids]:
            if _KOREAN_MARK in words:  # only then is the Korean model loaded
                return self._split(stemmer, threads, words)
            return stemmer(words) if stemmer else (words, np.ones(words.count(b"\xff"), np.int32))

        return _core.PythonSplitter(split)


def _is_small_kana(char: str) -> bool:
    """Those for Ainu, and the half-width ones."""
    return "\u31f0" <= char <= "\u31ff" or "\uff66" <= char <= "\uff9f"
