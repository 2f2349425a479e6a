"""A search's hits, with the words that matched."""

import re
from typing import Any, NamedTuple, TypeAlias

from lexarray.analysis.analyzer import Analyzer
from lexarray.base.printable import printable
from lexarray.classify.explaining import tokens_of_words
from lexarray.report.tables import shortened
from lexarray.words.unifying import UNSPACED

Span: TypeAlias = tuple[int, int]

_SHOWN, _BEFORE = 200, 40  # characters of a text, and of those before a match
_SPACED = re.compile(r"\S+")
_WORD = re.compile(r"[\w\u0300-\u1fff]+(?:['’.]\w+)*|[^\w\s]")


class Hit(NamedTuple):
    row: int
    score: float
    text: str | None
    matches: list[Span]

    @staticmethod
    def of(row: int, score: float, text: str | None, query: str, analyzer: Analyzer) -> "Hit":
        return Hit(row, score, text, _joined(_matches(text or "", query, analyzer)))

    def cells(self) -> dict[str, Any]:
        own = {} if self.text is None else {"text": self.text, "matches": self.matches}
        return {"row": self.row, "score": round(self.score, 6), **own}


def _matches(text: str, query: str, analyzer: Analyzer) -> list[Span]:
    if analyzer.unit == "char":
        return _character_matches(text, query, analyzer, range(analyzer.ngrams[1], analyzer.ngrams[0] - 1, -1))
    spans = []
    if analyzer.unit == "auto" and UNSPACED.search(query):
        unspaced = "".join(char if UNSPACED.match(char) else " " for char in text)
        spans = _character_matches(unspaced, query, analyzer, range(2 if analyzer.char_bigrams else 1, 0, -1))
    text = UNSPACED.sub(" ", text) if analyzer.unit == "auto" else text
    words = list((_SPACED if analyzer.unit == "space" else _WORD).finditer(text))
    asked, *tokens = tokens_of_words([query, *(word[0] for word in words)], analyzer)
    return sorted(spans + [word.span() for word, own in zip(words, tokens, strict=True) if set(asked) & set(own)])


def _character_matches(text: str, query: str, analyzer: Analyzer, sizes: range) -> list[Span]:
    """Only the longest n-grams that match at all, or every stray letter would be marked."""
    ngrams = set(analyzer(query))
    for size in sizes:
        windows = tokens_of_words([text[at : at + size] for at in range(len(text) - size + 1)], analyzer)
        if spans := [
            (at, at + size)
            for at, own in enumerate(windows)
            if any(len(one) == size for one in ngrams.intersection(own))
        ]:
            return spans
    return []


def _joined(spans: list[Span]) -> list[Span]:
    """Those that overlap or touch become one."""
    joined: list[Span] = []
    for start, end in spans:
        joined.append((joined.pop()[0] if joined and start <= joined[-1][1] else start, end))
    return joined


def format_hits(query: str, hits: list[Hit], bold: bool) -> str:
    """Matches are bold, or else in brackets."""
    marks = ("\x1b[1m", "\x1b[0m") if bold else ("[", "]")
    width = max((len(str(hit.row)) for hit in hits), default=0) + 3
    lines = [f"{hit.row:>{width}}  {hit.score:6.2f}  {_excerpt(hit, *marks)}".rstrip() for hit in hits]
    heading = [f"{'row':>{width}}   score"] if hits else ["  No text matches."]
    return "\n".join([printable(shortened(query, _SHOWN)), *heading, *lines, ""])


def _excerpt(hit: Hit, opening: str, closing: str) -> str:
    """Of a long text, the stretch with the most different matches."""
    text, matches = hit.text or "", hit.matches

    def variety(at: int) -> int:
        near = (span for span in matches[at : at + _SHOWN] if span[1] <= matches[at][0] + _SHOWN - _BEFORE)
        return len({text[start:end].lower() for start, end in near})

    best = matches[max(range(len(matches)), key=variety)][0] if matches else 0
    at = first = max(min(best - _BEFORE, len(text) - _SHOWN), 0)
    last, parts = first + _SHOWN, ["…"] if first else []
    for start, end in (span for span in matches if first <= span[0] < last):
        parts += [_safe(text[at:start]), opening, _safe(text[start : (at := min(end, last))]), closing]
    return "".join([*parts, _safe(text[at:last]), "…" * (last < len(text))])


def _safe(text: str) -> str:
    return printable(re.sub(r"\s+", " ", text))
