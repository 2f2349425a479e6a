"""Trains the linear model: an SVM or ridge regression, whose C and calibration are chosen on held-out rows."""

import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import WORD_ANALYZER
from lexarray.arrays.estimator import Params, model_of
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base.thread_pool import run_in_threads
from lexarray.base.types import Array, Doubles, Floats, Ids, Longs
from lexarray.classify import splits
from lexarray.classify.calibration import Calibration
from lexarray.classify.linear import defaults
from lexarray.classify.linear.embedding_features import EmbeddingFeatures, standardize
from lexarray.classify.linear.features import Features
from lexarray.classify.linear.model import LinearModel, PriorFallback, candidate_words
from lexarray.classify.linear.solver import LANES, DualSolver, TrainingRows
from lexarray.classify.linear.weights import LinearWeights, SparseWeights, prune
from lexarray.classify.model import TrainingJob
from lexarray.classify.targets import MultiLabel
from lexarray.embed.embedder import as_embedder

_FOLDS = 5
_VALIDATION_ROWS = 2000  # enough to choose C and to calibrate
_TOLERANCE, _VALIDATION_TOLERANCE = 0.06, 0.15
_EMBEDDING_TIME = 0.9  # the fraction of the progress bar that embedding the texts takes


class _Choice(NamedTuple):
    mix: float  # the embedding's fraction of a row's squared norm
    cost: float  # C


def fit_linear(job: TrainingJob, settings: Params) -> LinearModel:
    text_of_row = splits.factorize([text if isinstance(text, str) else tuple(text) for text in job.texts])
    distinct = splits.first_of_each_group(job.texts, text_of_row)
    config = defaults.default_config(distinct, job.target)
    if settings.analyzer is not None:
        config = defaults.with_analyzer(config, settings.analyzer)
    if settings.C is not None:
        config = replace(config, costs=(settings.C,))
    groups, representatives = np.arange(len(distinct)), distinct
    for analyzer in [WORD_ANALYZER] if settings.analyzer is None else config.analyzers:
        merged = splits.groups_by_words(representatives, analyzer, job.threads)
        groups, representatives = merged[groups], splits.first_of_each_group(representatives, merged)
    embedder = None if settings.embedder is None else as_embedder(settings.embedder)
    features, rows = Features.fit(distinct, groups, config, settings.max_tokens, job.threads)
    if features.buckets is not None:
        config = replace(config, min_df=1)
    if len(distinct) < len(job.texts):
        matrix = rows.matrix()[text_of_row]
        rows = SparseRows.of(matrix.data, matrix.indices, matrix.indptr, len(features))

    vectors = None
    if embedder is not None:
        report = job.report
        embedded = model_of(embedder).embed(
            distinct, job.threads, lambda done: report(_EMBEDDING_TIME * done / len(distinct), "embedding")
        )
        vectors, center, scale = standardize(embedded[text_of_row])
        config = replace(config, mixes=defaults.MIXES)
        job = replace(job, report=lambda done, note: report(1 - (1 - done) * (1 - _EMBEDDING_TIME), note))

    trainer = _Trainer(job, config, rows, features.bounds, vectors)
    choices = [_Choice(mix, cost) for mix in config.mixes for cost in config.costs]
    fitted = None
    if job.threads > 1 and len(config.costs) * job.target.outputs <= LANES and vectors is None:
        # Validation then runs one solver at a time, so a second thread fits the preferred C meanwhile.
        tasks: list[Callable[[threading.Event], Any]] = [trainer.validate, functools.partial(trainer.fit, choices[0])]
        (held_out, margins), fitted = run_in_threads(tasks, 2)
    else:
        held_out, margins = trainer.validate()
    y, weights = job.y[held_out], job.weights[held_out]
    choice, calibration, _ = _best_trial(job, dict(zip(choices, margins, strict=True)), y, weights)
    scores = calibration(job.target.to_scores(margins[choices.index(choice)]))
    target, history = job.target.tuned(scores, y, weights), []
    if len(held_out):
        chosen = {"C": choice.cost} if embedder is None else {"C": choice.cost, "vector_share": choice.mix}
        metric = float(np.average(target.row_metrics(scores, y), weights=weights))
        history.append(chosen | {f"validation_{target.metric}": metric})
    del margins, scores
    if features.buckets is not None and target.hinge and len(held_out):
        # On small data, margins still grow quickly with the number of rows, and the folds trained on fewer.
        calibration = calibration._replace(scales=calibration.scales * math.sqrt(1 - 1 / _FOLDS))
    ngram_weights, vector_weights = fitted if fitted is not None and choice == choices[0] else trainer.fit(choice)
    embedding = None if embedder is None else EmbeddingFeatures(embedder, center, vector_weights * scale)
    fallback = PriorFallback.fit(features, distinct, trainer.df, target.prior(job.y, job.weights), job.threads)
    candidates = candidate_words(features, representatives, target.width, job.threads, always=embedder is not None)
    return LinearModel(target, features, ngram_weights, calibration, fallback, candidates, embedding, history)


