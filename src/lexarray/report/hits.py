"""Formats search hits, highlighting the words that matched."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from lexarray.analysis.analyzer import Analyzer
from lexarray.base.printable import printable
from lexarray.classify.explaining import tokens_of_words
from lexarray.report.tables import shorten
from lexarray.words.folding import UNSPACED

Span: TypeAlias = tuple[int, int]

_EXCERPT_CHARS = 200
_CONTEXT_CHARS = 40  # before the first match
_MAX_SEEN_WORDS = 200_000
_NON_SPACE = re.compile(r"(\S+)")
_WORD = re.compile(r"([\w\u0300-\u1fff]+(?:['’.]\w+)*|[^\w\s])")


class Hit(NamedTuple):
    row: int
    score: float
    text: str | None
    matches: list[Span]

    def to_dict(self) -> dict[str, Any]:
        details = {} if self.text is None else {"text": self.text, "matches": self.matches}
        return {"row": self.row, "score": round(self.score, 6), **details}


class Highlighter:
    """Finds the parts of texts that match a query. It tokenizes each distinct word once."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._seen: set[str] = set()
        self._words_with: defaultdict[str, set[str]] = defaultdict(set)  # by token

    def matches(self, texts: list[str], query: str) -> list[list[Span]]:
        analyzer = self._analyzer
        if analyzer.unit == "char":
            sizes = range(analyzer.ngrams[1], analyzer.ngrams[0] - 1, -1)
            return [_merge_spans(_ngram_matches(text, query, analyzer, sizes)) for text in texts]
        spaced = [UNSPACED.sub(" ", text) if analyzer.unit == "auto" and not text.isascii() else text for text in texts]
        # The odd parts are words, and the even ones what is between them.
        all_parts = list(map((_NON_SPACE if analyzer.unit == "space" else _WORD).split, spaced))
        matching = self._matching_words({word for parts in all_parts for word in parts[1::2]}, query)
        found = []
        for text, parts in zip(texts, all_parts, strict=True):
            ends = list(itertools.accumulate(map(len, parts)))
            indices = itertools.compress(itertools.count(1, 2), map(matching.__contains__, parts[1::2]))
            spans = [(ends[index - 1], ends[index]) for index in indices]
            found.append(_merge_spans(sorted(spans + self._unspaced_matches(text, query))))
        return found

    def _matching_words(self, words: set[str], query: str) -> set[str]:
        if len(self._seen) > _MAX_SEEN_WORDS:
            self._seen.clear()
            self._words_with.clear()
        new = list(words - self._seen)
        query_tokens, *word_tokens = tokens_of_words([query, *new], self._analyzer)
        for word, tokens in zip(new, word_tokens, strict=True):
            for token in tokens:
                self._words_with[token].add(word)
        self._seen.update(new)
        return {word for token in query_tokens for word in words.intersection(self._words_with.get(token, ()))}

    def _unspaced_matches(self, text: str, query: str) -> list[Span]:
        if self._analyzer.unit != "auto" or not UNSPACED.search(query):
            return []
        unspaced = "".join(char if UNSPACED.match(char) else " " for char in text)
        return _ngram_matches(unspaced, query, self._analyzer, [2, 1] if self._analyzer.char_bigrams else [1])


def _ngram_matches(text: str, query: str, analyzer: Analyzer, sizes: Iterable[int]) -> list[Span]:
    """The matches of the first n-gram size that has any. Shorter n-grams would highlight stray letters."""
    query_ngrams = set(analyzer(query))
    for size in sizes:
        wanted = {ngram for ngram in query_ngrams if len(ngram) == size}
        windows = tokens_of_words([text[start : start + size] for start in range(len(text) - size + 1)], analyzer)
        if spans := [(start, start + size) for start, tokens in enumerate(windows) if wanted.intersection(tokens)]:
            return spans
    return []


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Merges the sorted spans that overlap or touch."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            start = merged.pop()[0]
        merged.append((start, end))
    return merged


def format_hits(query: str, hits: list[Hit], bold: bool) -> str:
    """A table of the hits, with the matches in bold or else in brackets."""
    marks = ("\x1b[1m", "\x1b[0m") if bold else ("[", "]")
    width = max((len(str(hit.row)) for hit in hits), default=0) + 3
    lines = [f"{hit.row:>{width}}  {hit.score:6.2f}  {_excerpt(hit, *marks)}".rstrip() for hit in hits]
    heading = f"{'row':>{width}}   score" if hits else "  No text matches."
    return "\n".join([printable(shorten(query, _EXCERPT_CHARS)), heading, *lines, ""])


def _excerpt(hit: Hit, opening: str, closing: str) -> str:
    """The text or, if it is long, the part with the most distinct matches."""
    text, matches = hit.text or "", hit.matches
    words, ends = [text[start:end].lower() for start, end in matches], [end for _, end in matches]

    def distinct_matches(index: int) -> int:
        limit = matches[index][0] + _EXCERPT_CHARS - _CONTEXT_CHARS
        return len(set(words[index : bisect.bisect_right(ends, limit, index)]))

    best = matches[max(range(len(matches)), key=distinct_matches)][0] if matches else 0
    done = first = max(min(best - _CONTEXT_CHARS, len(text) - _EXCERPT_CHARS), 0)
    last = first + _EXCERPT_CHARS
    parts = ["…"] if first else []
    for start, end in ((start, min(end, last)) for start, end in matches if first <= start < last):
        parts += [_one_line(text[done:start]), opening, _one_line(text[start:end]), closing]
        done = end
    return "".join([*parts, _one_line(text[done:last]), "…" if last < len(text) else ""])


def _one_line(text: str) -> str:
    return printable(re.sub(r"\s+", " ", text))
