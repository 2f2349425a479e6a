"""What the two engines for Korean morphemes share."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from lexarray.base.locks import cached_property
from lexarray.base.state import State, to_state
from lexarray.korean.options import KoreanOptions
from lexarray.korean.tags import KEYBOARD_JAMO
from lexarray.words.scheme import Scheme
from lexarray.words.standard_scheme import StandardScheme


@dataclass(frozen=True, kw_only=True)
class KoreanScheme(StandardScheme):
    """`unit` is the Korean that the Analyzer was given, or "korean" for the default one."""

    name: ClassVar[str] = "korean"
    korean: KoreanOptions = field(default=KoreanOptions(), repr=False)

    def unit_state(self) -> State:
        return State(super().unit_state().settings | to_state(self.korean).settings)

    def clean(self, text: str) -> str:
        return self._clean(text, separate_words=True, separate_emoji=True)

    def char_rules(self) -> Scheme:
        # A cache must not reference the user's Korean, which would keep its model loaded.
        return Scheme.char_rules(replace(self, unit="korean", korean=KoreanOptions()))

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return [word.translate(KEYBOARD_JAMO) for word in super().clean_stop_words(words)]

    @cached_property
    def user_words(self) -> tuple[tuple[str, str], ...]:
        """The user words, normalized like the texts so that they can match."""
        cleaned = ((self.clean(word).strip(), tag) for word, tag in self.korean.user_words)
        return tuple((word, tag) for word, tag in cleaned if word)

    def tagged(self, text: str) -> list[tuple[str, str]]:
        """Returns the tokens of one text, each with its part-of-speech tag."""
        raise NotImplementedError
