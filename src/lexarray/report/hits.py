"""Formats search hits, highlighting the words that matched."""

import bisect
import itertools
import re
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.analysis.spans import locate
from lexarray.base.printable import printable
from lexarray.report.tables import shorten
from lexarray.words import passes
from lexarray.words.folding import is_unspaced

Span: TypeAlias = tuple[int, int]

_EXCERPT_CHARS = 200
_CONTEXT_CHARS = 40  # before the first match


class Hit(NamedTuple):
    row: int
    score: float
    text: str | None
    matches: list[Span]

    def to_dict(self) -> dict[str, Any]:
        details = {} if self.text is None else {"text": self.text, "matches": self.matches}
        return {"row": self.row, "score": round(self.score, 6), **details}


class Highlighter:
    """Finds the spans of the tokens that texts share with a query."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._has_words = bool(scheme_of(analyzer).token_separator)
        self._scheme = scheme_of(analyzer.replace(ngrams=(1, 1)) if self._has_words else analyzer)
        self._cache = passes.new_word_cache()

    def matches(self, texts: list[str], query: str) -> list[list[Span]]:
        rows, found = locate([query, *texts], self._scheme, 1)
        table, id_rows, _ = passes.intern_to_table(rows, self._scheme, 1, cache=self._cache)
        ids, in_query = id_rows.take()[0], np.zeros(len(table), bool)
        in_query[ids[: found.offsets[1]]] = True
        (indices,) = in_query[ids].nonzero()
        pairs = list(zip(table.tokens(ids[indices]), found.spans[indices].tolist(), strict=True))
        bounds = itertools.pairwise(indices.searchsorted(found.offsets[1:]).tolist())
        return [_merge_spans(sorted(self._longest(pairs[start:end]))) for start, end in bounds]

    def _longest(self, pairs: list[tuple[str, Span]]) -> list[Span]:
        """Of character n-grams, keeps the longest that match. Shorter ones would highlight stray letters."""
        sizes = {token: len(token) for token, _ in pairs if not self._has_words or is_unspaced(token[0])}
        if self._has_words:  # a letter or a pair of letters, whatever marks they have
            sizes = {token: sum(map(str.isalpha, token)) for token in sizes}
        longest = max(sizes.values(), default=0)
        return [span for token, span in pairs if sizes.get(token, longest) == longest]


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Merges the sorted spans that overlap or touch."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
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
