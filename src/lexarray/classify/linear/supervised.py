"""Fits the linear model to the labeled rows. Its C and its calibration are chosen on held-out ones."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lexarray.analysis.analyzer import WORD_ANALYZER, Analyzer
from lexarray.arrays.estimator import Params, model_of
from lexarray.base.types import Doubles, Floats, Ids
from lexarray.classify import splits
from lexarray.classify.linear import defaults
from lexarray.classify.linear.embedding_features import EmbeddingFeatures, standardize
from lexarray.classify.linear.fallback import PriorFallback
from lexarray.classify.linear.features import Features
from lexarray.classify.linear.model import LinearModel, candidate_words
from lexarray.classify.linear.selection import best_trial
from lexarray.classify.linear.trainer import FOLDS, Choice, Trainer
from lexarray.classify.model import History, TrainingJob
from lexarray.classify.targets import Target
from lexarray.embed.embedder import Embedder, as_embedder

_EMBEDDING_TIME = 0.9  # the fraction of the progress bar that embedding the texts takes


class Validated(NamedTuple):
    """A model, with what was learned about it on held-out rows."""

    model: LinearModel
    held_out: Ids
    scores: Doubles  # of those rows, calibrated
    config: defaults.LinearConfig
    choice: Choice
    embedded: Floats | None  # the embedder's vector for each labeled row


def fit_labeled(job: TrainingJob, settings: Params) -> Validated:
    text_of_row = splits.factorize([text if isinstance(text, str) else tuple(text) for text in job.texts])
    distinct = splits.first_of_each_group(job.texts, text_of_row)
    config = defaults.default_config(distinct, job.target)
    if settings.analyzer is not None:
        config = defaults.with_analyzer(config, settings.analyzer)
    if settings.C is not None:
        config = replace(config, costs=(settings.C,))
    groups = splits.groups_by_tokens(distinct, grouping_analyzers(config, settings), job.threads)
    embedder = None if settings.embedder is None else as_embedder(settings.embedder)
    features, rows = Features.fit(distinct, groups, config, settings.max_tokens, job.threads)
    if features.buckets is not None:
        config = replace(config, min_df=1)
    if len(distinct) < len(job.texts):
        rows = rows.select(job.threads, text_of_row)

    vectors = embedded = None
    if embedder is not None:
        embedded = embed_with_progress(embedder, distinct, job.stage(0, _EMBEDDING_TIME))[text_of_row]
        vectors, center, scale = standardize(embedded)
        config, job = replace(config, mixes=defaults.MIXES), job.stage(_EMBEDDING_TIME, 1)

    trainer = Trainer(job, config, rows, features.bounds, vectors)
    choices = [Choice(mix, cost) for mix in config.mixes for cost in config.costs]
    held_out, margins, fitted = trainer.validate(choices[0])
    choice, calibration, _ = best_trial(
        job, dict(zip(choices, margins, strict=True)), job.y[held_out], job.weights[held_out]
    )
    scores = calibration(job.target.to_scores(margins[choices.index(choice)]))
    del margins
    chosen = {"C": choice.cost} if embedder is None else {"C": choice.cost, "vector_share": choice.mix}
    target, history = tune_and_score(job, held_out, scores, chosen)
    if features.buckets is not None and target.hinge and len(held_out):
        # On small data, margins still grow quickly with the number of rows, and the folds trained on fewer.
        calibration = calibration._replace(scales=calibration.scales * math.sqrt(1 - 1 / FOLDS))
    weights, vector_weights = fitted if fitted is not None and choice == choices[0] else trainer.fit(choice)
    embedding = None if embedder is None else EmbeddingFeatures(embedder, center, vector_weights * scale)
    prior = target.prior(job.y, job.weights)
    fallback = PriorFallback.fit(features, weights, distinct, trainer.df > 1, prior, job.threads)
    representatives = splits.first_of_each_group(distinct, groups)
    candidates = candidate_words(features, representatives, target.width, job.threads, always=embedder is not None)
    model = LinearModel(target, features, weights, calibration, fallback, candidates, embedding, None, history)
    return Validated(model, held_out, scores, config, choice, embedded)


def grouping_analyzers(config: defaults.LinearConfig, settings: Params) -> Sequence[Analyzer]:
    """Texts count as one if they have the same words under any of these."""
    return [WORD_ANALYZER] if settings.analyzer is None else config.analyzers


def embed_with_progress(embedder: Embedder, texts: list[Any], job: TrainingJob) -> Floats:
    return model_of(embedder).embed(texts, job.threads, lambda done: job.report(done / len(texts), "embedding"))


def tune_and_score(
    job: TrainingJob, held_out: Ids, scores: Doubles, chosen: dict[str, float]
) -> tuple[Target, History]:
    """The target with its thresholds, and a history of the `chosen` settings and the held-out metric."""
    y, weights = job.y[held_out], job.weights[held_out]
    target = job.target.tuned(scores, y, weights)
    if not len(held_out):
        return target, []
    metric = float(np.average(target.row_metrics(scores, y), weights=weights))
    return target, [chosen | {f"validation_{target.metric}": metric}]
