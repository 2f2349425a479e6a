"""The linear model's default settings, chosen by rules from the number, length and script of the training texts."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lexarray.analysis.analyzer import AUTO_ANALYZER, Analyzer, as_analyzer
from lexarray.classify.targets import MultiLabel, NumericTarget, Target
from lexarray.words import folding

_DENSE_SCRIPT = re.compile(f"[\u1100-\u11ff\u3040-\u9fff가-힣]|{folding.UNSPACED.pattern}")
_CHAR_OPTIONS = {"lower", "symbols", "remove", "unify"}  # an Analyzer's options that also apply to character n-grams
_FEW_ROWS, _FEW_ROWS_PER_CLASS = 1000, 30
# The `mixes` to try with an embedder. The first is used if no row can be held out, as with one row for each class.
MIXES = 0.8, 1.0, 0.5, 0.2, 0.05, 0.0


@dataclass(frozen=True)
class LinearConfig:
    analyzers: list[Analyzer]
    fractions: list[float]  # each analyzer's average fraction of a row's squared norm
    term: str  # the term frequency weighting
    min_df: int
    nb_weight: float  # how n-grams are scaled: from 0, by the idf, to 1, by naive Bayes log-count ratios
    costs: tuple[float, ...]  # the values of C to try, in order of preference
    by_entropy: bool = False  # whether the idf is multiplied by how unevenly an n-gram is spread over the classes
    mixes: tuple[float, ...] = (0.0,)  # the values to try for the embedding's fraction of a row's squared norm


def default_config(texts: list[Any], target: Target) -> LinearConfig:
    """Chooses the settings for these distinct texts."""
    sample, per_class = texts[:: max(len(texts) // 1000, 1)], len(texts) / target.width
    has_small_classes = per_class < _FEW_ROWS_PER_CLASS
    has_few_rows = len(texts) < _FEW_ROWS or has_small_classes
    one_output = target.outputs == 1
    are_strings = all(isinstance(text, str) for text in sample)
    is_long = are_long(sample) or not are_strings

    if are_strings and _is_dense_script(sample):
        # A syllable carries as much information as two or three letters.
        chars = Analyzer("char", ngrams=(1, 4 if one_output and not is_long else 3))
        blocks = [(chars, 0.75), (AUTO_ANALYZER, 0.25)] if has_few_rows else [(chars, 0.75)]
    elif not is_long:
        words, fraction = Analyzer("auto", ngrams=(1, 1 if has_few_rows else 2)), 0.25 if target.hinge else 0.5
        blocks = [(Analyzer("char", ngrams=(1, 4)), 1 - fraction), (words, fraction)]
    elif len(texts) < 300 or has_small_classes:  # longer n-grams are rarer, and need more rows
        blocks = [(AUTO_ANALYZER, 1.0)]
    elif one_output:
        blocks = [(Analyzer("auto", symbols=True, ngrams=(1, 2 if len(texts) < 5000 else 3)), 1.0)]
    else:
        blocks = [(AUTO_ANALYZER, 0.8), (Analyzer("auto", ngrams=(2, 2)), 0.2)]

    # With many classes, each has too few rows for reliable ratios. They are also usually topics, where repeats matter.
    nb_weight = 1.0 if one_output and target.hinge else 0.5 if target.width <= 30 and not has_small_classes else 0.0
    # Long texts on many topics depend on rare words, which the smoothed ratios of small classes would drown out.
    by_entropy = are_long(sample) and not one_output and target.width <= 30
    nb_weight = 0.0 if by_entropy else nb_weight
    term = "binary" if one_output else "log"
    if isinstance(target, NumericTarget):
        costs: tuple[float, ...] = 0.5, 0.125, 0.03, 2.0
    elif has_small_classes:
        costs = (2.0,)
    elif isinstance(target, MultiLabel):
        costs = 0.15, 1.0
    elif one_output:  # One run of the solver tries them all, so the steps can be finer. Trigrams need a higher C.
        costs = (1.0, 0.5, 2.0, 0.125) if is_long and len(texts) >= 5000 else (0.5, 1.0, 2.0, 0.125)
    else:  # Noisy labels need a lower C, and data with many classes is seldom noisy.
        costs = (0.5, 2.0, 0.125) if target.width <= 16 else (2.0, 0.5)
    min_df = 1 if has_few_rows else 2
    if not has_few_rows and is_long and are_strings and per_class >= 100 and one_output:
        min_df = 3
    analyzers, fractions = zip(*blocks, strict=True)
    return LinearConfig(list(analyzers), list(fractions), term, min_df, nb_weight, costs, by_entropy)


def are_long(texts: list[Any]) -> bool:
    """Whether the texts have 400 characters on average, where a token of a token list counts for six."""
    return sum(len(text) * (1 if isinstance(text, str) else 6) for text in texts) >= 400 * len(texts)


def _is_dense_script(texts: list[str]) -> bool:
    """Whether the texts are in a script whose words have many endings, as in Korean, or no spaces between them."""
    starts = unicodedata.normalize("NFC", " ".join(text[:200] for text in texts))
    return 5 * len(_DENSE_SCRIPT.findall(starts)) > len(starts)


def with_analyzer(config: LinearConfig, given: Any) -> LinearConfig:
    """Applies the `analyzer` option: Analyzers replace the default ones, and a dict changes their options."""
    if not isinstance(given, Mapping):
        analyzers = list(map(as_analyzer, given if isinstance(given, list | tuple) else [given]))
        return replace(config, analyzers=analyzers, fractions=[1.0] * len(analyzers))
    if given.keys() <= _CHAR_OPTIONS:
        return replace(config, analyzers=[as_analyzer(given, analyzer) for analyzer in config.analyzers])
    # Character n-grams would bring back the words that an option such as stop_words removes.
    last = config.analyzers[-1]
    words = AUTO_ANALYZER.replace(ngrams=(1, 2)) if last.unit == "char" else last.replace(ngrams=(1, last.ngrams[1]))
    return replace(config, analyzers=[as_analyzer(given, words)], fractions=[1.0])


def word_vector_analyzer(config: LinearConfig, given: Any) -> Analyzer:
    """The tokens that get word vectors: words, and bigrams for phrases such as "not bad"."""
    analyzer = config.analyzers[-1]
    if isinstance(given, Mapping | None):
        analyzer = as_analyzer(given, AUTO_ANALYZER.replace(symbols=True))
    return analyzer.replace(ngrams=(1, 2))


def word_vector_share(target: Target) -> float:
    """The word vectors' fraction of a row's squared norm, before self-training.

    A mean dilutes the one word that decides a label among several, so lists of labels get less. Two classes differ
    along one direction, which few rows can find, so they get more.
    """
    return 0.15 if isinstance(target, MultiLabel) else 0.7 if target.hinge and target.outputs == 1 else 0.4


def cost_with_word_vectors(target: Target) -> float:
    """A few labeled rows cannot choose C reliably. As without vectors, more classes need a higher one."""
    return (
        0.25
        if isinstance(target, NumericTarget)
        else 0.5
        if target.width <= 16 or isinstance(target, MultiLabel)
        else 1.0
    )
