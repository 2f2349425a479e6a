"""What the linear model does when it is told nothing, by rules on the training texts' number, length and script."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lexarray.analysis.analyzer import AUTO, Analyzer, as_analyzer
from lexarray.classify.targets import MultiLabel, NumericTarget, Target
from lexarray.words import unifying

_DENSE = re.compile(f"[\u1100-\u11ff\u3040-\u9fff가-힣]|{unifying.UNSPACED.pattern}")
_CHARACTER_OPTIONS = {
    "lower",
    "symbols",
    "remove",
    "unify",
}  # those of an Analyzer that also apply to character n-grams
_FEW_ROWS, _FEW_FOR_A_CLASS = 1000, 30
# The first is for when no row can be held out, as with one example a class.
MIXES = 0.8, 1.0, 0.5, 0.2, 0.05, 0.0


@dataclass(frozen=True)
class LinearConfig:
    analyzers: list[Analyzer]
    shares: list[float]  # of a row's squared length, on average
    term: str
    min_df: int
    trust: float  # in naive Bayes ratios, against the idf
    costs: tuple[float, ...]  # to choose from, the likeliest first
    mixes: tuple[float, ...] = (0.0,)  # likewise: the share of a row's squared length that an embedder's vector has


def default_config(texts: list[Any], target: Target) -> LinearConfig:
    """`texts` are distinct."""
    sample, each = texts[:: max(len(texts) // 1000, 1)], len(texts) / target.width
    is_scarce = len(texts) < _FEW_ROWS or each < _FEW_FOR_A_CLASS
    is_two_sided = target.outputs == 1
    are_strings = all(isinstance(text, str) for text in sample)
    is_long = sum(map(len, sample)) >= 400 * len(sample) or not are_strings

    if are_strings and _is_dense_script(sample):
        # A syllable says as much as two or three letters.
        blocks = {Analyzer("char", ngrams=(1, 4 if is_two_sided and not is_long else 3)): 0.75}
        blocks |= {AUTO: 0.25} if is_scarce else {}
    elif not is_long:
        words = 0.25 if target.hinge else 0.5
        blocks = {
            Analyzer("char", ngrams=(1, 4)): 1 - words,
            Analyzer("auto", ngrams=(1, 1 if is_scarce else 2)): words,
        }
    elif len(texts) < 300 or each < _FEW_FOR_A_CLASS:  # longer n-grams are rarer, and need more rows
        blocks = {AUTO: 1.0}
    elif is_two_sided:
        blocks = {Analyzer("auto", symbols=True, ngrams=(1, 2 if len(texts) < 5000 else 3)): 1.0}
    else:
        blocks = {AUTO: 0.7, Analyzer("auto", ngrams=(2, 2)): 0.3}

    # One class among many has too few rows for its ratios to stand alone. Many classes are also usually topics,
    # where a repeated word says more than one seen once.
    trust = 1.0 if is_two_sided and target.hinge else 0.5 if target.width <= 30 and each >= _FEW_FOR_A_CLASS else 0.0
    if isinstance(target, NumericTarget):
        costs: tuple[float, ...] = 0.5, 0.125, 0.03, 2.0
    elif each < _FEW_FOR_A_CLASS:
        costs = (2.0,)
    elif isinstance(target, MultiLabel):
        costs = 0.15, 1.0
    else:  # the noisier the labels, the lower; and many classes are seldom noisy
        costs = (0.5, 2.0, 0.125) if target.width <= 16 else (2.0, 0.5)
    return LinearConfig(
        list(blocks),
        list(blocks.values()),
        "binary" if is_two_sided else "log",
        1 if is_scarce else 2 if not (is_long and are_strings) or each < 100 else 3 if is_two_sided else 5,
        trust,
        costs,
    )


def _is_dense_script(texts: list[str]) -> bool:
    """Whether words carry endings, as in Korean, or have no spaces between them."""
    starts = unicodedata.normalize("NFC", " ".join(text[:200] for text in texts))
    return 5 * len(_DENSE.findall(starts)) > len(starts)


def with_analyzer(config: LinearConfig, given: Any) -> LinearConfig:
    """Analyzers replace the recipe's, and a dict changes their options."""
    if not isinstance(given, Mapping):
        analyzers = list(map(as_analyzer, given if isinstance(given, list | tuple) else [given]))
        return replace(config, analyzers=analyzers, shares=[1.0] * len(analyzers))
    if given.keys() <= _CHARACTER_OPTIONS:
        return replace(config, analyzers=[as_analyzer(given, one) for one in config.analyzers])
    # Character n-grams would bring back the words that an option such as stop_words removes.
    last = config.analyzers[-1]
    words = AUTO.replace(ngrams=(1, 2)) if last.unit == "char" else last.replace(ngrams=(1, last.ngrams[1]))
    return replace(config, analyzers=[as_analyzer(given, words)], shares=[1.0])


def with_vectors(config: LinearConfig) -> LinearConfig:
    return replace(config, mixes=MIXES)
