"""Trains the linear model: an SVM or ridge regression, whose cost and calibration come from held-out rows."""

import dataclasses
import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import WORDS
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.base.thread_pool import run_in_threads
from lexarray.base.types import Array, Doubles, Floats, Ids, Longs
from lexarray.classify import splits
from lexarray.classify.calibration import Calibration
from lexarray.classify.linear.defaults import LinearConfig, default_config, with_analyzer, with_vectors
from lexarray.classify.linear.embedding_features import CenteredVectors, EmbeddingFeatures
from lexarray.classify.linear.features import Features
from lexarray.classify.linear.model import LinearModel, PriorFallback, common_words
from lexarray.classify.linear.solver import LANES, DualSolver, TrainingRows
from lexarray.classify.linear.weights import Planes, SparseWeights, pruned
from lexarray.classify.model import TrainingJob
from lexarray.classify.settings import LinearSettings
from lexarray.classify.targets import MultiLabel
from lexarray.embed.embedder import as_embedder

_FOLDS = 5
_ENOUGH_HELD = 2000  # rows, for a cost and a calibration
_TOLERANCE, _TRIAL_TOLERANCE = 0.06, 0.15
_EMBEDDING_SHARE = 0.9  # of the time


class _Choice(NamedTuple):
    mix: float
    cost: float


def fit_linear(job: TrainingJob, settings: LinearSettings) -> LinearModel:
    copies = splits.factorize([text if isinstance(text, str) else tuple(text) for text in job.texts])
    distinct = [job.texts[at] for at in splits.first_rows_of(copies)]
    config, given = default_config(distinct, job.target), settings.analyzer
    config = config if given is None else with_analyzer(config, given)
    groups, originals = np.arange(len(distinct)), distinct
    for analyzer in [WORDS] if given is None else config.analyzers:
        merged = splits.groups_by_words(originals, analyzer, job.threads)
        groups, originals = merged[groups], [originals[at] for at in splits.first_rows_of(merged)]
    if settings.C is not None:
        config = dataclasses.replace(config, costs=(settings.C,))
    embedder = None if settings.embedder is None else as_embedder(settings.embedder)
    features, rows = Features.learn(distinct, groups, config, settings.max_tokens, job.threads)
    if features.buckets is not None:
        config = dataclasses.replace(config, min_df=1)
    if len(distinct) < len(copies):
        matrix = rows.matrix()[copies]
        rows = SparseRows.of(matrix.data, matrix.indices, matrix.indptr, len(features))

    centered = None
    if embedder is not None:
        report, config = job.report, with_vectors(config)
        vectors = model_of(embedder).embed(
            distinct, job.threads, lambda done: report(_EMBEDDING_SHARE * done / len(distinct), "embedding")
        )
        centered = CenteredVectors.of(vectors[copies])
        job = dataclasses.replace(job, report=lambda done, note: report(1 - (1 - done) * (1 - _EMBEDDING_SHARE), note))

    trainer = _Trainer(job, config, rows, features.bounds, None if centered is None else centered.vectors)
    choices = list(itertools.starmap(_Choice, itertools.product(config.mixes, config.costs)))
    fitted: tuple[Planes, Floats] | None = None
    if job.threads > 1 and len(config.costs) * job.target.outputs <= LANES and centered is None:
        # Validation is then one descent at a time, so another thread fits the likeliest cost meanwhile.
        both: list[Callable[[threading.Event], Any]] = [
            trainer.validate,
            functools.partial(trainer.planes, choices[0]),
        ]
        (held, margins), fitted = run_in_threads(both, 2)
    else:
        held, margins = trainer.validate()
    y, weights = job.y[held], job.weights[held]
    choice, calibration = _best(job, dict(zip(choices, margins, strict=True)), y, weights)
    scores = calibration(job.target.to_scores(margins[choices.index(choice)]))
    target = job.target.tuned(scores, y, weights)
    measured = np.average(target.row_metrics(scores, y), weights=weights) if len(held) else None
    del margins, scores
    if features.buckets is not None and job.target.hinge and len(held):
        # With few rows, margins still grow fast with their number, and the folds had fewer.
        calibration = calibration._replace(scales=calibration.scales * math.sqrt(1 - 1 / _FOLDS))
    planes, dense = fitted if fitted is not None and choice == choices[0] else trainer.planes(choice)
    meaning = (
        None
        if embedder is None or centered is None
        else EmbeddingFeatures(embedder, centered.center, dense * centered.scale)
    )
    chosen = {"C": choice.cost} | ({} if meaning is None else {"vector_share": choice.mix})
    return LinearModel(
        target,
        features,
        planes,
        calibration,
        PriorFallback.learn(features, distinct, trainer.df, target.prior(job.y, job.weights), job.threads),
        common_words(features, originals, target.width, job.threads, meaning is not None),
        [] if measured is None else [chosen | {f"validation_{target.metric}": float(measured)}],
        meaning,
    )


