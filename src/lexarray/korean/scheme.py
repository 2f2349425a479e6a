"""What the two engines for Korean morphemes share."""

import dataclasses
from typing import Any, ClassVar

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.state import State, from_state, to_state
from lexarray.korean.options import Korean
from lexarray.korean.tags import TYPED_JAMO
from lexarray.words.scheme import Scheme
from lexarray.words.standard_scheme import StandardScheme


@dataclasses.dataclass(frozen=True, kw_only=True)
class KoreanScheme(StandardScheme):
    """Its unit is a Korean, or the word for the default one."""

    name: ClassVar[str] = "korean"

    @cached_property
    def korean(self) -> Korean:
        return self.unit if isinstance(self.unit, Korean) else Korean()

    def unit_state(self) -> State:
        return State(super().unit_state().settings | to_state(self.korean).settings)

    @classmethod
    def restore_unit(cls, state: State) -> Any:
        korean = from_state(Korean, state)
        return "korean" if state.get("unit") == "korean" and korean == Korean() else korean

    def clean(self, text: str) -> str:
        return self._clean(text, words_apart=True, emoji_apart=True)

    def alphabet(self) -> _core.Alphabet:
        # The cache of tables must not keep a Korean, and so its analyser, alive.
        return Scheme.alphabet(dataclasses.replace(self, unit="korean"))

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
