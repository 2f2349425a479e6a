"""Korean morphemes from Kiwi."""

import dataclasses
import functools
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from lexarray.base.locks import cached_property
from lexarray.korean import kiwi
from lexarray.korean.options import CONTROL_CHARS, saved_rules
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tags import AFFIX_JOINS, PREDICATE_TAGS, base_tag
from lexarray.words import cleaning, passes
from lexarray.words.standard_scheme import StandardScheme

# Kiwi's time grows more than linearly with a text's length, so long texts are passed to it in chunks.
_MAX_CHUNK = 4000
_LAST_BREAK = re.compile(r".*[.!?\n]\s|.*\s", re.DOTALL)
_base_tag = functools.cache(base_tag)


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
        return ([token for token, _ in tagged] for tagged in self._analyze(texts, threads))

    def tagged(self, text: str) -> list[tuple[str, str]]:
        (tagged,) = self._analyze(iter([text]), 1)
        return tagged

    def _analyze(self, texts: Iterator[str], threads: int) -> Iterator[list[tuple[str, str]]]:
        analyze = functools.partial(self._shared_kiwi.get().tokenize, compatible_jamo=True)
        ends_text: deque[bool] = deque()
        failures: list[BaseException] = []

        def chunks() -> Iterator[str]:
            try:
                for text in texts:
                    for chunk, is_last in _split_long_text(CONTROL_CHARS.sub(" ", self._normalizer(text))):
                        ends_text.append(is_last)
                        yield chunk
            except BaseException as error:  # Kiwi iterates from C++, where an exception is not safe
                failures.append(error)

        tokens: list[tuple[str, str]] = []
        for morphemes in analyze(chunks()) if threads > 1 else map(analyze, chunks()):
            tokens += self._tokens(self._join_affixes(morphemes))
            if ends_text.popleft():
                yield tokens
                tokens = []
        if failures:
            raise failures[0]

    def _join_affixes(self, morphemes: list[Any]) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        joins = {} if self.korean.split_affixes else AFFIX_JOINS
        previous_tag = ""
        for i, morpheme in enumerate(morphemes):
            tag = _base_tag(morpheme.tag)
            if (previous_tag, tag) in joins and morphemes[i - 1].end >= morpheme.start:
                tag = joins[previous_tag, tag]
                found[-1] = found[-1][0] + morpheme.form, tag
            else:
                found.append((morpheme.form, tag))
            previous_tag = tag
        return found

    def _tokens(self, morphemes: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Filters morphemes by their tags, and converts them to tokens."""
        tags, lemmas = self.korean.tags, self.korean.lemmas
        lowercase = self.lower and saved_rules(self.korean).sees_case
        for form, tag in morphemes:
            if tags is not None and not tag.startswith(tags):
                continue
            if lowercase and form != form.lower():
                form = self._cleaned_tokens[form]
            if tag in PREDICATE_TAGS:
                if form not in self._stop_stems:
                    yield (form + "다" if lemmas else form), tag
            elif form.isalnum() or any(map(str.isalnum, form)):
                yield form, tag
            elif self.symbols:
                yield from ((symbol, tag) for symbol in self._split_symbols[form])

    @cached_property
    def _stop_stems(self) -> frozenset[str]:
        return frozenset(self.clean_stop_words(list(self.stop_words)) if saved_rules(self.korean).stop_stems else ())

    @cached_property
    def _split_symbols(self) -> cleaning.Memo[str, list[str]]:
        scheme = StandardScheme(symbols=True)
        return cleaning.Memo(lambda run: passes.tokens([run], scheme, 1)[0])


def _split_long_text(text: str) -> Iterator[tuple[str, bool]]:
    """Yields chunks that end at a sentence or a space if possible, each with whether it is the last."""
    start = 0
    while len(text) - start > _MAX_CHUNK:
        found = _LAST_BREAK.match(text, start + _MAX_CHUNK // 2, start + _MAX_CHUNK)
        end = found.end() if found else start + _MAX_CHUNK
        yield text[start:end], False
        start = end
    yield text[start:], True