class _Trial(NamedTuple):
    choice: _Choice
    calibration: Calibration
    losses: Doubles  # of the held-out rows


def _best_trial(job: TrainingJob, margins: dict[_Choice, Floats], y: Array, weights: Doubles) -> _Trial:
    """A C must clearly beat those before it in `costs`. A mix must clearly beat n-grams and embeddings alone."""

    def evaluate(choice: _Choice, stop: threading.Event) -> _Trial:
        scores = job.target.to_scores(margins[choice])
        calibration = job.target.calibrate(scores, y, weights)
        losses = job.target.row_losses(calibration(scores), y) * weights if len(margins) > 1 else weights
        return _Trial(choice, calibration, losses)

    trials = run_in_threads([functools.partial(evaluate, choice) for choice in margins], job.threads)
    by_mix = {mix: functools.reduce(_winner, same) for mix, same in itertools.groupby(trials, lambda t: t.choice.mix)}
    if len(by_mix) == 1 or not len(y):
        return next(iter(by_mix.values()))
    # A tie happens only with few rows, where embeddings usually do better.
    ngrams, vectors = by_mix[0], by_mix[1]
    better, worse = (ngrams, vectors) if _is_clearly_lower(ngrams.losses, vectors.losses) else (vectors, ngrams)
    prior_losses = job.target.row_losses(np.tile(job.target.prior(y, weights), (len(y), 1)), y) * weights
    # Among so many mixes one often wins by chance, so features that do no better than the prior are left out.
    if not _is_clearly_lower(worse.losses, prior_losses):
        return better
    return _winner(better, min(by_mix.values(), key=lambda trial: trial.losses.sum()))


def _winner(best: _Trial, challenger: _Trial) -> _Trial:
    return challenger if _is_clearly_lower(challenger.losses, best.losses) else best


def _is_clearly_lower(losses: Doubles, others: Doubles) -> bool:
    """Whether the mean loss is lower by more than a standard error, so that noise does not decide."""
    gains = others - losses
    return len(gains) > 1 and bool(gains.mean() > gains.std() / math.sqrt(len(gains)))


