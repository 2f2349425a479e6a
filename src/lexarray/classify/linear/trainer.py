"""Fits a linear model's weights on the folds and on all rows."""

import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.thread_pool import SharedValue, run_in_threads
from lexarray.base.types import Array, Doubles, Floats, Ids, Longs
from lexarray.classify import splits
from lexarray.classify.linear import defaults
from lexarray.classify.linear.solver import LANES, DualSolver, TrainingRows
from lexarray.classify.linear.weights import LinearWeights, SparseWeights, prune
from lexarray.classify.model import TrainingJob
from lexarray.classify.targets import MultiLabel

FOLDS = 5
_VALIDATION_ROWS = 2000  # enough to choose C and to calibrate
_TOLERANCE, _VALIDATION_TOLERANCE = 0.06, 0.15

Fitted: TypeAlias = tuple[LinearWeights, Floats]  # the weights of the n-grams, and those of the embedding


class Choice(NamedTuple):
    mix: float  # the embedding's fraction of a row's squared norm
    cost: float  # C


def fold_masks(job: TrainingJob) -> list[Array]:
    """The held-out rows of each fold. Large data needs fewer folds."""
    fold_of_row = splits.folds(job.groups, job.target.strata(job.y), FOLDS, job.random(0))
    wanted = len(fold_of_row) if job.validates_all else _VALIDATION_ROWS
    if isinstance(job.target, MultiLabel):  # each label's threshold needs rows of its own
        wanted = max(wanted, 1500 * min(job.target.outputs, 30))
    n_folds = min(FOLDS, math.ceil(wanted * FOLDS / len(fold_of_row)))
    return [fold_of_row == fold for fold in range(n_folds) if (fold_of_row == fold).any()]


