"""What the two engines for Korean morphemes share."""

import dataclasses
from dataclasses import field
from typing import ClassVar

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.state import State, to_state
from lexarray.korean.options import KoreanOptions
from lexarray.korean.tags import TYPED_JAMO
from lexarray.words.scheme import Scheme
from lexarray.words.standard_scheme import StandardScheme


@dataclasses.dataclass(frozen=True, kw_only=True)
class KoreanScheme(StandardScheme):
    """`unit` is the Korean that the Analyzer was given, or "korean" for the default one."""

    name: ClassVar[str] = "korean"
    korean: KoreanOptions = field(default=KoreanOptions(), repr=False)

    def unit_state(self) -> State:
        return State(super().unit_state().settings | to_state(self.korean).settings)

    def clean(self, text: str) -> str:
        return self._clean(text, words_apart=True, emoji_apart=True)

    def alphabet(self) -> _core.Alphabet:
        # The cache of tables must not keep a Korean, and so its analyser, alive.
        return Scheme.alphabet(dataclasses.replace(self, unit="korean", korean=KoreanOptions()))

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return [word.translate(TYPED_JAMO) for word in super().clean_stop_words(words)]

    @cached_property
    def user_words(self) -> tuple[tuple[str, str], ...]:
        """Cleaned as the texts are, or they might never match."""
        cleaned = ((self.clean(word).strip(), tag) for word, tag in self.korean.user_words)
        return tuple((word, tag) for word, tag in cleaned if word)

    def tagged(self, text: str) -> list[tuple[str, str]]:
        """The tokens of one text, each with its tag."""
        raise NotImplementedError