class _Trial(NamedTuple):
    choice: _Choice
    calibration: Calibration
    losses: Doubles  # of the held-out rows


def _best(job: TrainingJob, margins: dict[_Choice, Floats], y: Array, weights: Doubles) -> tuple[_Choice, Calibration]:
    """A cost must beat the likelier ones, and a mix the better of n-grams and vectors alone."""

    def tried(choice: _Choice, stop: threading.Event) -> _Trial:
        scores = job.target.to_scores(margins[choice])
        calibration = job.target.calibrate(scores, y, weights)
        losses = job.target.row_losses(calibration(scores), y) * weights if len(margins) > 1 else weights
        return _Trial(choice, calibration, losses)

    trials = run_in_threads([functools.partial(tried, choice) for choice in margins], job.threads)
    mixes = [functools.reduce(_winner, own) for _, own in itertools.groupby(trials, lambda one: one.choice.mix)]
    if len(mixes) == 1 or not len(y):
        return mixes[0][:2]
    vectors, ngrams = (next(one for one in mixes if one.choice.mix == mix) for mix in (1, 0))
    # Only few rows leave it in doubt, and from few rows vectors usually learn more.
    better, worse = (ngrams, vectors) if _is_lower(ngrams.losses, vectors.losses) else (vectors, ngrams)
    guessed = job.target.row_losses(np.tile(job.target.prior(y, weights), (len(y), 1)), y) * weights
    # Of so many mixes one often wins by luck, so a part that is no better than guessing stays out.
    if not _is_lower(worse.losses, guessed):
        return better[:2]
    return _winner(better, min(mixes, key=lambda one: one.losses.sum()))[:2]


def _winner(holder: _Trial, challenger: _Trial) -> _Trial:
    return challenger if _is_lower(challenger.losses, holder.losses) else holder


def _is_lower(losses: Doubles, others: Doubles) -> bool:
    """By a standard error, so that noise does not decide."""
    gains = others - losses
    return len(gains) > 1 and bool(gains.mean() > gains.std() / math.sqrt(len(gains)))


