"""Finds where each token of a scheme lies in the text as the user gave it."""

import dataclasses
import itertools
import re
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.base.ragged import lengths_to_offsets, range_indices, row_of_each
from lexarray.base.types import Array, Ids, Longs
from lexarray.subwords.learned import LearnedBPE
from lexarray.subwords.locating import LocatedIds, locator_of
from lexarray.subwords.scheme import SubwordScheme
from lexarray.words import passes
from lexarray.words.alignment import Alignment
from lexarray.words.batching import Prepared
from lexarray.words.columns import TokenList
from lexarray.words.packing import all_tokens
from lexarray.words.scheme import Scheme, SplitMode


class TokenSpans(NamedTuple):
    """The start, end and word of each token, in rows."""

    spans: Ids
    word_ids: Ids
    offsets: Longs
    word_counts: Array  # for each row

    @staticmethod
    def of_words(spans: Ids, offsets: Longs) -> "TokenSpans":
        """Each token is a word."""
        counts = offsets[1:] - offsets[:-1]
        if len(counts) == 1:
            return TokenSpans(spans, np.arange(len(spans), dtype=np.int32), offsets, counts)
        word_ids = np.ones(len(spans), np.int32)
        word_ids[offsets[:-1][counts > 0]] -= np.append(1, counts[counts > 0][:-1])[: len(spans)].astype(np.int32)
        return TokenSpans(spans, np.cumsum(word_ids, out=word_ids), offsets, counts)

    def split(self, keys: Ids, pieces: Ids, piece_offsets: Longs, is_exact: Array | None = None) -> "TokenSpans":
        """Replaces each token with the pieces in row `keys[token]`, whose spans count from the token's start.

        Unless a token `is_exact`, its pieces all get its own span.
        """
        counts = (piece_offsets[1:] - piece_offsets[:-1])[keys]
        whole = self.spans.repeat(counts, axis=0)
        spans = pieces.take(range_indices(piece_offsets[keys], counts), axis=0)
        for column in spans.T:  # NumPy is slow to broadcast along rows of two
            np.minimum(column + whole[:, 0], whole[:, 1], out=column)
        if is_exact is not None:
            (inexact,) = (~is_exact).repeat(counts).nonzero()
            spans[inexact] = whole[inexact]
        offsets = lengths_to_offsets(counts)[self.offsets]
        return TokenSpans(spans, self.word_ids.repeat(counts), offsets, self.word_counts)

    def ngrams(self, shortest: int, longest: int, keeps_short_rows: bool = False) -> "TokenSpans":
        """In the scanner's order: by row, then by size. With `keeps_short_rows`, a row too short for any is one."""
        if longest == 1:
            return self
        lengths = (self.offsets[1:] - self.offsets[:-1])[:, np.newaxis]
        sizes = np.arange(shortest, longest + 1)[np.newaxis].repeat(len(lengths), axis=0)
        if keeps_short_rows:
            sizes[:, :1] = np.minimum(sizes[:, :1], lengths)
        counts = np.maximum(lengths - sizes + 1, 0)
        firsts = range_indices(self.offsets[:-1].repeat(sizes.shape[1]), counts.ravel())
        spans = self.spans.take(firsts, axis=0)
        spans[:, 1] = self.spans[:, 1][firsts + (sizes.ravel() - 1).repeat(counts.ravel())]
        return TokenSpans(spans, self.word_ids[firsts], lengths_to_offsets(counts.sum(axis=1)), self.word_counts)


def locate(texts: list[str], scheme: Scheme, threads: int) -> tuple[list[Any], TokenSpans]:
    """Returns rows that give the same tokens as the texts without repeating work in Python, and the tokens' spans."""
    rows: list[Any] = texts
    alignments: list[Alignment] = []
    if isinstance(scheme, SubwordScheme):
        found = _from_ids(locator_of(scheme.tokenizer).encode(texts, [], [], threads))
    else:
        rows, cleaned, alignments = _rewrite(texts, scheme)
        rows, found = (
            _split_in_python(rows, scheme, threads) if scheme.splits_in_python else _scan(cleaned, scheme, threads)
        )
    if scheme.split_mode is SplitMode.CHARS_IN_WORDS and not scheme.splits_in_python:
        found = _ngrams_in_words(found, *scheme.ngrams)
    else:
        found = found.ngrams(*scheme.ngrams)
    found = _split_into_subwords(found, rows, scheme, threads)
    for alignment in alignments:
        alignment.restore(found.spans, found.offsets)
    return rows, found


def locate_in_words(words: list[str], scheme: Scheme, threads: int) -> tuple[list[Any], TokenSpans]:
    """Like `locate`, for the words of token lists. Each is a row."""
    rows = [TokenList([word]) for word in words]
    if isinstance(scheme, SubwordScheme):
        found = _from_ids(locator_of(scheme.tokenizer).encode(rows, [], [], threads))
        # Each word was encoded after a space, which counts as a part of its first character.
        found.spans[:, 1] += (found.spans == [0, 1]).all(axis=1)
        found = found._replace(spans=np.maximum(found.spans - 1, 0))
    else:
        offsets = passes.intern_to_table(rows, dataclasses.replace(scheme, subwords=None), threads)[1].take()[1]
        ends = np.repeat(np.array(list(map(len, words)), np.int32), np.diff(offsets))
        found = TokenSpans.of_words(np.column_stack([np.zeros_like(ends), ends]), offsets)
    return rows, _split_into_subwords(found, rows, scheme, threads)


