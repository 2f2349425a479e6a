"""Korean morphemes from Kiwi."""

import bisect
import dataclasses
import functools
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from lexarray.base.locks import cached_property
from lexarray.korean import kiwi
from lexarray.korean.options import CONTROL_CHARS, saved_rules
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tags import AFFIX_JOINS, PREDICATE_TAGS, base_tag
from lexarray.words import cleaning, passes
from lexarray.words.alignment import CharRewriter, Rewriter
from lexarray.words.finding import LocatedToken
from lexarray.words.standard_scheme import StandardScheme

# Kiwi's time grows more than linearly with a text's length, so long texts are passed to it in chunks.
_MAX_CHUNK = 4000
_LAST_BREAK = re.compile(r".*[.!?\n]\s|.*\s", re.DOTALL)
_SPACED_WORD = re.compile(r"\S+")
_base_tag = functools.cache(base_tag)

_Morpheme: TypeAlias = tuple[str, str, int, int]  # its form, tag, start and end


class KiwiScheme(KoreanScheme):
    @property
    def splits_in_python(self) -> bool:
        return True

    @cached_property
    def _shared_kiwi(self) -> kiwi.SharedKiwi:
        return kiwi.shared_kiwi(self.user_words, saved_rules(self.korean).user_score)

    @cached_property
    def _normalizer(self) -> Callable[[str], str]:
        """Normalizes a text for Kiwi. With `sees_case`, the text keeps its letter case, except in user words."""
        if not (self.lower and saved_rules(self.korean).sees_case):
            return dataclasses.replace(self).clean  # self.clean would be a reference cycle that keeps Kiwi loaded
        clean = dataclasses.replace(self, lower=False).clean
        cased = sorted({word for word, _ in self.user_words if word != word.upper()}, key=len, reverse=True)
        if not cased:
            return clean
        pattern = re.compile("|".join(map(re.escape, cased)), re.IGNORECASE)
        return lambda text: pattern.sub(lambda word: word[0].lower(), clean(text))

    def split(self, texts: Iterator[str], threads: int) -> Iterator[list[str]]:
        return ([token[0] for token in tokens] for tokens in self._analyze(map(self._for_kiwi, texts), threads))

    def split_with_spans(self, texts: list[str], threads: int) -> Iterator[list[LocatedToken]]:
        normalized = list(map(self._for_kiwi, texts))
        for text, tokens in zip(normalized, self._analyze(iter(normalized), threads), strict=True):
            word_ends = [word.end() for word in _SPACED_WORD.finditer(text)]
            located = []
            for form, _, start, end in tokens:
                if start == end:  # an omitted copula shares the syllable before it, unless it begins a word
                    start, end = (start - 1, end) if text[start - 1 : start].strip() else (start, end + 1)
                located.append(LocatedToken(form, start, min(end, len(text)), bisect.bisect(word_ends, start)))
            yield located

    @cached_property
    def aligned_clean(self) -> Rewriter:
        return CharRewriter(self._normalizer, self.char_rules().is_irregular, skips_regular=True)

    def tagged(self, text: str) -> list[tuple[str, str]]:
        (tokens,) = self._analyze(iter([self._for_kiwi(text)]), 1)
        return [(form, tag) for form, tag, _, _ in tokens]

    def _for_kiwi(self, text: str) -> str:
        return CONTROL_CHARS.sub(" ", self._normalizer(text))

    def _analyze(self, texts: Iterator[str], threads: int) -> Iterator[list[_Morpheme]]:
        analyze = functools.partial(self._shared_kiwi.get().tokenize, compatible_jamo=True)
        waiting: deque[tuple[int, bool]] = deque()
        failures: list[BaseException] = []

        def chunks() -> Iterator[str]:
            try:
                for text in texts:
                    for start, end in _split_long_text(text):
                        waiting.append((start, end == len(text)))
                        yield text[start:end]
            except BaseException as error:  # Kiwi iterates from C++, where an exception is not safe
                failures.append(error)

        tokens: list[_Morpheme] = []
        for morphemes in analyze(chunks()) if threads > 1 else map(analyze, chunks()):
            offset, ends_text = waiting.popleft()
            tokens += self._tokens(self._join_affixes(morphemes, offset))
            if ends_text:
                yield tokens
                tokens = []
        if failures:
            raise failures[0]

    def _join_affixes(self, morphemes: list[Any], offset: int) -> list[_Morpheme]:
        found: list[_Morpheme] = []
        joins = {} if self.korean.split_affixes else AFFIX_JOINS
        previous_tag = ""
        for i, morpheme in enumerate(morphemes):
            tag, start, end = _base_tag(morpheme.tag), offset + morpheme.start, offset + morpheme.end
            if (previous_tag, tag) in joins and morphemes[i - 1].end >= morpheme.start:
                tag = joins[previous_tag, tag]
                found[-1] = found[-1][0] + morpheme.form, tag, found[-1][2], end
            else:
                found.append((morpheme.form, tag, start, end))
            previous_tag = tag
        return found

    def _tokens(self, morphemes: list[_Morpheme]) -> Iterator[_Morpheme]:
        """Filters morphemes by their tags, and converts them to tokens."""
        tags, lemmas = self.korean.tags, self.korean.lemmas
        lowercase = self.lower and saved_rules(self.korean).sees_case
        for form, tag, start, end in morphemes:
            if tags is not None and not tag.startswith(tags):
                continue
            if lowercase and form != form.lower():
                form = self._cleaned_tokens[form]
            if tag in PREDICATE_TAGS:
                if form not in self._stop_stems:
                    yield (form + "다" if lemmas else form), tag, start, end
            elif form.isalnum() or any(map(str.isalnum, form)):
                yield form, tag, start, end
            elif self.symbols:
                done = 0
                for symbol in self._split_symbols[form]:
                    first = max(form.find(symbol[0], done), done)
                    done = first + len(symbol)
                    yield symbol, tag, min(start + first, end - 1), min(start + done, end)

    @cached_property
    def _stop_stems(self) -> frozenset[str]:
        return frozenset(self.clean_stop_words(list(self.stop_words)) if saved_rules(self.korean).stop_stems else ())

    @cached_property
    def _split_symbols(self) -> cleaning.Memo[str, list[str]]:
        scheme = StandardScheme(symbols=True)
        return cleaning.Memo(lambda run: passes.tokens([run], scheme, 1)[0])


def _split_long_text(text: str) -> Iterator[tuple[int, int]]:
    """Yields the spans of chunks that end at a sentence or a space if possible."""
    start = 0
    while len(text) - start > _MAX_CHUNK:
        found = _LAST_BREAK.match(text, start + _MAX_CHUNK // 2, start + _MAX_CHUNK)
        end = found.end() if found else start + _MAX_CHUNK
        yield start, end
        start = end
    yield start, len(text)