@dataclass
class _Trainer:
    """Fits the folds and the final planes alike, so that what is calibrated on the former holds for the latter."""

    job: TrainingJob
    config: LinearConfig
    rows: SparseRows
    bounds: list[int]
    vectors: Floats | None

    def __post_init__(self) -> None:
        self._sides = (
            self.job.target.contrast_masks(self.job.y) if self.config.trust else np.empty((len(self.job.y), 0))
        )
        self._marks = self.rows._replace(data=np.ones_like(self.rows.data)).matrix()
        self._counts = self._counted(slice(None))
        self._done, self._steps = 0, 2
        self.df: Floats = self._counts[0]

    def validate(self, stop: threading.Event | None = None) -> tuple[Ids, Floats]:
        """Some rows and, for each cost, their margins under weights that were fitted without them."""
        job, costs, outputs = self.job, self.config.costs, self.job.target.outputs
        fold = splits.folds(job.groups, job.target.strata(job.y), _FOLDS, job.random(0))
        # Each label's threshold needs rows of its own.
        wanted = max(_ENOUGH_HELD, 1500 * min(outputs, 30) * isinstance(job.target, MultiLabel))
        masks = [fold == at for at in range(min(_FOLDS, math.ceil(wanted * _FOLDS / len(fold)))) if (fold == at).any()]
        # Every pair of a cost and an output is a lane, so few outputs try all costs in one descent.
        pairs = np.arange(len(costs) * outputs)
        lanes = [pairs[at] for at in _blocks(len(pairs))]
        held = [np.flatnonzero(mask).astype(np.int32) for mask in masks]
        mixes = self.config.mixes
        margins = np.empty((sum(map(len, held)), len(mixes), len(pairs)), np.float32)
        first, self._steps = 0, len(masks) * len(mixes) * len(lanes) + len(_blocks(outputs))

        def tried(examples: TrainingRows, kept: Ids, rows: Ids, some: Longs, stop: threading.Event) -> Floats:
            solver = self._descent(examples, some % outputs, np.array(costs)[some // outputs])
            solver.run(kept, _TRIAL_TOLERANCE, stop)
            return solver.margins(rows)

        for at, rows in enumerate(held):
            scales, kept = self._scales(rows), np.flatnonzero(~masks[at]).astype(np.int32)
            # Few outputs leave threads idle, which then take the other mixes.
            for together in _blocks(len(mixes), math.ceil(job.threads / len(lanes))):
                places = itertools.product(range(len(mixes))[together], lanes)
                each = [self._examples(scales, mix) for mix in mixes[together]]
                tasks = [functools.partial(tried, examples, kept, rows, some) for examples in each for some in lanes]
                for part, (mix, some) in zip(self._run(tasks, stop), places, strict=True):
                    margins[first : first + len(rows), mix, some] = part
            first += len(rows)
        by_choice = margins.reshape(len(margins), len(mixes) * len(costs), outputs).swapaxes(0, 1)
        return np.concatenate([np.empty(0, np.int32), *held]), by_choice

    def planes(self, choice: _Choice, stop: threading.Event | None = None) -> tuple[Planes, Floats]:
        """With the weights of the vectors."""
        from scipy.sparse import hstack

        scales, ngrams = self._scales(np.empty(0, np.int32)), self.rows.shape[1]
        examples, outputs = self._examples(scales, choice.mix), np.arange(self.job.target.outputs)

        def fitted(some: Longs, stop: threading.Event) -> tuple[Any, Floats]:
            solver = self._descent(examples, some, np.array([choice.cost]))
            solver.run(rows := np.arange(examples.rows, dtype=np.int32), _TOLERANCE, stop)
            solver.refit_biases(rows)
            return pruned(solver.weights[:ngrams], scales * math.sqrt(1 - choice.mix)), solver.weights[ngrams:].copy()

        parts = list(self._run([functools.partial(fitted, outputs[at]) for at in _blocks(len(outputs))], stop))
        weights = SparseWeights.of(hstack([matrix for matrix, _ in parts], format="csr"))
        squares = SparseWeights.of((scales**2).astype(np.float16).astype(np.float32)[:, np.newaxis])
        rest = np.hstack([rest for _, rest in parts])
        dense = np.zeros((0 if self.vectors is None else self.vectors.shape[1], len(outputs)), np.float32)
        dense[: len(rest) - 1] = rest[:-1] * math.sqrt(choice.mix)
        return Planes(weights, squares, rest[-1].astype(np.float64)), dense

    def _run(self, tasks: list[Any], stop: threading.Event | None) -> Iterator[Any]:
        """With `stop`, this is itself a task, and starts no threads."""
        for result in run_in_threads(tasks, self.job.threads) if stop is None else (task(stop) for task in tasks):
            self._done += 1
            self.job.report(min(self._done / self._steps, 1), "")
            yield result

    def _descent(self, examples: TrainingRows, outputs: Longs, costs: Doubles) -> DualSolver:
        job = self.job
        linear_targets, random = job.target.linear_targets(job.y, outputs), job.random(1, int(outputs[0]))
        each = (job.weights[:, np.newaxis] * costs).astype(np.float32)
        if isinstance(job.target, MultiLabel):  # a rare label's few texts count for more
            present = np.maximum((linear_targets > 0).sum(axis=0), 1)
            each = each * np.where(
                linear_targets > 0, np.maximum(len(linear_targets) / present - 1, 1) ** 0.25, 1
            ).astype(np.float32)
        return DualSolver(examples, linear_targets, each, job.target.hinge, random)

    def _examples(self, scales: Floats, mix: float) -> TrainingRows:
        rows = self.rows._replace(data=_core.unit_rows(self.rows.arrays(), scales, self.job.threads))
        if self.vectors is None or not mix:
            return TrainingRows(rows)
        np.multiply(rows.data, math.sqrt(1 - mix), out=rows.data)
        if mix == 1:
            rows = SparseRows.of(rows.data[:0], rows.indices[:0], np.zeros_like(rows.indptr), rows.shape[1])
        return TrainingRows(rows, self.vectors * math.sqrt(mix))

    def _counted(self, rows: Any) -> Floats:
        """How many of these rows hold each n-gram: in all, and then on each side."""
        marks = self._marks if isinstance(rows, slice) else self._marks[rows]
        columns = np.column_stack([np.ones(marks.shape[0]), self._sides[rows]]).astype(np.float32)
        return np.ascontiguousarray((marks.T @ columns).T)

    def _scales(self, held: Ids) -> Floats:
        """Naive Bayes log-count ratios (Wang and Manning 2012) to the power `trust`, times the idf to the rest."""
        counts, trust = self._counts - self._counted(held) if len(held) else self._counts, self.config.trust
        df, scales = counts[0], np.zeros(counts.shape[1], np.float32)
        for inside in counts[1:]:
            within, without = inside + 1, df - inside + 1
            np.maximum(scales, np.abs(np.log(within / without * (without.sum() / within.sum()))), out=scales)
        idf = 1 + np.log((self.rows.shape[0] - len(held) + 1) / (df + 1))
        scales = np.maximum(scales, 0.01) ** trust * idf ** (1 - trust)
        scales[df < self.config.min_df] = 0  # these rows alone would not have had the n-gram
        for (first, last), share in zip(itertools.pairwise(self.bounds), self.config.shares, strict=True):
            if energy := float((scales[first:last] ** 2 * df[first:last]).sum()):
                scales[first:last] *= math.sqrt(share / energy)
        return np.asarray(scales * (16 / (scales.max() or 1)), np.float32)  # where float16 is precise


def _blocks(lanes: int, most: int = LANES) -> list[slice]:
    """Even parts. Those of lanes do not depend on the threads, so neither does the result."""
    count = math.ceil(lanes / most)
    return [slice(lanes * at // count, lanes * (at + 1) // count) for at in range(count)]
