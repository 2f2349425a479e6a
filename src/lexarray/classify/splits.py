"""Holds rows out. Equal texts stay together, or a model would be scored on what it has seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.options import MAX_ID
from lexarray.base.types import Array, Longs
from lexarray.words import passes
from lexarray.words.vocabulary import Buckets


def factorize(keys: Sequence[Any]) -> Longs:
    """The same number for equal keys, counting from 0 as they first come."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def duplicate_groups(texts: Sequence[Any]) -> Longs:
    """The same number for texts that differ at most in letter case, and in spaces at their ends."""
    return factorize([hash(text.lower().strip() if isinstance(text, str) else tuple(text)) for text in texts])


def groups_by_words(texts: Sequence[Any], analyzer: Analyzer, threads: int) -> Longs:
    """The same number for texts with the same words, whatever their order, letter case, spaces and punctuation.

    Of `analyzer`, only what it removes or stems counts.
    """
    words = analyzer.replace(unit="word", lower=True, symbols=False, ngrams=(1, 1), korean=None, char_bigrams=False)
    hashes, offsets = passes.encode(texts, [passes.Pipeline(scheme_of(words), Buckets(MAX_ID))], threads)[0].take()
    keys = np.zeros(len(texts), np.int64)
    is_filled = offsets[1:] > offsets[:-1]
    keys[is_filled] = np.add.reduceat(np.square(hashes, dtype=np.int64), offsets[:-1][is_filled])
    # A text without words, such as an emoticon, equals only itself.
    keys[~is_filled] = duplicate_groups([texts[at] for at in np.flatnonzero(~is_filled).tolist()])
    return np.unique(keys, return_inverse=True)[1]


def first_rows_of(groups: Longs) -> list[int]:
    """The first row of each group."""
    return list(np.unique(groups, return_index=True)[1].tolist())


def folds(groups: Longs, strata: Longs, count: int, random: np.random.Generator) -> Longs:
    """A fold for each row, with every stratum spread evenly. A stratum's only group gets -1: it must be trained on."""
    own, order, inverse = _shuffled(groups, strata, random)
    fold = np.empty(len(own), np.int64)
    fold[order] = np.arange(len(own)) % count
    spread: Longs = np.where(np.bincount(own)[own] > 1, fold, -1)[inverse]
    return spread


def holdout_mask(groups: Longs, strata: Longs, share: float, random: np.random.Generator) -> Array:
    """A mask of about `share` of each stratum's groups, which leaves each stratum at least one."""
    own, order, inverse = _shuffled(groups, strata, random)
    mask = np.zeros(len(own), bool)
    for members in np.split(order, np.cumsum(np.bincount(own))[:-1]):
        mask[members[: min(round(share * len(members)), len(members) - 1)]] = True
    held: Array = mask[inverse]
    return held


def _shuffled(groups: Longs, strata: Longs, random: np.random.Generator) -> tuple[Longs, Longs, Longs]:
    """Each group's stratum, the groups by stratum and at random within it, and each row's group."""
    _, first_rows, inverse = np.unique(groups, return_index=True, return_inverse=True)
    own, order = strata[first_rows], random.permutation(len(first_rows))
    return own, order[np.argsort(own[order], kind="stable")], inverse
