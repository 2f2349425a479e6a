"""Rewrites texts, and maps positions in the results back to the originals."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Protocol, TypeAlias

import numpy as np

from lexarray.base.ragged import lengths_to_offsets, range_indices
from lexarray.base.types import Array, Ids, Longs
from lexarray.words.cleaning import Memo

Span: TypeAlias = tuple[int, int]

_UNKNOWN, _REGULAR, _RESIZED, _CONTEXTUAL = range(4)
_FEW_TEXTS = 32  # up to this many, a set finds the regular ones sooner than NumPy
_MAX_STEPS = 64  # in one run of irregular characters. What follows is aligned as a whole, to keep the time linear.


class Alignment:
    """The source of each character of some rewritten texts. It stores only those near a change."""

    def __init__(self) -> None:
        self._anchors: list[int] = []  # for each: its row and new position as one number, and its old start and end
        self._row = self._shift = 0
        self._other_rows: Longs | None = None  # the anchors from `resize`

    def replace(self, row: int, start: int, end: int, sources: Iterable[Span]) -> None:
        """Notes that text[start:end] became characters with these sources, counted from `start`. Call it in order."""
        self._shift = self._shift if row == self._row else 0
        self._row, key = row, (row << 32) + start + self._shift
        for first, last in sources:
            self._anchors += key, start + first, start + last
            key += 1
        self._anchors += key, end, end + 1
        self._shift = key - (row << 32) - end

    def resize(self, rows: Longs, positions: Longs, sizes: Array) -> None:
        """Notes that single characters became `sizes` characters. Call it once, for rows that `replace` never gets."""
        shifts = lengths_to_offsets(sizes - 1)[:-1]
        keys = (rows << 32) + positions + shifts - shifts[rows.searchsorted(rows)]
        starts = positions.repeat(sizes + 1)
        starts[lengths_to_offsets(sizes + 1)[1:] - 1] += 1  # the character that follows
        self._other_rows = np.column_stack([range_indices(keys, sizes + 1), starts, starts + 1])

    def restore(self, spans: Ids, offsets: Longs) -> None:
        """Changes each row's spans, in place, to positions in its original text."""
        if not self._anchors and self._other_rows is None:
            return
        anchors = np.array(self._anchors, np.int64).reshape(-1, 3)
        if self._other_rows is not None:
            anchors = np.concatenate([anchors, self._other_rows])
            anchors = anchors.take(anchors[:, 0].argsort(kind="stable"), axis=0)
        keys = anchors[:, 0].copy()
        rows = np.unique(keys >> 32)
        sizes = offsets[rows + 1] - offsets[rows]
        indices, row_keys = range_indices(offsets[rows], sizes), np.repeat(rows << 32, sizes)

        def source(positions: Ids, column: int) -> Longs:
            wanted = row_keys + positions
            found = keys.searchsorted(wanted, side="right") - 1
            distances = wanted - keys[found]
            has_anchor = (distances <= positions) & (distances >= 0)
            return np.where(has_anchor, anchors[:, column][found] + distances, positions + column - 1)

        starts, ends = spans.take(indices, axis=0).T
        spans[:, 0][indices] = new_starts = source(starts, 1)
        spans[:, 1][indices] = np.where(ends > starts, source(ends - 1, 2), new_starts)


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
        self._kinds, self._sizes = np.zeros((2, 0x110000), np.uint8)
        self._regular: set[str] = set()
        self._is_ascii_regular = not any(map(is_irregular, map(chr, range(128))))
        self._sources: Memo[tuple[str, str], list[Span]] = Memo(lambda key: _find_sources(normalize, *key))

    def __call__(self, texts: list[str]) -> tuple[list[str], Alignment]:
        alignment, has_few = Alignment(), len(texts) <= _FEW_TEXTS
        rewritten = list(texts if self._skips_regular else map(self._normalize, texts))
        chosen = [
            row
            for row, text in enumerate(texts)
            if not ((self._is_ascii_regular and text.isascii()) or (has_few and self._regular.issuperset(text)))
        ]
        if not chosen:
            return rewritten, alignment
        rows, positions, code_points = self._irregular_chars(texts, chosen)
        for row in dict.fromkeys(rows.tolist()) if self._skips_regular else ():
            rewritten[row] = self._normalize(texts[row])
        has_context = np.zeros(len(texts), bool)
        has_context[rows[self._kinds[code_points] == _CONTEXTUAL]] = True
        if not (by_run := has_context[rows]).all():
            alignment.resize(rows[~by_run], positions[~by_run], self._sizes[code_points[~by_run]].astype(np.int64))
        for row, start, end in _runs(rows[by_run], positions[by_run]) if by_run.any() else ():
            text, start = texts[row], max(start - 1, 0)
            alignment.replace(row, start, end, self._sources[text[start:end], text[end : end + 1]])
        return rewritten, alignment

    def _irregular_chars(self, texts: list[str], rows: list[int]) -> tuple[Longs, Longs, Array]:
        """The row, position and code point of each."""
        chosen = [texts[row] for row in rows]
        code_points = np.frombuffer("".join(chosen).encode("utf-32-le", "surrogatepass"), np.uint32)
        (found,) = (self._kinds.take(code_points) != _REGULAR).nonzero()
        if len(unknown := found[self._kinds[code_points[found]] == _UNKNOWN]):
            for code_point in np.unique(code_points[unknown]).tolist():
                self._kinds[code_point] = self._classify(chr(code_point))
            found = found[self._kinds[code_points[found]] != _REGULAR]
        offsets = lengths_to_offsets(list(map(len, chosen)))
        indices = offsets.searchsorted(found, side="right") - 1
        return np.array(rows)[indices], found - offsets[indices], code_points[found]

    def _classify(self, char: str) -> int:
        """A letter or sign that is removed or expanded, such as a ligature, does not affect its neighbors."""
        if not self._is_irregular(char):
            self._regular.add(char)
            return _REGULAR
        self._sizes[ord(char)] = size = len(self._normalize(char))
        return _RESIZED if size != 1 and unicodedata.category(char)[0] in "LNPS" else _CONTEXTUAL


def _runs(rows: Longs, positions: Longs) -> Iterable[tuple[int, int, int]]:
    """The row, start and end of each run of adjacent positions."""
    is_first = np.diff((rows << 32) + positions, prepend=-2) > 1
    ends = positions[np.append(is_first[1:], True)] + 1
    return zip(rows[is_first].tolist(), positions[is_first].tolist(), ends.tolist(), strict=True)


def _find_sources(normalize: Callable[[str], str], text: str, following: str) -> list[Span]:
    """Normalizes ever longer prefixes. What a character adds or changes comes from it, and from what it replaces."""
    sources: list[Span] = []
    before, start, pending = "", 0, 0
    for end in (*range(1, min(len(text), _MAX_STEPS)), len(text)):
        after = normalize(text[:end] + following).replace("ς", "σ")  # a sigma changes with the next letter
        after = after[: len(after) - len(following)]
        same = _common_prefix(before, after)
        added_from = pending if len(after) > same + 1 and unicodedata.category(text[start])[0] == "M" else start
        first = sources[same][0] if same < len(sources) else added_from
        sources[same:] = [(first, end)] * (len(after) - same)
        if after == before and unicodedata.category(text[start]).startswith("M"):  # it stays with its letter
            sources = [(first, end if last == start else last) for first, last in sources]
        else:  # otherwise the next character may bring the mark back, as in a keycap
            pending = end
        before, start = after, end
    return sources


def _common_prefix(first: str, second: str) -> int:
    return sum(itertools.takewhile(bool, map(str.__eq__, first, second)))
