"""lexarray's own token rules."""

import dataclasses
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from lexarray.base.locks import cached_property
from lexarray.base.options import check_choice
from lexarray.base.state import State
from lexarray.words import cleaning, unifying
from lexarray.words.scheme import CharClass, Context, Scheme, SplitMode, restore_function

_SINGLE_CHAR_SCRIPTS = ("CJK UNIFIED IDEOGRAPH", "CJK COMPATIBILITY IDEOGRAPH", "HIRAGANA", "HENTAIGANA")
_HAN_SIGNS = "々〇〻"
_JOINERS = "\u200c\u200d"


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
    def cut(self) -> SplitMode:
        return SplitMode.CHARS if self.unit == "char" else SplitMode.WORDS

    @property
    def preprocessor(self) -> Callable[[str], str] | None:
        return cleaning.strip_html if "html" in self.remove else None

    def kind(self, char: str) -> CharClass:
        if self.unit == "char":
            return CharClass.PART
        if char.isspace():
            return CharClass.GAP
        other = CharClass.GAP if self.unit == "word" else CharClass.PART
        if other is CharClass.PART and not self.symbols:
            return CharClass.PART
        category = unicodedata.category(char)
        if char in cleaning.APOSTROPHES:
            return CharClass.QUOTE if self.symbols else CharClass.INNER
        if char in _JOINERS:
            return CharClass.JOINER
        if _is_selector(char) or (self.symbols and _is_emoji_modifier(char)):
            return CharClass.TRAIL
        if category[0] == "M":
            return CharClass.MARK
        if category[0] in "LN" or char == "_":
            alone = char in _HAN_SIGNS or (
                char > "\u3000" and unicodedata.name(char, "").startswith(_SINGLE_CHAR_SCRIPTS)
            )
            return CharClass.SOLO if alone and self.unit == "word" else CharClass.PART
        # The emoji blocks count whole, so that emoji newer than this Python are tokens too.
        if self.symbols and (category[0] == "S" or "\U0001f000" <= char <= "\U0001faff"):
            return CharClass.FLAG if "\U0001f1e6" <= char <= "\U0001f1ff" else CharClass.SYMBOL
        return CharClass.SOLO if self.symbols and category[0] == "P" else other

    def clean(self, text: str) -> str:
        by_word = self.unit == "word"
        return self._clean(text, words_apart=by_word, emoji_apart=by_word or (self.unit == "space" and self.symbols))

    def _clean(self, text: str, words_apart: bool = False, emoji_apart: bool = False) -> str:
        """A text that is still to be cut gets spaces where these ask for them; a token gets none."""
        in_ascii = text.isascii()
        if not in_ascii:
            text = unifying.char_folder(self.unify)(cleaning.normalize(text))
            if emoji_apart and "keycaps" in self.unify:
                text = unifying.isolate_keycaps(text, keep=self.symbols)
        if self.lower:
            text = unifying.fold_dotted_i(text.lower()) if "dotted-i" in self.unify else text.lower()
        if "accents" in self.remove:
            text = cleaning.strip_accents(text)
        if (digits := "digits" in self.remove) | (punctuation := "punctuation" in self.remove):
            text = text.translate(cleaning.removal_table(digits, punctuation, words_apart))
        if in_ascii:
            return text
        return cleaning.normalize(unifying.strip_redundant_marks(text) if "invisibles" in self.unify else text)

    def context(self, char: str, cleaned: str) -> tuple[int, int]:
        flags, warns = super().context(char, cleaned)
        if cleaning.may_compose(unifying.char_folder(self.unify)(char)[:1]):
            flags |= Context.ALWAYS
        if unicodedata.combining(char):  # two in a row may change places
            flags, warns = flags | Context.COMBINING, warns | Context.COMBINING
        if "keycaps" in self.unify and char in unifying.KEYCAP_SIGNS:
            flags |= Context.ALWAYS
        if "invisibles" in self.unify:
            flags |= Context.JOINER * (char in unifying.JOINERS) | Context.SPACE * (char == unifying.ZERO_WIDTH_SPACE)
            warns |= Context.JOINER * unifying.is_plain(cleaned) | Context.SPACE * (not unifying.is_unspaced(cleaned))
        return flags, warns

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        cleaned = list(map(self._cleaned_tokens.__getitem__, tokens))
        return list(filter(None, cleaned)) if self.remove else cleaned

    @cached_property
    def _cleaned_tokens(self) -> cleaning.Memo[str, str]:
        twin = dataclasses.replace(self)  # without a cycle, what a scheme has loaded is freed with it
        return cleaning.Memo(
            lambda token: twin._clean(twin.preprocessor(token).strip() if twin.preprocessor else token)
        )

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return list(map(self._clean, words))

    def split_text(self, text: str) -> list[str]:
        return super().split_text(self.clean(text)) if text else []


def _is_selector(char: str) -> bool:
    return "\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef" or char == "\u20e3"


def _is_emoji_modifier(char: str) -> bool:
    return "\U0001f3fb" <= char <= "\U0001f3ff" or "\U000e0020" <= char <= "\U000e007f"
