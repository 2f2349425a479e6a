"""Improves a linear model with unlabeled texts: word vectors beside the n-grams, then one round of self-training.

Each fold repeats the self-training without its held-out labels, so that validation and calibration stay honest.
"""

import functools
import math
import threading
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.estimator import Params
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base.thread_pool import run_in_threads
from lexarray.base.types import Array, Doubles, Floats, Longs
from lexarray.classify import splits
from lexarray.classify.linear import defaults
from lexarray.classify.linear.embedding_features import EmbeddingFeatures, standardize
from lexarray.classify.linear.fallback import PriorFallback
from lexarray.classify.linear.features import Features
from lexarray.classify.linear.model import LinearModel, candidate_words
from lexarray.classify.linear.selection import z_score
from lexarray.classify.linear.supervised import Validated, embed_with_progress, grouping_analyzers, tune_and_score
from lexarray.classify.linear.trainer import Choice, Trainer, fold_masks
from lexarray.classify.linear.weights import LinearWeights
from lexarray.classify.linear.word_vectors import MeanWordVectors
from lexarray.classify.model import TrainingJob
from lexarray.embed.embedder import Embedder

_POOL_SIZE = 10_000  # unlabeled texts for self-training, unless there are more labeled ones
_MIN_POOL_TO_PRUNE = 1000  # with fewer, the n-grams of a single labeled text are still needed
_STUDENT_WORD_SHARE = 0.15  # With pseudo-labels there are enough rows to learn the n-grams' weights.
_MAX_EMBEDDER_SHARE = 0.8  # The n-grams and word vectors gain from unlabeled texts, so they always get a part.
_PSEUDO_WEIGHT = 0.5  # of a pseudo-labeled row, where a labeled one has 1
_OUTLIERS = 0.05  # the fraction of labeled texts that would count as off the subject
_MAX_NEIGHBORS = 1000  # labeled texts that the unlabeled ones are compared with
_PLENTY, _PLENTY_PER_LABELED = 2000, 4  # texts on the subject
_MIN_ON_SUBJECT = 0.3  # the fraction of the unlabeled texts, unless they are plenty


class _Embedded(NamedTuple):
    """The standardized vectors of the labeled rows and the pool."""

    embedder: Embedder | MeanWordVectors
    vectors: Floats
    center: Floats
    scale: float


class _Weights(NamedTuple):
    ngrams: LinearWeights
    dense: list[Floats]  # for each `_Embedded`
    df: Floats


def fit_with_unlabeled(job: TrainingJob, settings: Params, base: Validated) -> Validated:
    """Returns `base`, which was fitted on the labeled rows alone, if the unlabeled ones do not help."""
    n_labeled, texts = len(job.texts), job.texts + job.unlabeled
    groups = splits.groups_by_tokens(texts, grouping_analyzers(base.config, settings), job.threads)
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    new = firsts[firsts >= n_labeled]
    rows = np.concatenate([np.arange(n_labeled), np.sort(job.random(4).permutation(new)[: max(_POOL_SIZE, n_labeled)])])
    chosen, embedded = [texts[row] for row in rows.tolist()], []
    if len(new) == 0:
        return base
    if (embedder := base.model.embedder()) is not None and base.embedded is not None and base.choice.mix:
        vectors = np.concatenate([base.embedded, embed_with_progress(embedder, chosen[n_labeled:], job.stage(0, 0.6))])
        embedded.append(_Embedded(embedder, *standardize(vectors)))
        job = job.stage(0.6, 1)
    distinct = [texts[row] for row in firsts.tolist()]
    analyzer = defaults.word_vector_analyzer(base.config, settings.analyzer)
    if (words := MeanWordVectors.learn(distinct, analyzer, settings.max_tokens, job.stage(0, 0.7))) is not None:
        embedded.append(_Embedded(words, *standardize(words.embed(chosen, job.threads))))
    if not embedded:
        return base

    is_kept = _is_on_subject(embedded[0].vectors, job.groups)
    on_subject = float(is_kept[n_labeled:].mean())
    has_plenty = on_subject * len(new) >= max(_PLENTY, _PLENTY_PER_LABELED * n_labeled)
    if on_subject < _MIN_ON_SUBJECT and not has_plenty:
        return base
    rows, embedded = rows[is_kept], [own._replace(vectors=own.vectors[is_kept]) for own in embedded]
    result = _self_train(
        job.stage(0.7, 1), settings, base, [texts[row] for row in rows.tolist()], groups[rows], embedded
    )
    gain = z_score(*(_losses(job, own.held_out, own.scores) for own in (result, base)))
    # A few labeled rows give a noisy estimate. Plenty of texts like them nearly always help, so those are used unless
    # they do worse by a standard error. Any others must do better by two.
    min_gain = np.interp(on_subject, [0.8, 0.92], [2, -1]) if has_plenty else 2
    return result if gain > min_gain else base


def _is_on_subject(vectors: Floats, groups: Longs) -> Array:
    """Keeps the labeled rows, which are first, and the others that are as close to one as those are to each other."""
    neighbors = np.arange(0, len(groups), math.ceil(len(groups) / _MAX_NEIGHBORS))
    # Products of small integers are exact, so BLAS gives the same result on any number of threads.
    vectors = np.round(l2_normalize(vectors) * 1024)
    closest = np.empty(len(vectors), np.float32)
    for start in range(0, len(vectors), 4096):
        cosines = vectors[start : start + 4096] @ vectors[neighbors].T
        own = groups[start : start + 4096]
        cosines[: len(own)][own[:, np.newaxis] == groups[neighbors]] = -(1 << 21)
        closest[start : start + 4096] = cosines.max(axis=1)
    return np.asarray(
        (closest >= np.quantile(closest[: len(groups)], _OUTLIERS)) | (np.arange(len(vectors)) < len(groups))
    )


