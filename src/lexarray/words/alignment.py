"""Rewrites texts, and maps positions in the results back to the originals."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Protocol, TypeAlias

import numpy as np

from lexarray.base.ragged import lengths_to_offsets, range_indices
from lexarray.base.types import Ids, Longs
from lexarray.words.cleaning import Memo

Span: TypeAlias = tuple[int, int]

_UNKNOWN, _REGULAR, _IRREGULAR = range(3)
_MAX_STEPS = 64  # in one run of irregular characters. What follows is aligned as a whole, to keep the time linear.


class Alignment:
    """The source of each character of some rewritten texts. It stores only those near a change."""

    def __init__(self) -> None:
        self._anchors: list[int] = []  # for each: its row and new position as one number, and its old start and end
        self._row = self._shift = 0

    def replace(self, row: int, start: int, end: int, sources: Iterable[Span]) -> None:
        """Notes that text[start:end] became characters with these sources, counted from `start`. Call it in order."""
        self._shift = self._shift if row == self._row else 0
        self._row, key = row, (row << 32) + start + self._shift
        for first, last in sources:
            self._anchors += key, start + first, start + last
            key += 1
        self._anchors += key, end, end + 1
        self._shift = key - (row << 32) - end

    def restore(self, spans: Ids, offsets: Longs) -> None:
        """Changes each row's spans, in place, to positions in its original text."""
        if not self._anchors:
            return
        anchors = np.array(self._anchors, np.int64).reshape(-1, 3)
        rows = np.unique(anchors[:, 0] >> 32)
        sizes = offsets[rows + 1] - offsets[rows]
        indices, row_keys = range_indices(offsets[rows], sizes), np.repeat(rows << 32, sizes)

        def source(positions: Ids, column: int) -> Longs:
            found = anchors[np.searchsorted(anchors[:, 0], row_keys + positions, side="right") - 1]
            distances = row_keys + positions - found[:, 0]
            has_anchor = (found[:, 0] >= row_keys) & (distances >= 0)
            return np.where(has_anchor, found[:, column] + distances, positions + column - 1)

        starts, ends = spans[indices].T
        spans[indices, 1] = np.where(ends > starts, source(ends - 1, 2), source(starts, 1))
        spans[indices, 0] = source(starts, 1)


class Rewriter(Protocol):
    def __call__(self, texts: list[str]) -> tuple[list[str], Alignment]:
        """Returns the rewritten texts, and where their characters come from."""


class PatternRewriter:
    """Replaces the matches of a pattern. What a match and its replacement end with counts as unchanged."""

    def __init__(self, pattern: re.Pattern[str], replace: Callable[[str], str]) -> None:
        self._pattern, self._replace = pattern, replace

    def __call__(self, texts: list[str]) -> tuple[list[str], Alignment]:
        alignment, row = Alignment(), 0

        def replace(match: re.Match[str]) -> str:
            if (new := self._replace(old := match[0])) != old:
                same = _common_prefix(old[::-1], new[:0:-1])
                alignment.replace(row, match.start(), match.end() - same, [(0, len(old) - same)] * (len(new) - same))
            return new

        rewritten = []
        for text in texts:
            rewritten.append(self._pattern.sub(replace, text))
            row += 1
        return rewritten, alignment


class CharRewriter:
    """Applies a normalizer that turns most characters into one character, whatever their neighbors are.

    A run of the other, irregular characters may also depend on the character on either side of it. With
    `skips_regular`, a text that has none is returned as it is.
    """

    def __init__(
        self, normalize: Callable[[str], str], is_irregular: Callable[[str], bool], skips_regular: bool
    ) -> None:
        self._normalize, self._is_irregular, self._skips_regular = normalize, is_irregular, skips_regular
        self._kinds = np.zeros(0x110000, np.uint8)
        self._is_ascii_regular = not any(map(is_irregular, map(chr, range(128))))
        self._sources: Memo[tuple[str, str], list[Span]] = Memo(lambda key: _find_sources(normalize, *key))

    def __call__(self, texts: list[str]) -> tuple[list[str], Alignment]:
        alignment = Alignment()
        rewritten = list(texts if self._skips_regular else map(self._normalize, texts))
        for row, runs in itertools.groupby(self._irregular_runs(texts), lambda run: run[0]):
            text = texts[row]
            if self._skips_regular:
                rewritten[row] = self._normalize(text)
            for _, start, end in runs:
                start = max(start - 1, 0)
                alignment.replace(row, start, end, self._sources[text[start:end], text[end : end + 1]])
        return rewritten, alignment

    def _irregular_runs(self, texts: list[str]) -> Iterable[tuple[int, int, int]]:
        """The row, start and end of each."""
        rows = [row for row, text in enumerate(texts) if not (self._is_ascii_regular and text.isascii())]
        if not rows:
            return ()
        chosen = [texts[row] for row in rows]
        code_points = np.frombuffer("a".join(chosen).encode("utf-32-le", "surrogatepass"), np.uint32)
        for code_point in np.unique(code_points[self._kinds[code_points] == _UNKNOWN]).tolist():
            self._kinds[code_point] = _IRREGULAR if self._is_irregular(chr(code_point)) else _REGULAR
        edges = np.flatnonzero(np.diff(self._kinds[code_points] == _IRREGULAR, prepend=False, append=False))
        offsets = lengths_to_offsets([len(text) + 1 for text in chosen])
        indices = np.searchsorted(offsets, edges[::2], side="right") - 1
        starts, ends = edges.reshape(-1, 2).T - offsets[indices]
        return zip(np.array(rows)[indices].tolist(), starts.tolist(), ends.tolist(), strict=True)


def _find_sources(normalize: Callable[[str], str], text: str, following: str) -> list[Span]:
    """Normalizes ever longer prefixes. What a character adds or changes comes from it, and from what it replaces."""
    sources: list[Span] = []
    before, start = "", 0
    for end in (*range(1, min(len(text), _MAX_STEPS)), len(text)):
        after = normalize(text[:end] + following).replace("ς", "σ")  # a sigma changes with the next letter
        after = after[: len(after) - len(following)]
        same = _common_prefix(before, after)
        first = sources[same][0] if same < len(sources) else start
        sources[same:] = [(first, end)] * (len(after) - same)
        if after == before and unicodedata.category(text[start]).startswith("M"):  # it stays with its letter
            sources = [(first, end if last == start else last) for first, last in sources]
        before, start = after, end
    return sources


def _common_prefix(first: str, second: str) -> int:
    return sum(itertools.takewhile(bool, map(str.__eq__, first, second)))
