"""Turns the weights of a text's tokens into weights of its words and phrases."""

import math
import re
from collections import defaultdict
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lexarray.analysis.analyzer import scheme_of
from lexarray.analysis.spans import locate, locate_matches
from lexarray.arrays.block import Block
from lexarray.arrays.sparse_rows import positions_in
from lexarray.base.ragged import range_indices, row_of_each
from lexarray.base.types import Array, Doubles, Ids
from lexarray.subwords.scheme import SubwordScheme
from lexarray.words import passes
from lexarray.words.scheme import Scheme
from lexarray.words.vocabulary import Vocabulary, table_of

WordWeights: TypeAlias = list[tuple[str, float]]  # words or phrases with their weights

# What a reader takes for a word: a Chinese character, or the text between spaces without the punctuation at its ends.
_WORD = r"[\u3400-\u9fff]|\w(?:[^\s，。、！？\u3400-\u9fff]*(?![\u3400-\u9fff])[\w\u0300-\u1fff])?"
_WORD_OR_PUNCTUATION = re.compile(rf"({_WORD}|[^\w\s]+)")
_WORD_WITH_PUNCTUATION = re.compile(rf"[^\w\s]*+({_WORD})[^\w\s]*|([^\w\s]+)")  # a subword may contain both


class TokenWeights(NamedTuple):
    """What each token of one text adds to a score, in the order in which `scheme` gives them."""

    scheme: Scheme
    weights: Array  # NaN for a token that the model ignores
    tokens: list[str] | None  # None for parts of words, which are not listed
    spans: Ids | None = None  # by default, the scheme's

    @staticmethod
    def of_block(text: Any, block: Block, ids: Ids, start: int, columns: Ids, weights: Array) -> "TokenWeights":
        """From each token's column or -1, the block's first column, and the weights of the text's sorted columns."""
        scheme, weights = scheme_of(block.analyzer), share_equally(ids, columns, weights)
        if gives_parts_of_words(scheme, text):
            return TokenWeights(scheme, weights, None)
        if isinstance(block.columns, Vocabulary) and len(block.columns):  # any name will do for an unknown token
            return TokenWeights(scheme, weights, table_of(block.columns).tokens(np.maximum(ids - start, 0)))
        return TokenWeights(scheme, weights, passes.tokens([text], scheme, 1)[0])

    def spans_in(self, text: str) -> Ids:
        return locate([text], self.scheme, 1)[1].spans if self.spans is None else self.spans


def gives_parts_of_words(scheme: Scheme, text: Any) -> bool:
    return isinstance(text, str) and (isinstance(scheme, SubwordScheme) or not scheme.token_separator)


def share_equally(ids: Ids, columns: Ids, weights: Array) -> Doubles:
    """Divides each column's weight among its occurrences in `ids`. Other ids get NaN."""
    if not len(columns):
        return np.full(len(ids), np.nan)
    positions = positions_in(columns, ids) + 1
    shares: Doubles = np.concatenate([[np.nan], weights])[positions] / np.bincount(positions)[positions]
    return shares


class WrittenWords:
    """The words of a text, normalized like its tokens, with their spans and the weights that were added to them."""

    def __init__(self, text: str, scheme: Scheme) -> None:
        self._has_subwords = isinstance(scheme, SubwordScheme)
        pattern = _WORD_WITH_PUNCTUATION if self._has_subwords else _WORD_OR_PUNCTUATION
        matches, self.spans = locate_matches(pattern, text, scheme)
        self.words: list[str] = [match[1] or match[2] for match in matches]
        self.weights = np.zeros(len(matches))
        sizes = self.spans[:, 1] - self.spans[:, 0]
        self._positions, self._owners = range_indices(self.spans[:, 0], sizes), row_of_each(sizes)  # of each character
        self._positions.sort()  # words overlap where one character is normalized to several

    def pairs(self) -> WordWeights:
        """The words and their weights, except words whose subwords were all ignored."""
        pairs = zip(self.words, self.weights.tolist(), strict=True)
        return [pair for pair in pairs if pair[1] or not self._has_subwords]

    def add(self, spans: Ids, weights: Array) -> None:
        """Divides each weight equally among the characters of words in its span."""
        firsts, ends = self._positions.searchsorted(spans).T
        if self._has_subwords and self.words:  # a subword of white space counts towards the next word
            firsts, ends = np.minimum(firsts, len(self._owners) - 1), np.maximum(ends, firsts + 1)
        sizes = np.minimum(ends, len(self._owners)) - firsts
        shares = (np.where(np.isnan(weights), 0, weights) / np.maximum(sizes, 1)).repeat(sizes)
        self.weights += np.bincount(self._owners[range_indices(firsts, sizes)], shares, len(self.words))

    def add_single_words(self, spans: Ids, weights: Array, tokens: list[str]) -> WordWeights:
        """Adds the weights of the tokens that lie in one word, and returns the others."""
        owners, others = self.spans[:, 1].searchsorted(spans - [0, 1], "right").tolist(), []
        for token, weight, (first, last) in zip(tokens, weights.tolist(), owners, strict=True):
            if first == last < len(self.words) and " " not in token and not math.isnan(weight):
                self.weights[first] += weight
            else:
                others.append((token, weight))
        return others


def weights_by_word(text: Any, parts: list[TokenWeights]) -> dict[str, float]:
    """Sums the weights by token or, if some tokens are parts of words, by word and phrase."""
    split = next((part for part in parts if part.tokens is None), None)
    written = None if split is None else WrittenWords(text, split.scheme)
    pairs: WordWeights = []
    for part in parts:
        if written is None:
            pairs += zip(part.tokens or (), part.weights.tolist(), strict=True)
        elif part.tokens is None:
            written.add(part.spans_in(text), part.weights)
        else:  # or a Korean word would be listed beside its own morphemes
            pairs += written.add_single_words(part.spans_in(text), part.weights, part.tokens)
    if written is not None:
        pairs[:0] = written.pairs()
    total: defaultdict[str, float] = defaultdict(float)
    for word, weight in pairs:
        if not math.isnan(weight):
            total[word] += weight
    return total


def top_weights(weights: dict[str, float], k: int, absolute: bool = False) -> WordWeights:
    """The `k` words with the largest weights, or the largest absolute weights."""
    return sorted(weights.items(), key=lambda pair: -abs(pair[1]) if absolute else -pair[1])[:k]
