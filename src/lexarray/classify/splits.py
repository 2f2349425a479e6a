"""Stratified splits. Near duplicates stay together, so that a model is never scored on a text that it trained on."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays import duplicates
from lexarray.base.options import MAX_ID
from lexarray.base.types import Array, Longs
from lexarray.words import passes
from lexarray.words.vocabulary import Buckets

_MAX_LINKS = 4  # from a text to its earlier near duplicates


def factorize(keys: Sequence[Any]) -> Longs:
    """Gives equal keys the same number, counting from 0 in order of first appearance."""
    seen: dict[Any, int] = {}
    first_rows = np.fromiter(map(seen.setdefault, keys, itertools.count()), np.int64, len(keys))
    return np.asarray((first_rows == np.arange(len(keys))).cumsum()[first_rows] - 1)


def duplicate_groups(texts: Sequence[Any]) -> Longs:
    """Gives the same number to texts that differ only in letter case or in leading and trailing spaces."""
    return factorize([hash(text.lower().strip() if isinstance(text, str) else tuple(text)) for text in texts])


def near_duplicate_groups(texts: Sequence[Any], strata: Longs, threads: int) -> Longs:
    """Gives the same number to texts that a chain of near duplicates connects.

    A group with over a quarter of its stratum's distinct texts comes from a template. No split could keep it on one
    side and still represent that stratum, so only its exact duplicates stay together.
    """
    from scipy.sparse import coo_array, csgraph

    exact = duplicate_groups(texts)
    distinct = first_of_each_group(texts, exact)
    matches = duplicates.find_matches(distinct, 0, duplicates.THRESHOLD, duplicates.NGRAM, _MAX_LINKS, threads)
    links = (matches >= 0).nonzero()[0], matches[matches >= 0]
    groups = csgraph.connected_components(coo_array((np.ones(len(links[0])), links), (len(distinct),) * 2), False)[1]
    strata, firsts = strata[np.unique(exact, return_index=True)[1]], np.unique(groups, return_index=True)[1]
    is_template = np.bincount(groups) > np.maximum(np.bincount(strata)[strata[firsts]] / 4, _MAX_LINKS)
    return np.asarray(np.where(is_template[groups], np.arange(len(groups)), firsts[groups])[exact])


def groups_by_words(texts: Sequence[Any], analyzer: Analyzer, threads: int) -> Longs:
    """Gives the same number to texts with the same words, ignoring order, letter case, spaces and punctuation.

    `analyzer` matters only for what it removes or stems.
    """
    words = analyzer.replace(unit="word", lower=True, symbols=False, ngrams=(1, 1), korean=None, char_bigrams=False)
    hashes, offsets = passes.encode(texts, [passes.Pipeline(scheme_of(words), Buckets(MAX_ID))], threads)[0].take()
    keys = np.zeros(len(texts), np.int64)
    has_words = offsets[1:] > offsets[:-1]
    keys[has_words] = np.add.reduceat(np.square(hashes, dtype=np.int64), offsets[:-1][has_words])
    # A text without words, such as an emoticon, matches only its duplicates.
    keys[~has_words] = duplicate_groups([texts[row] for row in np.flatnonzero(~has_words).tolist()])
    return np.unique(keys, return_inverse=True)[1]


def groups_by_tokens(texts: Sequence[Any], analyzers: Sequence[Analyzer], threads: int) -> Longs:
    """Joins the `groups_by_words` of each analyzer."""
    groups = np.arange(len(texts))
    for analyzer in analyzers:
        merged = groups_by_words(texts, analyzer, threads)
        groups, texts = merged[groups], first_of_each_group(texts, merged)
    return groups


def first_of_each_group(texts: Sequence[Any], groups: Longs) -> list[Any]:
    return [texts[row] for row in np.unique(groups, return_index=True)[1].tolist()]


def folds(groups: Longs, strata: Longs, n_folds: int, random: np.random.Generator) -> Longs:
    """Each row's fold. If a stratum has only one group, its rows get -1, since they must be trained on."""
    group_strata, order, group_of_row = _shuffle_groups(groups, strata, random)
    fold = np.empty(len(order), np.int64)
    fold[order] = np.arange(len(order)) % n_folds
    return np.asarray(np.where(np.bincount(group_strata)[group_strata] > 1, fold, -1)[group_of_row])


def holdout_mask(groups: Longs, strata: Longs, fraction: float, random: np.random.Generator) -> Array:
    """Selects the rows of about this `fraction` of each stratum's groups, but never all of a stratum."""
    group_strata, order, group_of_row = _shuffle_groups(groups, strata, random)
    mask = np.zeros(len(order), bool)
    for members in np.split(order, np.cumsum(np.bincount(group_strata))[:-1]):
        mask[members[: min(round(fraction * len(members)), len(members) - 1)]] = True
    return np.asarray(mask[group_of_row])


def _shuffle_groups(groups: Longs, strata: Longs, random: np.random.Generator) -> tuple[Longs, Longs, Longs]:
    """Returns each group's stratum, the groups sorted by stratum and shuffled within it, and each row's group."""
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    group_strata, order = strata[first_rows], random.permutation(len(first_rows))
    return group_strata, order[np.argsort(group_strata[order], kind="stable")], group_of_row
