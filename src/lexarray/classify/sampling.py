"""Chooses the texts to label next."""

import heapq
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import AUTO_ANALYZER, WORD_ANALYZER, scheme_of
from lexarray.arrays import duplicates
from lexarray.base.types import Longs
from lexarray.classify import splits
from lexarray.words import passes

_COPY_THRESHOLD = 0.6  # Below that of duplicates, since a label for a paraphrase also teaches little.
_CANDIDATES_PER_ROW = 3
_SAMPLE_SIZE = 10_000  # texts that show which words are common


def choose_to_label(texts: list[Any], order: Longs, k: int, threads: int) -> Longs:
    """Chooses `k` rows from near the start of `order`, greedily, so that they cover many common words.

    The most uncertain texts alone are often short or odd, and teach no more than random ones.
    """
    rows = _first_without_copies(texts, order, _CANDIDATES_PER_ROW * k, threads)
    sample = texts[:: len(texts) // _SAMPLE_SIZE + 1]
    scheme = scheme_of(AUTO_ANALYZER)
    ((counts, found),) = passes.count([texts[row] for row in rows] + sample, [scheme], threads, keep=True)
    ids, offsets = found.take()
    # Integers, since the order of the ids depends on the threads, and a sum of floats on its order.
    values = (np.log(np.maximum(counts.text_counts / 2, 1.01)) * 2**20).astype(np.int64)
    words = [np.unique(ids[offsets[at] : offsets[at + 1]]) for at in range(len(rows))]

    def priority(at: int) -> tuple[float, int]:
        return -float(values[words[at]].sum()) * (1 - at / len(rows)), at

    queue, chosen = sorted(map(priority, range(len(rows)))), list[int]()
    while queue and len(chosen) < k:
        # Gains only fall, so a row whose gain is still the highest after an update is the best.
        at = heapq.heappop(queue)[1]
        if (updated := priority(at)) > (queue or [updated])[0]:
            heapq.heappush(queue, updated)
        else:
            chosen.append(at)
            values[words[at]] //= 2
    return rows[chosen]


def _first_without_copies(texts: list[Any], order: Longs, k: int, threads: int) -> Longs:
    """The first `k` rows of `order` that are not blank, and not nearly equal to one before them."""
    size = 2 * k
    while True:
        rows = np.array([row for row in order[:size].tolist() if any(map(str.strip, texts[row]))], np.int64)
        if len(rows):
            groups = splits.groups_by_words([texts[row] for row in rows], WORD_ANALYZER, threads)
            rows = rows[np.sort(np.unique(groups, return_index=True)[1])]
            candidates = [texts[row] for row in rows]
            rows = rows[duplicates.find_matches(candidates, 0, _COPY_THRESHOLD, duplicates.NGRAM, 1, threads)[:, 0] < 0]
        if len(rows) >= k or size >= len(order):
            return rows[:k]
        size *= 4
