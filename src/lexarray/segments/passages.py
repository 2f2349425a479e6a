"""`lx.passages`. Sentences are grouped by their token counts, and each group is then encoded to verify that it fits."""

import bisect
import itertools
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from lexarray import _core
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import short_repr
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.row_errors import row_error
from lexarray.base.types import Array, Longs, Texts
from lexarray.segments.budget import Budget
from lexarray.segments.fitting import CharacterTooLongError, Fitter
from lexarray.segments.overlap import with_overlap
from lexarray.segments.segments import Segments, split_in_chunks
from lexarray.segments.sentences import find_sentences

_Span: TypeAlias = tuple[int, int, int]  # a row, a start and an end


def passages(texts: Texts, encoder: Encoder, length: int, overlap: int = 0, *, threads: int | None = None) -> Segments:
    """Splits texts into passages that the encoder turns into at most `length` ids.

    A passage has as many whole sentences as fit. A longer sentence is split between words, and a longer word between
    characters. Only the whitespace between passages is left out, so a blank or missing text has none.

    Args:
        texts: strings.
        encoder: a fitted `Encoder`, such as one from `read_tokenizer`.
        length: the maximum number of ids in a passage, including the encoder's special tokens.
        overlap: up to how many tokens a passage repeats from the end of the one before it. It repeats whole words, and
            fewer if that lets it start with a sentence or keep one whole.
        threads: the number of threads. By default, that of the encoder.

    Returns:
        The passages of all texts in order, with their `.rows` and `.spans`.

    Raises:
        InputError: `length` has no room for the special tokens, the overlap and one character.
        InputTypeError: `encoder` is not an `Encoder`, `texts` is a single string, or a row is not a string.
        NotFittedError: the encoder has not been fitted.

    >>> list(passages(["One fish. Two fish. Red fish, blue fish."], Encoder(buckets=100), 5))
    ['One fish. Two fish.', 'Red fish, blue fish.']
    """
    if not isinstance(encoder, Encoder):
        remedy = "Pass a fitted lx.Encoder, or lx.read_tokenizer(model)"
        raise InputTypeError(f"encoder must be an Encoder, not {short_repr(encoder)}. {remedy}.")
    budget = Budget(model_of(encoder), length, overlap, thread_count(encoder.threads if threads is None else threads))

    def split(chunk: list[str], first_row: int) -> tuple[list[str], Longs]:
        sentences = find_sentences(chunk, budget.threads)
        strings, found = _Grouping(chunk, first_row, sentences, budget).passages()
        if budget.overlap:
            found = with_overlap(chunk, found, sentences, budget)
            strings = _core.substrings(chunk, found.ravel(), budget.threads)
        return strings, found

    return split_in_chunks(texts, "Passages", split)


class _Grouping:
    """Groups the sentences of some texts. Sentences and passages are arrays of (row, start, end)."""

    def __init__(self, texts: list[str], first_row: int, sentences: Longs, budget: Budget) -> None:
        self._texts, self._first_row, self._budget = texts, first_row, budget
        self._rows, self._starts, self._ends = sentences.T.copy()
        self._stops = self._estimate_stops()

    def _estimate_stops(self) -> Longs:
        """For each sentence, the index after the last sentence of a passage that starts with it."""
        rows, budget, indices = self._rows, self._budget, np.arange(len(self._rows))
        is_first = np.diff(rows, prepend=-1) != 0
        row_stops = np.cumsum(np.bincount(rows))[rows]
        # Each is counted with the whitespace before it, as it will be inside a passage.
        counts = budget.count_spans(
            self._texts, rows, np.where(is_first, self._starts, np.roll(self._ends, 1)), self._ends
        )
        totals = lengths_to_offsets(counts)
        limits = totals[:-1] + np.where(is_first, budget.tokens, budget.room)
        stops = np.clip(np.searchsorted(totals, limits, side="right") - 1, indices + 1, row_stops)
        # Some tokenizers add a token to each text that they encode, so a text that seems a little too long may fit.
        may_fit = is_first & (totals[row_stops] - (row_stops - indices - 1) <= limits)
        return np.where(may_fit, row_stops, stops)

    def passages(self) -> tuple[list[str], Longs]:
        firsts, stops, at = [], self._stops.data, 0
        while at < len(stops):
            firsts.append(at)
            at = stops[at]
        chain = np.array(firsts, np.int64)
        found = np.column_stack([self._rows[chain], self._starts[chain], self._ends[self._stops[chain] - 1]])
        strings = _core.substrings(self._texts, found.ravel(), self._budget.threads)
        too_long = np.flatnonzero(self._budget.count(strings) > self._budget.tokens).tolist()
        if not too_long:
            return strings, found
        # Each passage that is too long is replaced, with those after it, until one starts where it did before.
        is_first = np.zeros(len(stops) + 1, bool)
        is_first[chain] = is_first[-1] = True
        kept, replacements, done = np.ones(len(found), bool), [], 0
        for number in too_long:
            if number >= done:
                passages, stop = self._regroup(firsts[number], is_first)
                replacements += passages
                kept[number : (done := bisect.bisect_left(firsts, stop))] = False
        new = np.array(replacements, np.int64)
        found = np.concatenate([found[kept], new])
        strings = [*itertools.compress(strings, kept.tolist()), *_core.substrings(self._texts, new.ravel(), 1)]
        order = np.lexsort((found[:, 1], found[:, 0]))
        return list(map(strings.__getitem__, order.tolist())), found[order]

    def _regroup(self, first: int, is_first: Array) -> tuple[list[_Span], int]:
        """Returns the passages from sentence `first` up to one that `is_first` in a passage, and that one."""
        row = int(self._rows[first])
        fitter = Fitter(self._texts[row], self._budget)
        found: list[_Span] = []
        starts, ends, stops = self._starts.data, self._ends.data, self._stops.data
        while not found or not is_first[first]:
            last = fitter.last_end(start := starts[first], ends, first, stops[first], stops[first] - 2)
            if last < first:
                *pieces, (start, _) = self._split_sentence(fitter, row, start, ends[first])
                found += [(row, *piece) for piece in pieces]
                high = stops[first + 1] if first + 1 < len(stops) and self._rows[first + 1] == row else first + 1
                last = max(first, fitter.last_end(start, ends, first, high, first + 1))
            found.append((row, start, ends[last]))
            first = last + 1
        return found, first

    def _split_sentence(self, fitter: Fitter, row: int, start: int, end: int) -> Iterator[tuple[int, int]]:
        try:
            yield from fitter.split_sentence(start, end)
        except CharacterTooLongError as error:
            (char,) = error.args
            needed = self._budget.count_one(char) + self._budget.special
            remedy = f", is encoded as {needed} ids, which no passage can hold. Raise length to at least {needed}."
            raise row_error(InputError, f"The character {char!r} in ", [self._first_row + row], remedy) from None
