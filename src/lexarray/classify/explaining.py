"""Turns the weights of a text's tokens into those of its words and phrases."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import for_inference, model_of
from lexarray.base.types import Array
from lexarray.words.columns import TokenList

Evidence: TypeAlias = list[tuple[str, float]]
# What stands between spaces, less the punctuation at its ends. That, or anything else, is a word by itself.
WORD = re.compile(r"\w(?:[^\s，。、！？]*[\w\u0300-\u1fff])?|[^\w\s]+")


class TokenWeights(NamedTuple):
    analyzer: Analyzer
    weights: dict[str, float]  # for all the occurrences of a token together


def weights_by_word(text: Any, parts: Iterable[TokenWeights]) -> dict[str, float]:
    total: defaultdict[str, float] = defaultdict(float)
    for analyzer, weights in parts:
        is_cut = analyzer.unit == "char" and isinstance(text, str)
        for word, weight in _from_characters(text, analyzer, weights) if is_cut else weights.items():
            total[word] += weight
    return total


def _from_characters(text: str, analyzer: Analyzer, weights: dict[str, float]) -> Evidence:
    """Each n-gram's weight goes in equal parts to the characters that it covers, other than spaces."""
    spelled, (shortest, longest) = "".join(_single(analyzer)(text)), analyzer.ngrams
    is_shown = np.array([not char.isspace() for char in spelled], np.float64)
    shares = np.zeros(len(spelled))
    for size in range(shortest, min(longest, len(spelled)) + 1):
        ngrams = [spelled[at : at + size] for at in range(len(spelled) - size + 1)]
        counts, window = Counter(ngrams), np.ones(size)
        each = np.array([weights.get(ngram, 0) / counts[ngram] for ngram in ngrams])
        shares += np.convolve(each / np.maximum(np.convolve(is_shown, window, "valid"), 1), window)
    return [(word[0], float(shares[word.start() : word.end()].sum())) for word in WORD.finditer(spelled)]


def from_pieces(text: Any, encoder: Encoder, ids: Array, weights: Array) -> dict[str, float]:
    """Each word gets the weights of its subwords. A piece weighs the same wherever it occurs."""
    model = model_of(encoder)
    if model.bpe is not None:
        words = model.params.analyzer.tokens([text], threads=1)[0]
        rows: list[Any] = [TokenList([word]) for word in words]
    else:
        rows = re.findall(r"\s*\S+", text) if isinstance(text, str) else [TokenList([word]) for word in text or ()]
        words = [max(WORD.findall("".join(row)), key=len, default="") for row in rows]
    pieces = for_inference(encoder, 1).transform(rows)
    each = np.bincount(ids, weights, model.width) / np.maximum(np.bincount(pieces.values, None, model.width), 1)
    total: defaultdict[str, float] = defaultdict(float)
    for word, own in zip(words, pieces, strict=True):
        total[word] += float(each[own].sum())
    return {word: weight for word, weight in total.items() if weight}


def tokens_of_words(words: list[str], analyzer: Analyzer) -> list[list[str]]:
    """What each word becomes by itself, such as its stem or its morphemes. Characters are joined again."""
    tokens = _single(analyzer).tokens(words, threads=1)
    return [["".join(own)] for own in tokens] if analyzer.unit == "char" else tokens


@functools.lru_cache(8)
def _single(analyzer: Analyzer) -> Analyzer:
    return analyzer.replace(ngrams=(1, 1))


def top_weights(weights: dict[str, float], k: int, by_size: bool = False) -> Evidence:
    return sorted(weights.items(), key=lambda pair: -abs(pair[1]) if by_size else -pair[1])[:k]
