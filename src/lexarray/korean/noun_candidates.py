"""Divides a corpus's words into a possible noun and its particles, and counts how each such noun is used."""

from typing import NamedTuple

import numpy as np

from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Array
from lexarray.korean.particles import BARE, CASE, N_FINALS, noun_suffixes

MAX_LENGTH = 16  # of a noun
_MAX_SUFFIX = 4
_FIRST_SYLLABLE, _LAST_SYLLABLE = ord("가"), ord("힣")
_POWERS = np.cumprod(np.full(MAX_LENGTH + _MAX_SUFFIX + 1, 0x9E3779B97F4A7C15, np.uint64))
_BLOCK = 1 << 20  # tokens, between which Ctrl-C is seen


class Strings:
    """Strings as one array of code points, with a 64-bit polynomial hash of each prefix, which stands for it."""

    def __init__(self, chars: Array, lengths: Array) -> None:
        self.chars, self.lengths = chars, lengths.astype(np.int64)
        self.starts = lengths_to_offsets(self.lengths)[:-1]
        positions = np.arange(len(chars)) - np.repeat(self.starts, self.lengths)
        self._sums = np.zeros(len(chars) + 1, np.uint64)
        np.cumsum(_POWERS.take(positions, mode="clip") * chars, out=self._sums[1:])
        self.hashes = self._sums[self.starts + self.lengths] - self._sums[self.starts]

    @staticmethod
    def of(strings: list[str]) -> "Strings":
        chars = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), np.uint32)
        return Strings(chars, np.fromiter(map(len, strings), np.int64, len(strings)))

    def prefix_hashes(self, rows: Array, lengths: Array) -> Array:
        return np.asarray(self._sums[self.starts[rows] + lengths] - self._sums[self.starts[rows]])

    def endings(self, rows: Array, length: int) -> Array:
        """The last characters of these rows, at 16 bits each."""
        ends = self.starts[rows] + self.lengths[rows]
        keys = np.zeros(len(rows), np.uint64)
        for back in range(length, 0, -1):
            keys = keys << np.uint64(16) | np.minimum(self.chars[ends - back], 0xFFFF)
        return keys


class Candidates(NamedTuple):
    """Each is the first `lengths` characters of `rows`, its most frequent word. They are sorted by their hashes."""

    hashes: Array
    rows: Array
    lengths: Array
    counts: Array
    is_bare: Array  # whether it also occurs without a suffix
    n_cases: Array  # how many different case particles follow it
    case_counts: Array  # its occurrences with a case other than 가 and 와, which also end verbs: 있다가, 넘어와
    evidence: Array  # the sum, over its suffixes, of the weight times the logarithm of the count
    of_word: Array  # for each word, its candidate or -1


def find_candidates(words: Strings, occurrences: Array) -> Candidates:
    """A word that can be divided in several ways counts for the noun whose suffixes, in all words, weigh most."""
    rows, lengths, syllables, weights = _divisions(words)
    hashes, nouns = np.unique(words.prefix_hashes(rows, lengths), return_inverse=True)
    # Suffixes with the same first syllable are one group: 고양이, 고양이나 and 고양이랑 do not make 고양 a noun.
    keys, groups = np.unique(nouns << 16 | syllables, return_inverse=True)

    def by_noun(values: Array) -> Array:
        return np.bincount(keys >> 16, values, len(hashes))

    strengths = by_noun(_maxima(groups, weights, len(keys)))[nouns]
    best = np.flatnonzero(strengths == _maxima(rows, strengths, len(occurrences))[rows])
    chosen = _maxima(rows[best], best + 1, len(occurrences)) - 1  # on a tie the last, which has the shortest noun
    chosen = chosen[chosen >= 0]
    counts = np.bincount(groups[chosen], occurrences[rows[chosen]], len(keys))
    group_weights = _maxima(groups[chosen], weights[chosen], len(keys))
    of_word = np.full(len(occurrences), -1)
    of_word[rows[chosen]] = nouns[chosen]
    # Word ids depend on the threads, so hashes decide between equally frequent words.
    order = chosen[np.argsort(occurrences[rows[chosen]] << 32 | (words.hashes[rows[chosen]] >> 32).astype(np.int64))]
    examples = order[_maxima(nouns[order], np.arange(len(order)), len(hashes))]
    return Candidates(
        hashes,
        rows[examples],
        lengths[examples],
        by_noun(counts),
        by_noun(counts * (keys & 0xFFFF == 0)) > 0,
        by_noun(group_weights == CASE),
        by_noun(counts * (group_weights == CASE) * ~np.isin(keys & 0xFFFF, [ord("가"), ord("와")])),
        by_noun(group_weights / CASE * np.log1p(counts)),
        of_word,
    )


