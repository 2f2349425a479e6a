"""Formats search hits, highlighting the words that matched."""

import bisect
import itertools
import re
from typing import Any, TypeAlias

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.analysis.spans import locate
from lexarray.base.printable import printable
from lexarray.report.tables import shorten
from lexarray.search.hits import Hit
from lexarray.search.partial_scheme import FUNCTION_MARK, partial_scheme
from lexarray.words import passes
from lexarray.words.folding import is_unspaced
from lexarray.words.packing import unpack_table

Span: TypeAlias = tuple[int, int]

_EXCERPT_CHARS = 200
_MAX_FIELDS = 12  # shown under a hit
_CONTEXT_CHARS = 40  # before the first match


class Highlighter:
    """Finds the spans of the tokens that texts share with a query."""

    def __init__(self, analyzer: Analyzer, partial_matches: bool = False) -> None:
        self._has_words = bool(scheme_of(analyzer).token_separator)
        words = scheme_of(analyzer.replace(ngrams=(1, 1)) if self._has_words else analyzer)
        self._schemes = [(words, words)]  # for texts and for queries
        if partial_matches:
            self._schemes.append((partial_scheme(analyzer, False), partial_scheme(analyzer, True)))
        self._caches = [passes.new_word_cache() for _ in self._schemes]

    def matches(self, texts: list[str], query: str) -> list[list[Span]]:
        wanted = [
            passes.intern_to_table([query], scheme, 1, cache=cache)[0].packed()
            for (_, scheme), cache in zip(self._schemes, self._caches, strict=True)
        ]
        table = unpack_table(b"".join(wanted))
        rows: list[list[tuple[str, Span]]] = [[] for _ in texts]
        for (scheme, _), cache in zip(self._schemes, self._caches, strict=True):
            prepared, found = locate(texts, scheme, 1)
            tokens, id_rows, _ = passes.intern_to_table(prepared, scheme, 1, cache=cache)
            ids = id_rows.take()[0]
            (indices,) = (table.find_all(tokens, 1) >= 0)[ids].nonzero()
            pairs = list(zip(tokens.tokens(ids[indices]), found.spans[indices].tolist(), strict=True))
            for row, bounds in zip(rows, itertools.pairwise(indices.searchsorted(found.offsets).tolist()), strict=True):
                row += pairs[slice(*bounds)]
        return [_merge_spans(sorted(self._longest(_without_function_words(row)))) for row in rows]

    def _longest(self, pairs: list[tuple[str, Span]]) -> list[Span]:
        """Of character n-grams, keeps the longest that match. Shorter ones would highlight stray letters."""
        sizes = {token: len(token) for token, _ in pairs if not self._has_words or is_unspaced(token[0])}
        if self._has_words:  # a letter or a pair of letters, whatever marks they have
            sizes = {token: sum(map(str.isalpha, token)) for token in sizes}
        longest = max(sizes.values(), default=0)
        return [span for token, span in pairs if sizes.get(token, longest) == longest]


def _without_function_words(pairs: list[tuple[str, Span]]) -> list[tuple[str, Span]]:
    """They are kept if they are acronyms, or if nothing else matched."""
    return [pair for pair in pairs if not pair[0].endswith(FUNCTION_MARK) or pair[0].isupper()] or pairs


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Merges the sorted spans that overlap or touch."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
            merged.append((start, end))
    return merged


def hit_to_dict(hit: Hit, matches: list[Span]) -> dict[str, Any]:
    """It leaves out what the index does not have."""
    scores = {"score": hit.score} | ({} if hit.cosine is None else {"bm25": hit.bm25, "cosine": hit.cosine})
    result: dict[str, Any] = {"row": hit.row} | {name: round(score, 6) for name, score in scores.items()}
    result |= {} if hit.text is None else {"text": hit.text, "matches": matches}
    return result | ({"fields": hit.fields} if hit.fields else {})


def format_hits(query: str, hits: list[Hit], matches: list[list[Span]], bold: bool) -> str:
    """A table of the hits, with the matches in bold or else in brackets, and the fields on a second line."""
    marks = ("\x1b[1m", "\x1b[0m") if bold else ("[", "]")
    width = max((len(str(hit.row)) for hit in hits), default=0) + 3
    lines = [printable(shorten(query, _EXCERPT_CHARS)), f"{'row':>{width}}   score" if hits else "  No text matches."]
    if hits and hits[0].cosine is not None:
        lines[-1] += "  cosine"
    for hit, spans in zip(hits, matches, strict=True):
        numbers = f"{hit.row:>{width}}  {hit.score:6.2f}  " + ("" if hit.cosine is None else f"{hit.cosine:6.2f}  ")
        lines.append((numbers + _excerpt(hit.text or "", spans, *marks)).rstrip())
        if fields := [
            f"{shorten(name)}={shorten(value)}" for name, value in hit.fields.items() if value not in (None, "")
        ]:
            more = [f"and {len(fields) - _MAX_FIELDS} more"] * (len(fields) > _MAX_FIELDS)
            lines.append(" " * len(numbers) + "  ".join(map(_one_line, fields[:_MAX_FIELDS] + more)))
    return "\n".join([*lines, ""])


def _excerpt(text: str, matches: list[Span], opening: str, closing: str) -> str:
    """The text or, if it is long, the part with the most distinct matches."""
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
