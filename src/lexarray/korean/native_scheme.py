"""Korean morphemes from the core, which analyzes each distinct word once."""

import functools
import itertools

import numpy as np

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.types import Ids
from lexarray.korean import model
from lexarray.korean.options import CONTROL_CHARS, saved_rules
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tags import AFFIX_JOINS, PREDICATE_TAGS, TAGS
from lexarray.words.scheme import CharClass, SplitMode
from lexarray.words.stemming import PackedStemmer

_IS_KEPT, _IS_STEM, _NO_TAG, _TOKEN_MARK = 1, 2, 0xFF, "\x01"  # as in core/korean/morphemes.hpp


class NativeKoreanScheme(KoreanScheme):
    """The scanner splits at spaces. `stop_words` and `min_length` refer to morphemes, so the splitter applies them."""

    filters_words = False

    def char_class(self, char: str) -> CharClass:
        return CharClass.GAP if char.isspace() or CONTROL_CHARS.match(char) else CharClass.PART

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        return [_TOKEN_MARK + token for token in super().clean_tokens(tokens)]

    def splitter(self, stemmer: PackedStemmer | None) -> _core.Splitter:
        if stemmer is None:
            return self._splitter
        return _core.PythonSplitter(functools.partial(self._split, stemmer))

    def _split(self, stemmer: PackedStemmer | None, words: bytes, threads: int) -> tuple[bytes, Ids]:
        pieces, counts = self._splitter.split(words, threads)
        return stemmer(pieces, threads) if stemmer else pieces, counts

    def splits_words(self, texts: list[str]) -> bool:
        return True

    def piece_spans(self, words: bytes, threads: int) -> tuple[Ids, Ids]:
        spans, counts = self._locator.split(words, threads)
        return np.frombuffer(spans, np.int32).reshape(-1, 2), counts

    def tagged(self, text: str) -> list[tuple[str, str]]:
        pieces = self._tagger.split(_core.pack(CONTROL_CHARS.sub(" ", self.clean(text)).split()), 1)[0]
        pairs = (piece.decode().split(" ") for piece in pieces.split(b"\xff")[:-1])
        return [(form, tag) for form, tag in pairs]

    @cached_property
    def _splitter(self) -> _core.MorphemeSplitter:
        return self._make_splitter()

    @cached_property
    def _tagger(self) -> _core.MorphemeSplitter:
        return self._make_splitter(with_tags=True)

    @cached_property
    def _locator(self) -> _core.MorphemeSplitter:
        return self._make_splitter(as_spans=True)

    def _make_splitter(self, with_tags: bool = False, as_spans: bool = False) -> _core.MorphemeSplitter:
        korean = self.korean
        joins = {} if korean.split_affixes else AFFIX_JOINS
        # No morpheme spans a space, so each word of a multi-word name becomes a user word of its own.
        user_words = tuple((part, tag) for word, tag in self.user_words for part in word.split())
        suffixes = {tag: "다" if korean.lemmas and tag in PREDICATE_TAGS else "" for tag in TAGS}
        return _core.MorphemeSplitter(
            model.load_model(saved_rules(korean).native_model, user_words),
            [_IS_KEPT * tag.startswith(korean.tags or "") | _IS_STEM * (tag in PREDICATE_TAGS) for tag in TAGS],
            [TAGS.index(joins[pair]) if pair in joins else _NO_TAG for pair in itertools.product(TAGS, TAGS)],
            [f"{suffix} {tag}" if with_tags else suffix for tag, suffix in suffixes.items()],
            self.symbols,
            saved_rules(korean).stop_stems,
            self.split_mode is SplitMode.BY_SCRIPT,
            self.min_length,
            self.stop_table(),
            as_spans,
        )