def tokens_with_spans(texts: list[str], scheme: Scheme, threads: int) -> tuple[list[str], Ids, TokenSpans]:
    """Returns the distinct tokens, each token of the texts as an index into them, and its span."""
    rows, found = locate(texts, scheme, threads)
    distinct, ids = passes.intern(rows, scheme, threads)
    return distinct, ids.take()[0], found


def locate_matches(pattern: re.Pattern[str], text: str, scheme: Scheme) -> tuple[list[re.Match[str]], Ids]:
    """Returns the matches in the normalized text, and their spans in the original."""
    alignments: list[Alignment] = []
    if not isinstance(scheme, SubwordScheme):
        (text,), _, alignments = _rewrite([text], scheme)
        text = scheme.clean(text)
    matches = list(pattern.finditer(text))
    spans = np.fromiter(itertools.chain.from_iterable(map(re.Match.span, matches)), np.int32).reshape(-1, 2)
    for alignment in alignments:
        alignment.restore(spans, np.array([0, len(spans)]))
    return matches, spans


def _rewrite(texts: list[str], scheme: Scheme) -> tuple[list[str], list[str], list[Alignment]]:
    """Returns the preprocessed texts, the cleaned ones, and the alignments that lead back, last step first."""
    alignments: list[Alignment] = []
    for rewrite in scheme.aligned_preprocessor:
        texts, alignment = rewrite(texts)
        alignments.insert(0, alignment)
    cleaned, alignment = scheme.aligned_clean(texts)
    return texts, cleaned, [alignment, *alignments]


def _from_ids(ids: LocatedIds) -> TokenSpans:
    return TokenSpans(ids.spans, ids.word_ids, ids.offsets, ids.word_counts)


def _scan(cleaned: list[str], scheme: Scheme, threads: int) -> tuple[Prepared, TokenSpans]:
    rows = Prepared(cleaned)
    if scheme.split_mode is SplitMode.CHARS_IN_WORDS and scheme.stop_words:  # which ignores them, like scikit-learn
        scheme = dataclasses.replace(scheme, stop_words=())
    found = TokenSpans.of_words(*passes.word_spans(rows, scheme, threads))
    if scheme.splits_words(cleaned):
        words, ids = passes.intern_words(rows, scheme, threads)
        pieces, counts, analyses = scheme.piece_spans(words.packed(), (ids, found.offsets), threads)
        found = found.split(analyses, pieces, lengths_to_offsets(counts))
    return rows, found


def _split_in_python(texts: list[str], scheme: Scheme, threads: int) -> tuple[Prepared, TokenSpans]:
    rows = Prepared()
    positions: list[int] = []
    for tokens in scheme.split_with_spans(texts, threads):
        rows.append([token.token for token in tokens])
        positions += itertools.chain.from_iterable(token[1:] for token in tokens)
    located, all_offsets = np.array(positions, np.int32).reshape(-1, 3), lengths_to_offsets(list(map(len, rows)))
    word_counts = np.zeros(len(rows), np.int32)
    np.maximum.at(word_counts, row_of_each(np.diff(all_offsets)), located[:, 2] + 1)
    indices, offsets = passes.word_spans(rows, scheme, threads)  # of those that pass the filters
    kept = located[indices[:, 0] + np.repeat(all_offsets[:-1], np.diff(offsets))]
    return rows, TokenSpans(kept[:, :2].copy(), kept[:, 2].copy(), offsets, word_counts)


def _ngrams_in_words(words: TokenSpans, shortest: int, longest: int) -> TokenSpans:
    """The character n-grams of each word, padded with a space on either side that takes no room in the text."""
    starts, ends = words.spans.T
    sizes = ends - starts + 2
    positions = range_indices(starts - 1, sizes).astype(np.int32)
    whole = np.repeat(words.spans, sizes, axis=0)
    spans = np.clip(np.column_stack([positions, positions + 1]), whole[:, :1], whole[:, 1:])
    chars = TokenSpans(spans, np.repeat(words.word_ids, sizes), lengths_to_offsets(sizes), words.word_counts)
    found = chars.ngrams(shortest, longest, keeps_short_rows=True)
    return found._replace(offsets=found.offsets[words.offsets])


def _split_into_subwords(found: TokenSpans, rows: list[Any], scheme: Scheme, threads: int) -> TokenSpans:
    """With learned BPE. The pieces of a token that is not a copy of its span, such as a lemma, share that span."""
    if not isinstance(scheme.subwords, LearnedBPE):
        return found
    table, id_rows, _ = passes.intern_to_table(rows, dataclasses.replace(scheme, subwords=None), threads)
    scheme.subwords.locator.locate(table.packed(), collector := _core.SpanRows([], []), threads)
    ids, pieces = id_rows.take()[0], LocatedIds.take(collector)
    is_exact = np.array(list(map(len, all_tokens(table))), np.int32)[ids] == found.spans[:, 1] - found.spans[:, 0]
    return found.split(ids, pieces.spans, pieces.offsets, is_exact)
