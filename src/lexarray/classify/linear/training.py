"""Trains the linear model: an SVM or ridge regression, whose C and calibration are chosen on held-out rows."""

import functools
import itertools
import math
import threading
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lexarray.analysis.analyzer import WORD_ANALYZER
from lexarray.arrays.estimator import Params, model_of
from lexarray.base.thread_pool import run_in_threads
from lexarray.base.types import Array, Doubles, Floats
from lexarray.classify import splits
from lexarray.classify.calibration import Calibration
from lexarray.classify.linear import defaults
from lexarray.classify.linear.embedding_features import EmbeddingFeatures, standardize
from lexarray.classify.linear.features import Features
from lexarray.classify.linear.model import LinearModel, PriorFallback, candidate_words
from lexarray.classify.linear.trainer import FOLDS, Choice, Trainer
from lexarray.classify.model import TrainingJob
from lexarray.embed.embedder import as_embedder

_EMBEDDING_TIME = 0.9  # the fraction of the progress bar that embedding the texts takes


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
        rows = rows.select(job.threads, text_of_row)

    vectors = None
    if embedder is not None:
        report = job.report
        embedded = model_of(embedder).embed(
            distinct, job.threads, lambda done: report(_EMBEDDING_TIME * done / len(distinct), "embedding")
        )
        vectors, center, scale = standardize(embedded[text_of_row])
        config = replace(config, mixes=defaults.MIXES)
        job = replace(job, report=lambda done, note: report(1 - (1 - done) * (1 - _EMBEDDING_TIME), note))

    trainer = Trainer(job, config, rows, features.bounds, vectors)
    choices = [Choice(mix, cost) for mix in config.mixes for cost in config.costs]
    held_out, margins, fitted = trainer.validate(choices[0])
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
        calibration = calibration._replace(scales=calibration.scales * math.sqrt(1 - 1 / FOLDS))
    ngram_weights, vector_weights = fitted if fitted is not None and choice == choices[0] else trainer.fit(choice)
    embedding = None if embedder is None else EmbeddingFeatures(embedder, center, vector_weights * scale)
    fallback = PriorFallback.fit(features, distinct, trainer.df, target.prior(job.y, job.weights), job.threads)
    candidates = candidate_words(features, representatives, target.width, job.threads, always=embedder is not None)
    return LinearModel(target, features, ngram_weights, calibration, fallback, candidates, embedding, history)


class _Trial(NamedTuple):
    choice: Choice
    calibration: Calibration
    losses: Doubles  # of the held-out rows


def _best_trial(job: TrainingJob, margins: dict[Choice, Floats], y: Array, weights: Doubles) -> _Trial:
    """A C must clearly beat those before it in `costs`. A mix must clearly beat n-grams and embeddings alone."""

    def evaluate(choice: Choice, stop: threading.Event) -> _Trial:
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
