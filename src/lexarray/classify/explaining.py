"""Turns the weights of a text's tokens into weights of its words and phrases."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import for_inference, model_of
from lexarray.base.types import Array
from lexarray.words.columns import TokenList

WordWeights: TypeAlias = list[tuple[str, float]]  # words or phrases with their weights
_HAN = "\u3400-\u9fff"
# The text between spaces, without the punctuation at its ends. A run of punctuation matches too.
_SPACED_WORD = re.compile(r"\w(?:[^\s，。、！？]*[\w\u0300-\u1fff])?|[^\w\s]+")
# The same, but each Chinese character is a word, since a whole sentence has no spaces.
WORD = re.compile(rf"[{_HAN}]|\w(?:[^\s，。、！？{_HAN}]*(?![{_HAN}])[\w\u0300-\u1fff])?|[^\w\s]+")
# The parts of an n-gram: what is between its spaces, or each Chinese character.
NGRAM_PART = re.compile(rf"[{_HAN}]|[^\s{_HAN}]+")


def weights_by_word(text: Any, token_weights: Iterable[tuple[Analyzer, dict[str, float]]]) -> dict[str, float]:
    """Merges the token weights of several analyzers. A token's weight covers all its occurrences together."""
    total: defaultdict[str, float] = defaultdict(float)
    words: list[str] = []
    for analyzer, weights in token_weights:
        pairs = list(weights.items())
        if analyzer.unit == "char" and isinstance(text, str):
            pairs = _from_char_ngrams(text, analyzer, weights)
            words = [word for word, _ in pairs]
        elif analyzer.unit == "auto" and words:  # or a Korean word would be listed beside its own morphemes
            pairs = _from_tokens(words, analyzer, weights)
        for word, weight in pairs:
            total[word] += weight
    return total


def _from_tokens(words: list[str], analyzer: Analyzer, weights: dict[str, float]) -> WordWeights:
    """Gives each word the weights of its tokens. N-grams of several words stay as they are."""
    tokenized = tokens_of_words(words, analyzer)
    counts = Counter(token for tokens in tokenized for token in tokens)
    totals = [sum(weights.get(token, 0) / counts[token] for token in tokens) for tokens in tokenized]
    return [*zip(words, totals, strict=True), *(pair for pair in weights.items() if pair[0] not in counts)]


def _from_char_ngrams(text: str, analyzer: Analyzer, weights: dict[str, float]) -> WordWeights:
    """Divides each n-gram's weight equally among its characters, other than spaces, and sums those by word."""
    normalized = "".join(_unigrams(analyzer)(text))
    is_visible = np.array([not char.isspace() for char in normalized], np.float64)
    by_char = np.zeros(len(normalized))
    for size in range(analyzer.ngrams[0], min(analyzer.ngrams[1], len(normalized)) + 1):
        ngrams = [normalized[start : start + size] for start in range(len(normalized) - size + 1)]
        counts, window = Counter(ngrams), np.ones(size)
        by_position = np.array([weights.get(ngram, 0) / counts[ngram] for ngram in ngrams])
        by_char += np.convolve(by_position / np.maximum(np.convolve(is_visible, window, "valid"), 1), window)
    return [(word[0], float(by_char[word.start() : word.end()].sum())) for word in WORD.finditer(normalized)]


def weights_from_subwords(text: Any, encoder: Encoder, ids: Array, weights: Array) -> dict[str, float]:
    """Sums the weights of each word's subwords. A subword counts with the mean weight of its occurrences."""
    model = model_of(encoder)
    if model.bpe is not None:
        words = model.params.analyzer.tokens([text], threads=1)[0]
        rows: list[Any] = [TokenList([word]) for word in words]
    else:
        rows = re.findall(r"\s*\S+", text) if isinstance(text, str) else [TokenList([word]) for word in text or ()]
        words = [max(_SPACED_WORD.findall("".join(row)), key=len, default="") for row in rows]
    subwords = for_inference(encoder, 1).transform(rows)
    by_id = np.bincount(ids, weights, model.width) / np.maximum(np.bincount(subwords.values, None, model.width), 1)
    total: defaultdict[str, float] = defaultdict(float)
    for word, word_ids in zip(words, subwords, strict=True):
        total[word] += float(by_id[word_ids].sum())
    return {word: weight for word, weight in total.items() if weight}


def tokens_of_words(words: list[str], analyzer: Analyzer) -> list[list[str]]:
    """Tokenizes each word alone, such as into its stem or its morphemes. Character tokens are joined again."""
    tokens = _unigrams(analyzer).tokens(words, threads=1)
    return [["".join(chars)] for chars in tokens] if analyzer.unit == "char" else tokens


@functools.lru_cache(8)
def _unigrams(analyzer: Analyzer) -> Analyzer:
    return analyzer.replace(ngrams=(1, 1))


def top_weights(weights: dict[str, float], k: int, absolute: bool = False) -> WordWeights:
    """The `k` words with the largest weights, or the largest absolute weights."""
    return sorted(weights.items(), key=lambda pair: -abs(pair[1]) if absolute else -pair[1])[:k]
