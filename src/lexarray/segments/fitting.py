"""Finds the ends of passages one at a time, by encoding candidates. It is exact for any encoder."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lexarray.segments.budget import Budget

_WORD = re.compile(r"\S+")
_MAX_MARKS = 16  # that stay with the character before them


class CharacterTooLongError(Exception):
    """Its argument is a character that alone exceeds the budget."""


def _last_true(test: Callable[[int], bool], low: int, high: int, guess: int) -> int:
    """An index in [low, high) that passes the test while the next does not, or `low - 1`.

    The search gallops away from the guess, so it never tries a much longer text than the one that it finds.
    """
    passed, failed, step = low - 1, high, 1
    at = min(max(guess, low), high - 1)
    while passed < at < failed:
        if test(at):
            passed, at = at, at + step
        else:
            failed, at = at, at - step
        step *= 2
    while failed - passed > 1:
        middle = (passed + failed) // 2
        passed, failed = (middle, failed) if test(middle) else (passed, middle)
    return passed


def _is_attached(text: str, at: int) -> bool:
    """Whether this character is drawn as one with the character before it."""
    char = text[at]
    is_modifier = "\U0001f3fb" <= char <= "\U0001f3ff" or "\u1160" <= char <= "\u11ff"  # skin tones, and jamo
    return is_modifier or "\u200d" in text[at - 1 : at + 1] or unicodedata.category(char).startswith("M")


class Fitter:
    """Splits parts of one text. Every span that it yields has been encoded, and is within the budget."""

    def __init__(self, text: str, budget: Budget) -> None:
        self._text, self._budget = text, budget

    def last_end(self, start: int, ends: Sequence[int], low: int, high: int, guess: int) -> int:
        """The index of the last end in `ends[low:high]` that a passage from `start` can reach, or `low - 1`."""
        budget = self._budget

        def fits(at: int) -> bool:
            return budget.count_one(self._text[start : ends[at]]) <= (budget.tokens if at == low else budget.room)

        return _last_true(fits, low, high, guess)

    def split_sentence(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Splits between words, and inside those that are too long."""
        spans = np.fromiter((word.span() for word in _WORD.finditer(self._text, start, end)), np.dtype((np.int64, 2)))
        starts, ends = spans[:, 0].copy().data, spans[:, 1].copy().data
        first = size = 0
        while first < len(ends):
            last = self.last_end(start := starts[first], ends, first, len(ends), first + size)
            if last < first:
                *pieces, (start, _) = self._split_word(start, ends[first])
                yield from pieces
                last = max(first, self.last_end(start, ends, first, len(ends), first + 1))
            yield start, ends[last]
            first, size = last + 1, last - first

    def _split_word(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        size = 1
        while start < end:
            stop = self.last_end(start, range(end + 1), start + 1, end + 1, start + size)
            if stop == start:
                raise CharacterTooLongError(self._text[start])
            if stop < end and _is_attached(self._text, stop):
                earlier = range(stop - 1, max(start, stop - _MAX_MARKS), -1)
                base = next((at for at in earlier if not _is_attached(self._text, at)), stop)
                stop = base if self._budget.count_one(self._text[start:base]) <= self._budget.tokens else stop
            yield start, stop
            start, size = stop, stop - start
