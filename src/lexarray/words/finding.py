"""Finds the tokens of a user's function or pattern in their text, since those return no positions."""

import re
from collections.abc import Callable
from typing import NamedTuple

_SPACED_WORD = re.compile(r"\S+")


class LocatedToken(NamedTuple):
    token: str
    start: int
    end: int
    word: int  # the number of its word


def find_tokens(text: str, normalize: Callable[[str], str], tokenize: Callable[[str], list[str]]) -> list[LocatedToken]:
    """Tokenizes the text, and returns positions in the normalized text.

    Tokens are searched for in order. If one is not there, such as a lemma, it gets the span of the word between spaces
    that gives it, or else an empty span.
    """
    tokens, normalized = tokenize(text), normalize(text)
    if not all(isinstance(token, str) for token in tokens):
        return [LocatedToken(token, 0, 0, 0) for token in tokens]  # reported when they are packed
    spans = _search(tokens, normalized, normalize, 0, len(normalized), None)
    if len(spans) < len(tokens):
        words = [(word, tokenize(word[0])) for word in _SPACED_WORD.finditer(normalized)]
        if sum(len(own) for _, own in words) == len(tokens):
            spans = [
                span for word, own in words for span in _search(own, normalized, normalize, *word.span(), word.span())
            ]
        else:
            spans = _search(tokens, normalized, normalize, 0, len(normalized), ())
    return [LocatedToken(token, *span, word) for word, (token, span) in enumerate(zip(tokens, spans, strict=True))]


def _search(
    tokens: list[str], text: str, normalize: Callable[[str], str], start: int, end: int, missing: tuple[int, ...] | None
) -> list[tuple[int, int]]:
    """A token that is not found gets the span `missing`, or an empty one. If that is None, the search stops there."""
    spans = []
    for token in tokens:
        limit = end if missing is None else min(end, start + len(token) + 1000)  # so that many misses stay linear
        if (found := text.find(token, start, limit)) < 0:
            found = text.find(token := normalize(token), start, limit)
        if found >= 0:
            spans.append((found, start := found + len(token)))
        elif missing is None:
            break
        else:
            spans.append((missing[0], missing[1]) if missing else (start, start))
    return spans
