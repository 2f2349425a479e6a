"""Korean morphemes from the core, which analyzes each distinct word once."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.types import Ids, Longs
from lexarray.korean import model
from lexarray.korean.options import CONTROL_CHARS, saved_rules
from lexarray.korean.phrases import PhraseJoiner
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tags import AFFIX_JOINS, PREDICATE_TAGS, TAGS
from lexarray.words.alignment import CharRewriter, Rewriter
from lexarray.words.scheme import CharClass, SplitMode
from lexarray.words.stemming import PackedStemmer

_IS_KEPT, _IS_STEM, _NO_TAG, _TOKEN_MARK = 1, 2, 0xFF, "\x01"  # as in core/korean/morphemes.hpp


class NativeKoreanScheme(KoreanScheme):
    """The scanner splits at spaces. `stop_words` and `min_length` refer to morphemes, so the splitter applies them."""

    filters_words = False

    def char_class(self, char: str) -> CharClass:
        return CharClass.GAP if char.isspace() or CONTROL_CHARS.match(char) else CharClass.PART

    @cached_property
    def _entries(self) -> tuple[tuple[str, str], ...]:
        """The user words for the dictionary. With the first model, each part of one is a user word of its own."""
        if saved_rules(self.korean).native_model == 1:
            return tuple((part, tag) for word, tag in self.user_words for part in word.split())
        return tuple((" ".join(word.split()), tag) for word, tag in self.user_words)

    @cached_property
    def _joiner(self) -> PhraseJoiner | None:
        phrases = [word for word, _ in self._entries if " " in word and self.splits_words([word])]
        return PhraseJoiner(phrases, self.char_rules().clean) if phrases else None

    @property
    def preprocessor(self) -> Callable[[str], str] | None:
        strip, joiner = super().preprocessor, self._joiner
        if joiner is None:
            return strip
        return joiner.clean_and_join if strip is None else lambda text: joiner.clean_and_join(strip(text))

    @cached_property
    def aligned_preprocessor(self) -> list[Rewriter]:
        steps, rules = super().aligned_preprocessor, self.char_rules()
        if self._joiner is None:
            return steps
        return [*steps, CharRewriter(rules.clean, rules.is_irregular, skips_regular=False), self._joiner]

    def clean_tokens(self, tokens: list[str]) -> list[str]:
        return [_TOKEN_MARK + token for token in super().clean_tokens(tokens)]

    def splitter(self, stemmer: PackedStemmer | None) -> _core.Splitter:
        if stemmer is None:
            return self._splitter
        return self._python_splitter(functools.partial(self._split, stemmer))

    def _python_splitter(self, split: Callable[[bytes, int], tuple[bytes, Ids]]) -> _core.Splitter:
        """It loads the weights for context only when it meets Hangul. The first model has none."""
        version = saved_rules(self.korean).native_model
        return _core.PythonSplitter(split, functools.partial(model.context_weights, version) if version > 1 else None)

    def _split(self, stemmer: PackedStemmer | None, words: bytes, threads: int) -> tuple[bytes, Ids]:
        pieces, counts = self._splitter.split(words, threads)
        return stemmer(pieces, threads) if stemmer else pieces, counts

    def splits_words(self, texts: list[str]) -> bool:
        return True

    def piece_spans(self, words: bytes, rows: tuple[Ids, Longs], threads: int) -> tuple[Ids, Ids, Ids]:
        spans, counts = self._locator.split(words, threads)
        return np.frombuffer(spans, np.int32).reshape(-1, 2), *self._locator.choose(counts, rows, threads)

    def tagged(self, text: str, uses_context: bool = True) -> list[tuple[str, str]]:
        """Without context, each word gets its likeliest analysis in any position, not that of a sentence by itself."""
        words = CONTROL_CHARS.sub(" ", (self.preprocessor or str)(self.clean(text))).split()
        found: list[tuple[str, str]] = []
        for part in [words] if uses_context else ([word] for word in words):
            pieces, counts = self._tagger.split(_core.pack(part), 1)
            sizes, chosen = self._tagger.choose(
                counts, (np.arange(len(part), dtype=np.int32), np.array([0, len(part)])), 1
            )
            tokens, offsets = pieces.split(b"\xff"), [0, *itertools.accumulate(sizes.tolist())]
            analyses = (tokens[offsets[i] : offsets[i + 1]] for i in (chosen.tolist() if uses_context else [0]))
            found += (token.decode().rpartition(" ")[::2] for token in itertools.chain.from_iterable(analyses))
        return found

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
        suffixes = {tag: "다" if korean.lemmas and tag in PREDICATE_TAGS else "" for tag in TAGS}
        return _core.MorphemeSplitter(
            model.load_model(saved_rules(korean).native_model, self._entries),
            [_IS_KEPT * tag.startswith(korean.tags or "") | _IS_STEM * (tag in PREDICATE_TAGS) for tag in TAGS],
            [TAGS.index(joins[pair]) if pair in joins else _NO_TAG for pair in itertools.product(TAGS, TAGS)],
            [f"{suffix} {tag}" if with_tags else suffix for tag, suffix in suffixes.items()],
            list(map(TAGS.index, model.ADDRESS_TAGS)),
            self.symbols,
            saved_rules(korean).stop_stems,
            self.split_mode is SplitMode.BY_SCRIPT,
            self.min_length,
            self.stop_table(),
            as_spans,
        )
