"""Korean morphemes from the core, which analyses each distinct word once."""

import dataclasses
import functools

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.types import Ids
from lexarray.korean import model
from lexarray.korean.options import CONTROL_CHARS, saved_rules
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tags import AFFIX_JOINS, PREDICATE_TAGS, TAGS
from lexarray.words.scheme import CharClass, SplitMode
from lexarray.words.stemming import Stemming

# As in core/korean/morphemes.hpp.
_IS_KEPT, _IS_STEM, _NO_TAG, _TOKEN_MARK = 1, 2, 0xFF, "\x01"


@dataclasses.dataclass(frozen=True, kw_only=True)
class NativeKoreanScheme(KoreanScheme):
    """The scanner cuts at spaces. Stop words and the least length apply to morphemes, so the splitter has them."""

    def kind(self, char: str) -> CharClass:
        return CharClass.GAP if char.isspace() or CONTROL_CHARS.match(char) else CharClass.PART

    @property
    def filters_words(self) -> bool:
        return False

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        return [_TOKEN_MARK + token for token in super().clean_tokens(tokens)]

    def splitter(self, stemmer: Stemming | None, threads: int) -> _core.Splitter:
        return (
            self._splitter
            if stemmer is None
            else _core.PythonSplitter(functools.partial(self._split, stemmer, threads))
        )

    def _split(self, stemmer: Stemming | None, threads: int, words: bytes) -> tuple[bytes, Ids]:
        pieces, counts = self._splitter.split(words, threads)
        return stemmer(pieces)[0] if stemmer and pieces else pieces, counts

    def tagged(self, text: str) -> list[tuple[str, str]]:
        pieces = self._tagger.split(_core.pack(CONTROL_CHARS.sub(" ", self.clean(text)).split()), 1)[0]
        return [(form, tag) for piece in pieces.split(b"\xff")[:-1] for form, tag in [piece.decode().split(" ")]]

    @cached_property
    def _splitter(self) -> _core.MorphemeSplitter:
        return self._make_splitter([""] * len(TAGS))

    @cached_property
    def _tagger(self) -> _core.MorphemeSplitter:
        return self._make_splitter([f" {tag}" for tag in TAGS])

    def _make_splitter(self, marks: list[str]) -> _core.MorphemeSplitter:
        korean, joins = self.korean, {} if self.korean.split_affixes else AFFIX_JOINS
        # Nothing crosses a space, so each part of a name is kept whole by itself.
        user_words = tuple((part, tag) for word, tag in self.user_words for part in word.split())
        return _core.MorphemeSplitter(
            model.load_model(saved_rules(korean).native_model, user_words),
            [_IS_KEPT * tag.startswith(korean.tags or "") | _IS_STEM * (tag in PREDICATE_TAGS) for tag in TAGS],
            [TAGS.index(joins[one, other]) if (one, other) in joins else _NO_TAG for one in TAGS for other in TAGS],
            ["다" * (korean.lemmas and tag in PREDICATE_TAGS) + mark for tag, mark in zip(TAGS, marks, strict=True)],
            self.symbols,
            saved_rules(korean).stop_stems,
            self.cut is SplitMode.BY_SCRIPT,
            self.min_length,
            self.stop_table(),
        )