@dataclass
class _Trainer:
    """Fits the folds and the final weights in the same way, so that the folds' calibration suits the final model."""

    job: TrainingJob
    config: defaults.LinearConfig
    rows: SparseRows
    bounds: list[int]  # as `Features.bounds`
    vectors: Floats | None

    def __post_init__(self) -> None:
        y = self.job.y
        self._contrasts = self.job.target.contrast_masks(y) if self.config.nb_weight else np.empty((len(y), 0))
        self._presence = self.rows._replace(data=np.ones_like(self.rows.data)).matrix()
        self._counts = _count_documents(self._presence, self._contrasts)
        self._steps_done, self._n_steps = 0, 2
        self.df: Floats = self._counts[0]

    def validate(self, stop: threading.Event | None = None) -> tuple[Ids, Floats]:
        """Cross-validates. Returns the held-out rows, and their margins as an array of (choices, rows, outputs)."""
        job, costs, mixes, outputs = self.job, self.config.costs, self.config.mixes, self.job.target.outputs
        fold_of_row = splits.folds(job.groups, job.target.strata(job.y), _FOLDS, job.random(0))
        wanted = _VALIDATION_ROWS
        if isinstance(job.target, MultiLabel):  # each label's threshold needs rows of its own
            wanted = max(wanted, 1500 * min(outputs, 30))
        n_folds = min(_FOLDS, math.ceil(wanted * _FOLDS / len(fold_of_row)))
        masks = [fold_of_row == fold for fold in range(n_folds) if (fold_of_row == fold).any()]
        # Each pair of a C and an output is one lane of the solver, so with few outputs one run tries every C.
        pairs = np.arange(len(costs) * outputs)
        lane_groups = [pairs[part] for part in _even_slices(len(pairs))]
        held_out = [np.flatnonzero(mask).astype(np.int32) for mask in masks]
        margins = np.empty((sum(map(len, held_out)), len(mixes), len(pairs)), np.float32)
        self._n_steps = len(masks) * len(mixes) * len(lane_groups) + len(_even_slices(outputs))

        def fit_fold(data: TrainingRows, train: Ids, test: Ids, lanes: Longs, stop: threading.Event) -> Floats:
            solver = self._solver(data, lanes % outputs, np.array(costs)[lanes // outputs])
            solver.run(train, _VALIDATION_TOLERANCE, stop)
            return solver.margins(test)

        start = 0
        for mask, test in zip(masks, held_out, strict=True):
            scales, train = self._scales(test), np.flatnonzero(~mask).astype(np.int32)
            # With few outputs, several mixes are fitted at once to keep all threads busy.
            for batch in _even_slices(len(mixes), math.ceil(job.threads / len(lane_groups))):
                slots = itertools.product(range(len(mixes))[batch], lane_groups)
                by_mix = [self._training_rows(scales, mix) for mix in mixes[batch]]
                tasks = [
                    functools.partial(fit_fold, data, train, test, lanes) for data in by_mix for lanes in lane_groups
                ]
                for result, (mix, lanes) in zip(self._run(tasks, stop), slots, strict=True):
                    margins[start : start + len(test), mix, lanes] = result
            start += len(test)
        by_choice = margins.reshape(len(margins), len(mixes) * len(costs), outputs).swapaxes(0, 1)
        return np.concatenate([np.empty(0, np.int32), *held_out]), by_choice

    def fit(self, choice: _Choice, stop: threading.Event | None = None) -> tuple[LinearWeights, Floats]:
        """Fits on all rows. Returns the weights of the n-grams, and those of the embedding."""
        from scipy.sparse import hstack

        scales, n_ngrams = self._scales(np.empty(0, np.int32)), self.rows.shape[1]
        data, outputs = self._training_rows(scales, choice.mix), np.arange(self.job.target.outputs)
        rows = np.arange(data.rows, dtype=np.int32)

        def fit_outputs(lanes: Longs, stop: threading.Event) -> tuple[Any, Floats]:
            solver = self._solver(data, lanes, np.array([choice.cost]))
            solver.run(rows, _TOLERANCE, stop)
            solver.refit_biases(rows)
            pruned = prune(solver.weights[:n_ngrams], scales * math.sqrt(1 - choice.mix))
            return pruned, solver.weights[n_ngrams:].copy()

        tasks = [functools.partial(fit_outputs, outputs[part]) for part in _even_slices(len(outputs))]
        sparse_parts, dense_parts = zip(*self._run(tasks, stop), strict=True)
        weights = SparseWeights.of(hstack(sparse_parts, format="csr"))
        squares = SparseWeights.of((scales**2).astype(np.float16).astype(np.float32)[:, np.newaxis])
        dense = np.hstack(dense_parts)  # The last row has the biases.
        vector_weights = np.zeros((0 if self.vectors is None else self.vectors.shape[1], len(outputs)), np.float32)
        vector_weights[: len(dense) - 1] = dense[:-1] * math.sqrt(choice.mix)
        return LinearWeights(weights, squares, dense[-1].astype(np.float64)), vector_weights

    def _run(self, tasks: list[Any], stop: threading.Event | None) -> Iterator[Any]:
        """Runs tasks and reports progress. With `stop`, the caller is itself a task, so no threads are started."""
        for result in run_in_threads(tasks, self.job.threads) if stop is None else (task(stop) for task in tasks):
            self._steps_done += 1
            self.job.report(min(self._steps_done / self._n_steps, 1), "")
            yield result

    def _solver(self, data: TrainingRows, outputs: Longs, costs: Doubles) -> DualSolver:
        targets = self.job.target.linear_targets(self.job.y, outputs)
        row_costs = (self.job.weights[:, np.newaxis] * costs).astype(np.float32)
        if isinstance(self.job.target, MultiLabel):  # the few texts of a rare label get more weight
            imbalance = np.maximum(len(targets) / np.maximum((targets > 0).sum(axis=0), 1) - 1, 1)
            row_costs = row_costs * np.where(targets > 0, imbalance**0.25, 1).astype(np.float32)
        return DualSolver(data, targets, row_costs, self.job.target.hinge, self.job.random(1, int(outputs[0])))

    def _training_rows(self, scales: Floats, mix: float) -> TrainingRows:
        rows = self.rows._replace(data=_core.l2_normalize_rows(self.rows.arrays(), scales, self.job.threads))
        if self.vectors is None or not mix:
            return TrainingRows(rows)
        np.multiply(rows.data, math.sqrt(1 - mix), out=rows.data)
        if mix == 1:
            rows = SparseRows.of(rows.data[:0], rows.indices[:0], np.zeros_like(rows.indptr), rows.shape[1])
        return TrainingRows(rows, self.vectors * math.sqrt(mix))

    def _scales(self, held_out: Ids) -> Floats:
        """Each n-gram's scale, computed without the held-out rows.

        It is ratio ** nb_weight * idf ** (1 - nb_weight), for the largest naive Bayes log-count ratio (Wang and
        Manning 2012).
        """
        counts, nb_weight = self._counts, self.config.nb_weight
        if len(held_out):
            counts = counts - _count_documents(self._presence[held_out], self._contrasts[held_out])
        df, scales = counts[0], np.zeros(counts.shape[1], np.float32)
        for class_df in counts[1:]:
            inside, outside = class_df + 1, df - class_df + 1
            np.maximum(scales, np.abs(np.log(inside / outside * (outside.sum() / inside.sum()))), out=scales)
        idf = 1 + np.log((self.rows.shape[0] - len(held_out) + 1) / (df + 1))
        scales = np.maximum(scales, 0.01) ** nb_weight * idf ** (1 - nb_weight)
        scales[df < self.config.min_df] = 0  # a vocabulary from these rows alone would lack these n-grams
        for (start, end), fraction in zip(itertools.pairwise(self.bounds), self.config.fractions, strict=True):
            if squared_norm := float((scales[start:end] ** 2 * df[start:end]).sum()):
                scales[start:end] *= math.sqrt(fraction / squared_norm)
        return np.asarray(scales * (16 / (scales.max() or 1)), np.float32)  # a range where float16 is precise


def _count_documents(presence: Any, contrasts: Array) -> Floats:
    """Each n-gram's document frequency: first in all rows, then in the rows of each contrast mask."""
    masks = np.column_stack([np.ones(presence.shape[0]), contrasts]).astype(np.float32)
    return np.ascontiguousarray((presence.T @ masks).T)


def _even_slices(length: int, max_size: int = LANES) -> list[slice]:
    """Splits a range evenly. Lanes are split regardless of the thread count, so that it does not affect the model."""
    count = math.ceil(length / max_size)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