def _maxima(bins: Array, values: Array, size: int) -> Array:
    maxima = np.zeros(size, values.dtype)
    np.maximum.at(maxima, bins, values)
    return maxima


def _divisions(words: Strings) -> tuple[Array, ...]:
    """For each division: the word, the noun's length, and the suffix's first syllable (0 for none) and weight."""
    rows = np.flatnonzero(words.lengths <= MAX_LENGTH)
    parts = [(rows, words.lengths[rows], np.zeros(len(rows), np.int64), np.full(len(rows), BARE))]
    for size in range(1, _MAX_SUFFIX + 1):
        texts = sorted(text for text in noun_suffixes() if len(text) == size)
        finals, weights = np.array([noun_suffixes()[text] for text in texts]).T
        rows = np.flatnonzero((words.lengths > size) & (words.lengths <= MAX_LENGTH + size))
        found, suffixes = find(Strings.of(texts).endings(np.arange(len(texts)), size), words.endings(rows, size))
        rows, lengths = rows[found], words.lengths[rows[found]] - size
        before, first = (words.chars[words.starts[rows] + lengths + at].astype(np.int64) for at in (-1, 0))
        is_syllable = (before >= _FIRST_SYLLABLE) & (before <= _LAST_SYLLABLE)
        agrees = ~is_syllable | ((finals[suffixes] >> (before - _FIRST_SYLLABLE) % N_FINALS) & 1 > 0)
        parts.append((rows[agrees], lengths[agrees], first[agrees], weights[suffixes[agrees]]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def spaced_counts(hashes: Array, words: Strings, candidates: Candidates, ids: Array, offsets: Array) -> Array:
    """How often the strings with these sorted hashes occur as two adjacent words, the second with any suffix."""
    second, has_noun = words.hashes.copy(), candidates.of_word >= 0
    second[has_noun] = candidates.hashes[candidates.of_word[has_noun]]
    shifts = _POWERS.take(words.lengths - 1, mode="clip")
    counts = np.zeros(len(hashes), np.int64)
    starts_text = np.zeros(len(ids) + 1, bool)
    starts_text[offsets] = True
    for start in range(1, len(ids), _BLOCK):
        at = start + np.flatnonzero(~starts_text[start : min(start + _BLOCK, len(ids))])
        left, right = ids[at - 1], ids[at]
        counts += np.bincount(find(hashes, words.hashes[left] + shifts[left] * second[right])[1], minlength=len(hashes))
    return counts


def find(keys: Array, queries: Array) -> tuple[Array, Array]:
    """The indices of the queries that are among the sorted keys, and the indices of those keys."""
    # Most queries are absent, and a table of the keys' low bits rejects them faster than a binary search.
    maybe = np.zeros(1 << 16, bool)
    maybe[keys.astype(np.uint16)] = True
    rows = np.flatnonzero(maybe[queries.astype(np.uint16)])
    at = np.searchsorted(keys, queries[rows])
    is_found = keys.take(at, mode="clip") == queries[rows]
    return rows[is_found], at[is_found]
