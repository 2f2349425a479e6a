"""Moves the start of each passage back into the one before it."""

import re

import numpy as np

from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Longs
from lexarray.segments.budget import Budget

# In scripts without spaces, any letter may start the overlap: those of Thai, Lao, Burmese, Khmer, kana and Han.
_WORD_START = re.compile("(?<!\\S)\\S|[\u0e01-\u0e2e\u0e81-\u0eae\u1000-\u1021\u1780-\u17b3\u3041-\u3096\u30a1-\u9fff]")


def with_overlap(texts: list[str], passages: Longs, sentences: Longs, budget: Budget) -> Longs:
    """Both arrays have a row, a start and an end for each item."""
    rows, starts, ends = passages.T
    text_starts = lengths_to_offsets(list(map(len, texts)))
    sentence_starts = np.append(text_starts[sentences[:, 0]] + sentences[:, 1], text_starts[-1])
    reach = -(-budget.overlap // budget.room)  # how many passages back the overlap may start
    earliest = starts[np.maximum(np.arange(len(rows)) - reach, np.searchsorted(rows, rows))]
    allowed = np.minimum(budget.overlap, budget.tokens - budget.count_spans(texts, rows, starts, ends))
    extended = passages.copy()
    pending = np.flatnonzero(earliest < starts)
    while len(pending := pending[allowed[pending] > 0]):
        row, shared_end, limit = rows[pending], ends[pending - 1], allowed[pending]
        start = _first_word_within(texts, row, earliest[pending], shared_end, limit, budget)
        # Starting with a sentence is worth up to half of the overlap.
        sentence = sentence_starts[np.searchsorted(sentence_starts, text_starts[row] + start)] - text_starts[row]
        sentence = np.where(2 * sentence <= start + shared_end, sentence, start)
        start = np.where(budget.count_spans(texts, row, sentence, shared_end) <= limit, sentence, start)
        start = np.where(start < shared_end, start, starts[pending])
        excess = budget.count_spans(texts, row, start, ends[pending]) - budget.tokens
        extended[pending[excess <= 0], 1] = start[excess <= 0]
        allowed[pending] -= excess
        pending = pending[excess > 0]
    # A passage that a later one contains adds nothing.
    positions = text_starts[rows] + extended[:, 1]
    next_positions = np.append(np.minimum.accumulate(positions[::-1])[-2::-1], text_starts[-1])
    kept: Longs = extended[positions < next_positions[: len(positions)]]
    return kept


def _first_word_within(
    texts: list[str], rows: Longs, earliest: Longs, ends: Longs, limits: Longs, budget: Budget
) -> Longs:
    """Where the longest run of words before each end starts that is within its limit. Bisects all of them at once."""
    low, high, best = earliest.copy(), ends.copy(), ends.copy()
    while len(active := np.flatnonzero(low < high)):
        middles = (low[active] + high[active]) // 2
        searches = zip(rows[active].tolist(), middles.tolist(), ends[active].tolist(), strict=True)
        words = np.array(
            [word.start() if (word := _WORD_START.search(texts[row], at, end)) else end for row, at, end in searches]
        )
        fits = words >= best[active]  # which is known to fit
        new = active[~fits]
        fits[~fits] = budget.count_spans(texts, rows[new], words[~fits], ends[new]) <= limits[new]
        high[active[fits]], best[active[fits]] = middles[fits], np.minimum(words, best[active])[fits]
        low[active[~fits]] = words[~fits] + 1
    return best
