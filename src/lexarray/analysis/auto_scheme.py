"""Analyzer("auto"): each word is tokenized by the rules for its script."""

import dataclasses
import re
from typing import ClassVar

from lexarray import _core
from lexarray.base.state import State
from lexarray.base.types import Ids
from lexarray.korean.native_scheme import NativeKoreanScheme
from lexarray.korean.options import CONTROL_CHARS
from lexarray.words import folding
from lexarray.words.packing import one_piece_each
from lexarray.words.scheme import CharClass, SplitMode
from lexarray.words.standard_scheme import StandardScheme, is_han_or_hiragana
from lexarray.words.stemming import PackedStemmer

_KOREAN_MARK = b"\xfe"  # as in core/words/cleaner.hpp
_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\ua960-\ua97f\uac00-\ud7ff\uffa0-\uffdc]")  # likewise
_WORD_SCHEMES = {symbols: StandardScheme(symbols=symbols) for symbols in (False, True)}
_KATAKANA = re.compile("[\u30a0-\u30ff\u31f0-\u31ff\uff66-\uff9f]")  # with those for Ainu, and the half-width ones


@dataclasses.dataclass(frozen=True, kw_only=True)
class AutoScheme(NativeKoreanScheme):
    """The scanner finds words and characters, and marks the words with Hangul. The splitter analyzes only those."""

    name: ClassVar[str] = "auto"
    splits_only_hangul: ClassVar[bool] = True
    filters_words = True
    char_bigrams: bool = False

    def unit_state(self) -> State:
        return State({})  # the Analyzer saves `korean` and `char_bigrams`

    @classmethod
    def restore_unit(cls, state: State) -> str:
        return "auto"

    @property
    def split_mode(self) -> SplitMode:
        return SplitMode.BY_SCRIPT

    def char_class(self, char: str) -> CharClass:
        char_class = _WORD_SCHEMES[self.symbols].char_class(char)
        if char_class is CharClass.GAP:
            return char_class if char.isspace() or CONTROL_CHARS.match(char) else CharClass.SOFT_GAP
        is_cjk = is_han_or_hiragana(char) or _KATAKANA.match(char)
        is_letter = char.isalpha() or char == "〇"  # Unicode classes this ideograph as a number
        if not (is_letter and (is_cjk or folding.is_unspaced(char))):
            return char_class
        if not self.char_bigrams:
            return CharClass.UNSPACED
        # One ideograph or kana can be a word, but one letter of an alphabet such as Thai cannot.
        return CharClass.WITH_BIGRAMS if is_cjk else CharClass.ONLY_BIGRAMS

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        return StandardScheme.clean_tokens(self, tokens)

    def splits_words(self, texts: list[str]) -> bool:
        return any(not text.isascii() and _HANGUL.search(text) for text in texts)

    def splitter(self, stemmer: PackedStemmer | None) -> _core.Splitter:
        def split(words: bytes, threads: int) -> tuple[bytes, Ids]:
            if _KOREAN_MARK in words:  # only then is the Korean model loaded
                return self._split(stemmer, words, threads)
            return one_piece_each(stemmer(words, threads) if stemmer else words)

        return self._python_splitter(split)
