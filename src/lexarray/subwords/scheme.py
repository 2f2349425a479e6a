"""The scheme that lets an Analyzer tokenize with a pretrained tokenizer."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.subwords.conventions import Conventions
from lexarray.subwords.learned import LearnedBPE
from lexarray.subwords.special_tokens import check_special_in_text
from lexarray.subwords.tokenizer import Tokenizer, get_tokenizer
from lexarray.words.scheme import CharClass, Scheme, SplitMode, TokenBytes
from lexarray.words.stemming import PackedStemmer

_EXCLUDED_OPTIONS = "lower", "symbols", "remove", "unify", "stop_words", "stem"


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class SubwordScheme(Scheme):
    """The scanner only splits texts into chunks. The splitter runs the tokenizer, once for each distinct chunk."""

    name: ClassVar[str] = "subword"

    tokenizer: Tokenizer
    conventions: Conventions = dataclasses.field(default=Conventions())
    lower: bool = False

    def __post_init__(self) -> None:
        given = [name for name in _EXCLUDED_OPTIONS if getattr(self, name)]
        if given or self.min_length > 1:
            name = given[0] if given else "min_length"
            raise InputError(f"A pretrained tokenizer has its own rules, and takes only ngrams. Leave out {name}.")

    def __repr__(self) -> str:
        return repr(self.tokenizer)

    def unit_state(self) -> State:
        source = np.frombuffer(self.tokenizer.source, np.uint8)
        state = State({"special_in_text": self.tokenizer.special_in_text}, {"source": source})
        if self.conventions != Conventions():
            state.put("conventions", State(self.conventions._asdict()))
        return state

    @classmethod
    def restore_unit(cls, state: State) -> Any:
        source = state.array("source", np.uint8, None, mapped=True).tobytes()
        tokenizer = get_tokenizer(source, check_special_in_text(state.get("special_in_text")))
        conventions = Conventions.restore(state.part("conventions")) if "conventions" in state else Conventions()
        return cls(tokenizer=tokenizer, conventions=conventions)

    @cached_property
    def compiled(self) -> _core.Scheme:
        chunk_ends = self.tokenizer.chunk_ends
        return _core.Scheme(_core.CharTable(), SplitMode.CHUNKS, *self.ngrams, 1, _core.TokenTable(), chunk_ends)

    def splitter(self, stemmer: PackedStemmer | None) -> _core.Splitter | None:
        return None if self.subwords is self.tokenizer else self.tokenizer.splitter  # it must not run twice

    def detokenize(self, tokens: list[str]) -> str:
        return self.tokenizer.decode(self.subwords.words(tokens) if isinstance(self.subwords, LearnedBPE) else tokens)

    def token_bytes(self, tokens: list[str]) -> TokenBytes:
        is_learned = isinstance(self.subwords, LearnedBPE)
        return TokenBytes.all_irregular(len(tokens)) if is_learned else self.tokenizer.token_bytes(tokens)

    def char_class(self, char: str) -> CharClass:
        return CharClass.PART

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        """Drops empty tokens. Each of the others is encoded as a word that follows a space."""
        return [f" {token}" for token in tokens if token]