def _losses(job: TrainingJob, rows: Array, scores: Doubles) -> Doubles:
    return np.asarray(job.target.row_losses(scores, job.y[rows]) * job.weights[rows])


def _self_train(
    job: TrainingJob, settings: Params, base: Validated, texts: list[object], groups: Longs, embedded: list[_Embedded]
) -> Validated:
    """`texts` are the labeled ones and then the pool."""
    n_labeled = len(job.texts)
    config = replace(base.config, min_df=2) if len(texts) - n_labeled >= _MIN_POOL_TO_PRUNE else base.config
    features, rows = Features.fit(texts, groups, config, settings.max_tokens, job.threads)
    cost = settings.C or defaults.cost_with_word_vectors(job.target)
    share = min(base.choice.mix, _MAX_EMBEDDER_SHARE)
    stages = _SelfTraining(job, replace(config, min_df=1), rows, features.bounds, embedded, share, cost)
    masks = fold_masks(job)
    tasks = [functools.partial(stages.run, mask) for mask in [np.zeros(n_labeled, bool), *masks]]
    results = []
    for result in run_in_threads(tasks, job.threads):
        results.append(result)
        job.report(len(results) / len(tasks), "self-training")

    held_out, (weights, _, n_pseudo) = base.held_out, results[0]
    assert weights is not None
    margins = np.concatenate([np.empty((0, job.target.width)), *(own[1] for own in results[1:])])
    calibration = job.target.calibrate(margins, job.y[held_out], job.weights[held_out])
    scores = calibration(margins)
    chosen = {"C": cost} if base.embedded is None else {"C": cost, "vector_share": share}
    target, history = tune_and_score(job, held_out, scores, chosen | {"pseudo_labeled": n_pseudo})
    dense = {
        type(own.embedder): EmbeddingFeatures(own.embedder, own.center, own_weights * np.float32(own.scale))
        for own, own_weights in zip(embedded, weights.dense, strict=True)
    }
    word_vectors = dense.pop(MeanWordVectors, None)
    embedding = next(iter(dense.values()), base.model.embedding_features)
    fallback = PriorFallback.fit(
        features, weights.ngrams, texts, weights.df > 1, base.model.fallback.prior, job.threads
    )
    candidates = candidate_words(features, splits.first_of_each_group(texts, groups), target.width, job.threads, True)
    model = LinearModel(
        target, features, weights.ngrams, calibration, fallback, candidates, embedding, word_vectors, history
    )
    return base._replace(model=model, scores=scores)


@dataclass(frozen=True)
class _SelfTraining:
    job: TrainingJob
    config: defaults.LinearConfig
    rows: SparseRows
    bounds: list[int]
    embedded: list[_Embedded]
    embedder_share: float
    cost: float

    def run(self, is_held_out: Array, stop: threading.Event) -> tuple[_Weights | None, Doubles, int]:
        """Returns the weights or else the held-out rows' scores, and the number of pseudo-labeled rows."""
        job, (train, test) = self.job, (np.flatnonzero(mask) for mask in (~is_held_out, is_held_out))
        y, weights, pool = job.y[train], job.weights[train], np.arange(len(is_held_out), self.rows.shape[0])
        fitted = self._fit(train, y, weights, defaults.word_vector_share(job.target), stop)
        picked, pseudo_y, pseudo_weights = job.target.pseudo_labels(self._scores(fitted, pool), y, weights)
        if len(picked):
            pairs = (train, pool[picked]), (y, pseudo_y), (weights, pseudo_weights * _PSEUDO_WEIGHT)
            all_rows, all_y, all_weights = map(np.concatenate, pairs)
            fitted = self._fit(all_rows, all_y, all_weights, _STUDENT_WORD_SHARE, stop)
        return None if len(test) else fitted, self._scores(fitted, test), len(picked)

    def _fit(self, rows: Longs, y: Array, weights: Doubles, word_share: float, stop: threading.Event) -> _Weights:
        word_share *= 1 - self.embedder_share
        shares = [self.embedder_share if isinstance(own.embedder, Embedder) else word_share for own in self.embedded]
        factors = [np.float32(math.sqrt(share / sum(shares))) for share in shares]
        vectors = np.hstack([own.vectors[rows] * factor for own, factor in zip(self.embedded, factors, strict=True)])
        job = replace(self.job, y=y, weights=weights, threads=1, report=lambda done, note: None)
        trainer = Trainer(job, self.config, self.rows.select(1, rows), self.bounds, vectors)
        ngrams, dense = trainer.fit(Choice(sum(shares), self.cost), stop)
        parts = np.split(dense, np.cumsum([own.vectors.shape[1] for own in self.embedded])[:-1])
        return _Weights(ngrams, [part * factor for part, factor in zip(parts, factors, strict=True)], trainer.df)

    def _scores(self, weights: _Weights, rows: Longs) -> Doubles:
        margins = weights.ngrams.products([self.rows.select(1, rows)], 1)[0] + weights.ngrams.biases
        for own, dense in zip(self.embedded, weights.dense, strict=True):
            margins += np.einsum("ij,jk->ik", own.vectors[rows], dense)  # BLAS rounds differently with more threads
        return np.asarray(self.job.target.to_scores(margins))
