"""Formats search hits, highlighting the words that matched."""

import re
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
_NON_SPACE = re.compile(r"\S+")
_WORD = re.compile(r"[\w\u0300-\u1fff]+(?:['’.]\w+)*|[^\w\s]")


class Hit(NamedTuple):
    row: int
    score: float
    text: str | None
    matches: list[Span]

    @staticmethod
    def of(row: int, score: float, text: str | None, query: str, analyzer: Analyzer) -> "Hit":
        return Hit(row, score, text, _merge_spans(_find_matches(text or "", query, analyzer)))

    def to_dict(self) -> dict[str, Any]:
        details = {} if self.text is None else {"text": self.text, "matches": self.matches}
        return {"row": self.row, "score": round(self.score, 6), **details}


def _find_matches(text: str, query: str, analyzer: Analyzer) -> list[Span]:
    if analyzer.unit == "char":
        return _ngram_matches(text, query, analyzer, range(analyzer.ngrams[1], analyzer.ngrams[0] - 1, -1))
    spans = []
    if analyzer.unit == "auto":
        if UNSPACED.search(query):
            unspaced = "".join(char if UNSPACED.match(char) else " " for char in text)
            spans = _ngram_matches(unspaced, query, analyzer, [2, 1] if analyzer.char_bigrams else [1])
        text = UNSPACED.sub(" ", text)
    words = list((_NON_SPACE if analyzer.unit == "space" else _WORD).finditer(text))
    query_tokens, *word_tokens = map(set, tokens_of_words([query, *(word[0] for word in words)], analyzer))
    spans += [word.span() for word, tokens in zip(words, word_tokens, strict=True) if query_tokens & tokens]
    return sorted(spans)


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

    def distinct_matches(index: int) -> int:
        limit = matches[index][0] + _EXCERPT_CHARS - _CONTEXT_CHARS
        return len({text[start:end].lower() for start, end in matches[index : index + _EXCERPT_CHARS] if end <= limit})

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
