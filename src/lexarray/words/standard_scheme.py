"""lexarray's own tokenization rules."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from lexarray.base.locks import cached_property
from lexarray.base.options import check_choice
from lexarray.base.state import State
from lexarray.words import cleaning, folding
from lexarray.words.alignment import PatternRewriter, Rewriter
from lexarray.words.scheme import CharClass, Context, Scheme, SplitMode, restore_function

_SINGLE_CHAR_SCRIPTS = ("CJK UNIFIED IDEOGRAPH", "CJK COMPATIBILITY IDEOGRAPH", "HIRAGANA", "HENTAIGANA")
_JOINERS = "\u200c\u200d"
_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef\u20e3]")
_EMOJI_MODIFIER = re.compile("[\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_STRIP_HTML: list[Rewriter] = [
    PatternRewriter(cleaning.MARKUP, lambda markup: " "),
    PatternRewriter(cleaning.REFERENCE, cleaning.unescape),
]


@dataclass(frozen=True, kw_only=True)
class StandardScheme(Scheme):
    name: ClassVar[str] = "native"

    unit: Any = field(default="word", hash=False)  # as the Analyzer was given it

    def unit_state(self) -> State:
        return State({"unit": self.unit if isinstance(self.unit, str) else None})

    @classmethod
    def restore_unit(cls, state: State) -> Any:
        function = restore_function(state)
        return check_choice("unit", state.get("unit"), ("word", "space", "char")) if function is None else function

    @property
    def split_mode(self) -> SplitMode:
        return SplitMode.CHARS if self.unit == "char" else SplitMode.WORDS

    @property
    def preprocessor(self) -> Callable[[str], str] | None:
        return cleaning.strip_html if "html" in self.remove else None

    @property
    def aligned_preprocessor(self) -> list[Rewriter]:
        return _STRIP_HTML if "html" in self.remove else []

    def char_class(self, char: str) -> CharClass:
        if self.unit == "char":
            return CharClass.PART
        if char.isspace():
            return CharClass.GAP
        if self.unit != "word" and not self.symbols:
            return CharClass.PART
        category = unicodedata.category(char)
        if char in cleaning.APOSTROPHES:
            return CharClass.QUOTE if self.symbols else CharClass.INNER
        if char in _JOINERS:
            return CharClass.JOINER
        if _SELECTOR.match(char) or (self.symbols and _EMOJI_MODIFIER.match(char)):
            return CharClass.TRAIL
        if category[0] == "M":
            return CharClass.MARK
        if category[0] in "LN" or char == "_":
            return CharClass.SOLO if self.unit == "word" and is_han_or_hiragana(char) else CharClass.PART
        # All of the emoji blocks count as symbols, so that emoji newer than this Python are tokens too.
        if self.symbols and (category[0] == "S" or "\U0001f000" <= char <= "\U0001faff"):
            return CharClass.FLAG if "\U0001f1e6" <= char <= "\U0001f1ff" else CharClass.SYMBOL
        if self.symbols and category[0] == "P":
            return CharClass.SOLO
        return CharClass.GAP if self.unit == "word" else CharClass.PART

    def clean(self, text: str) -> str:
        by_word = self.unit == "word"
        separate_emoji = by_word or (self.unit == "space" and self.symbols)
        return self._clean(text, by_word, separate_emoji)

    def _clean(self, text: str, separate_words: bool = False, separate_emoji: bool = False) -> str:
        """The flags insert spaces, for a text that is yet to be tokenized. They are off for a single token."""
        is_ascii = text.isascii()
        if not is_ascii:
            text = folding.char_folder(self.unify)(cleaning.normalize(text))
            if separate_emoji and "keycaps" in self.unify:
                text = folding.isolate_keycaps(text, keep=self.symbols)
        if self.lower:
            text = folding.fold_dotted_i(text.lower()) if "dotted-i" in self.unify else text.lower()
        if "accents" in self.remove:
            text = cleaning.strip_accents(text)
        digits, punctuation = "digits" in self.remove, "punctuation" in self.remove
        if digits or punctuation:
            text = text.translate(cleaning.removal_table(digits, punctuation, separate_words))
        if is_ascii:
            return text
        return cleaning.normalize(folding.strip_redundant_marks(text) if "invisibles" in self.unify else text)

    def context_flags(self, char: str, cleaned: str) -> tuple[int, int]:
        flags, triggers = super().context_flags(char, cleaned)
        if cleaning.may_compose(folding.char_folder(self.unify)(char)[:1]):
            flags |= Context.ALWAYS
        if unicodedata.combining(char):  # two in a row may be reordered
            flags, triggers = flags | Context.COMBINING, triggers | Context.COMBINING
        if "keycaps" in self.unify and char in folding.KEYCAP_SIGNS:
            flags |= Context.ALWAYS
        if "invisibles" in self.unify:
            flags |= Context.JOINER if char in folding.JOINERS else 0
            flags |= Context.SPACE if char == folding.ZERO_WIDTH_SPACE else 0
            triggers |= Context.JOINER if folding.is_non_joining(cleaned) else 0
            triggers |= 0 if folding.is_unspaced(cleaned) else Context.SPACE
        return flags, triggers

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        cleaned = list(map(self._cleaned_tokens.__getitem__, tokens))
        return list(filter(None, cleaned)) if self.remove else cleaned

    @cached_property
    def _cleaned_tokens(self) -> cleaning.Memo[str, str]:
        copy = replace(self)  # a reference cycle would delay freeing whatever the scheme has loaded
        strips = "html" in self.remove
        return cleaning.Memo(lambda token: copy._clean(cleaning.strip_html(token).strip() if strips else token))

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return list(map(self._clean, words))

    def split_text(self, text: str) -> list[str]:
        return super().split_text(self.clean(text)) if text else []


def is_han_or_hiragana(char: str) -> bool:
    return char in "々〇〻" or (char > "\u3000" and unicodedata.name(char, "").startswith(_SINGLE_CHAR_SCRIPTS))