@dataclass
class Trainer:
    """Fits the folds and the final weights in the same way, so that the folds' calibration suits the final model."""

    job: TrainingJob
    config: defaults.LinearConfig
    rows: SparseRows
    bounds: list[int]  # as `Features.bounds`
    vectors: Floats | None

    def __post_init__(self) -> None:
        y = self.job.y
        by_class = self.config.nb_weight or self.config.by_entropy
        self._contrasts = self.job.target.contrast_masks(y) if by_class else np.empty((len(y), 0), bool)
        self._counts = self._count_documents(None)
        self._steps_done, self._n_steps = 0, 2
        self.df: Floats = self._counts[0]

    def validate(self, likeliest: Choice) -> tuple[Ids, Floats, Fitted | None]:
        """Cross-validates. Returns the held-out rows, and their margins as an array of (choices, rows, outputs).

        If one fold cannot keep all threads busy, the others meanwhile fit the `likeliest` choice, also returned.
        """
        job, costs, mixes, outputs = self.job, self.config.costs, self.config.mixes, self.job.target.outputs
        masks = fold_masks(job)
        # Each pair of a C and an output is one lane of the solver, so with few outputs one run tries every C.
        pairs = np.arange(len(costs) * outputs)
        lane_groups = [pairs[part] for part in _even_slices(len(pairs))]
        held_out = [np.flatnonzero(mask).astype(np.int32) for mask in masks]
        starts = lengths_to_offsets(list(map(len, held_out)))
        margins = np.empty((starts[-1], len(mixes), len(pairs)), np.float32)
        self._n_steps = len(masks) * len(mixes) * len(lane_groups) + len(_even_slices(outputs))

        def fit_fold(data: SharedValue[TrainingRows], fold: int, mix: int, lanes: Longs, stop: threading.Event) -> None:
            solver = self._solver(data.take(), lanes % outputs, np.array(costs)[lanes // outputs])
            solver.run(rows := np.flatnonzero(~masks[fold]).astype(np.int32), _VALIDATION_TOLERANCE, stop)
            if outputs == 1 and job.target.hinge:  # The calibration would shift the final bias by this one's noise.
                solver.refit_biases(rows)
            margins[starts[fold] : starts[fold + 1], mix, lanes] = solver.margins(held_out[fold])

        tasks: list[Callable[[threading.Event], Any]] = []
        for fold, test in enumerate(held_out):
            scales = SharedValue(functools.partial(self._scales, test), len(mixes))
            for mix in range(len(mixes)):
                data = SharedValue(functools.partial(self._training_rows, scales, mixes[mix]), len(lane_groups))
                tasks += [functools.partial(fit_fold, data, fold, mix, lanes) for lanes in lane_groups]
        n_validating, final = len(tasks), None
        if job.threads > len(lane_groups) and self.vectors is None:
            final_tasks, final = self._final_tasks(likeliest)
            tasks = final_tasks + tasks
        parts = list(self._run(tasks))[: len(tasks) - n_validating]
        by_choice = margins.reshape(len(margins), len(mixes) * len(costs), outputs).swapaxes(0, 1)
        return np.concatenate([np.empty(0, np.int32), *held_out]), by_choice, final and final(parts)

    def fit(self, choice: Choice, stop: threading.Event | None = None) -> Fitted:
        """Fits on all rows. A caller that is itself a task passes its `stop`, and the fit then stays on its thread."""
        tasks, combine = self._final_tasks(choice)
        return combine(list(self._run(tasks)) if stop is None else [task(stop) for task in tasks])

    def _final_tasks(self, choice: Choice) -> tuple[list[Any], Callable[[list[Any]], Fitted]]:
        """The tasks that fit on all rows, and a function that combines their results."""
        n_ngrams, outputs = self.rows.shape[1], np.arange(self.job.target.outputs)
        lane_groups = [outputs[part] for part in _even_slices(len(outputs))]
        scales = SharedValue(lambda: self._scales(np.empty(0, np.int32)), len(lane_groups) + 2)
        data = SharedValue(lambda: self._training_rows(scales, choice.mix), len(lane_groups))
        rows = np.arange(self.rows.shape[0], dtype=np.int32)

        def fit_outputs(lanes: Longs, stop: threading.Event) -> tuple[Any, Floats]:
            solver = self._solver(data.take(), lanes, np.array([choice.cost]))
            solver.run(rows, _TOLERANCE, stop)
            solver.refit_biases(rows)
            pruned = prune(solver.weights[:n_ngrams], scales.take() * math.sqrt(1 - choice.mix))
            return pruned, solver.weights[n_ngrams:].copy()

        def combine(parts: list[Any]) -> Fitted:
            from scipy.sparse import hstack

            sparse_parts, dense_parts = zip(*parts, strict=True)
            weights = SparseWeights.of(hstack(sparse_parts, format="csr"))
            squares = SparseWeights.of((scales.take() ** 2).astype(np.float16).astype(np.float32)[:, np.newaxis])
            dense = np.hstack(dense_parts)  # The last row has the biases.
            vector_weights = np.zeros((0 if self.vectors is None else self.vectors.shape[1], len(outputs)), np.float32)
            vector_weights[: len(dense) - 1] = dense[:-1] * math.sqrt(choice.mix)
            return LinearWeights(weights, squares, dense[-1].astype(np.float64)), vector_weights

        return [functools.partial(fit_outputs, lanes) for lanes in lane_groups], combine

    def _run(self, tasks: list[Any]) -> Iterator[Any]:
        """Runs tasks and reports progress."""
        for result in run_in_threads(tasks, self.job.threads):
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

    def _training_rows(self, scales: SharedValue[Floats], mix: float) -> TrainingRows:
        threads = self.job.threads
        rows = self.rows._replace(data=_core.l2_normalize_rows(self.rows.arrays(), scales.take(), threads))
        if self.vectors is None or not mix:
            return TrainingRows(rows, threads=threads)
        np.multiply(rows.data, math.sqrt(1 - mix), out=rows.data)
        if mix == 1:
            rows = SparseRows.of(rows.data[:0], rows.indices[:0], np.zeros_like(rows.indptr), rows.shape[1])
        return TrainingRows(rows, self.vectors * math.sqrt(mix), threads)

    def _scales(self, held_out: Ids) -> Floats:
        """Each n-gram's scale, computed without the held-out rows.

        It is ratio ** nb_weight * idf ** (1 - nb_weight), for the largest naive Bayes log-count ratio (Wang and
        Manning 2012), or with `by_entropy` idf * concentration ** 0.25.
        """
        counts, nb_weight = self._counts, self.config.nb_weight
        if len(held_out):
            counts = counts - self._count_documents(held_out)
        df, scales = counts[0], np.zeros(counts.shape[1], np.float32)
        for class_df in counts[1:] if nb_weight else ():
            inside, outside = class_df + 1, df - class_df + 1
            np.maximum(scales, np.abs(np.log(inside / outside * (outside.sum() / inside.sum()))), out=scales)
        idf = 1 + np.log((self.rows.shape[0] - len(held_out) + 1) / (df + 1))
        scales = np.maximum(scales, 0.01) ** nb_weight * idf ** (1 - nb_weight)
        if self.config.by_entropy:
            scales *= _concentration(counts[1:]) ** 0.25
        scales[df < self.config.min_df] = 0  # a vocabulary from these rows alone would lack these n-grams
        for (start, end), fraction in zip(itertools.pairwise(self.bounds), self.config.fractions, strict=True):
            if squared_norm := float((scales[start:end] ** 2 * df[start:end]).sum()):
                scales[start:end] *= math.sqrt(fraction / squared_norm)
        return np.asarray(scales * (16 / (scales.max() or 1)), np.float32)  # a range where float16 is precise

    def _count_documents(self, rows: Ids | None) -> Floats:
        """Each n-gram's document frequency: first in all of these rows, then in those of each contrast mask."""
        return self.rows.document_frequencies(self.job.threads, self._contrasts, rows).astype(np.float32)


def _concentration(counts: Floats) -> Floats:
    """From the document frequencies by class: 1 minus the normalized entropy of each n-gram's rates in the classes."""
    sizes = counts.sum(axis=1) + 1
    totals, weighted_logs = np.zeros((2, counts.shape[1]), np.float32)
    for class_df, size in zip(counts, sizes, strict=True):
        rates = class_df * (sizes.sum() / size) + 1  # smoothed by one text that is spread over all classes
        totals += rates
        weighted_logs += rates * np.log(rates)
    entropy: Floats = np.log(totals) - weighted_logs / totals
    return np.asarray(np.maximum(1 - entropy / math.log(len(counts)), 1e-3), np.float32)


def _even_slices(length: int) -> list[slice]:
    """Splits a range evenly. Lanes are split regardless of the thread count, so that it does not affect the model."""
    count = math.ceil(length / LANES)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
