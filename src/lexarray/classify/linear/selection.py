"""Chooses among settings by their losses on held-out rows."""

import functools
import itertools
import math
import threading
from typing import NamedTuple

import numpy as np

from lexarray.base.thread_pool import run_in_threads
from lexarray.base.types import Array, Doubles, Floats
from lexarray.classify.calibration import Calibration
from lexarray.classify.linear.trainer import Choice
from lexarray.classify.model import TrainingJob


class Trial(NamedTuple):
    choice: Choice
    calibration: Calibration
    losses: Doubles  # of the held-out rows


def best_trial(job: TrainingJob, margins: dict[Choice, Floats], y: Array, weights: Doubles) -> Trial:
    """A C must clearly beat those before it in `costs`. A mix must clearly beat n-grams and embeddings alone."""

    def evaluate(choice: Choice, stop: threading.Event) -> Trial:
        scores = job.target.to_scores(margins[choice])
        calibration = job.target.calibrate(scores, y, weights)
        losses = job.target.row_losses(calibration(scores), y) * weights if len(margins) > 1 else weights
        return Trial(choice, calibration, losses)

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


def _winner(best: Trial, challenger: Trial) -> Trial:
    return challenger if _is_clearly_lower(challenger.losses, best.losses) else best


def _is_clearly_lower(losses: Doubles, others: Doubles) -> bool:
    """Whether the mean loss is lower by more than a standard error, so that noise does not decide."""
    return z_score(losses, others) > 1


def z_score(losses: Doubles, others: Doubles) -> float:
    """By how many standard errors the mean of `losses` is lower than that of `others`, on the same rows."""
    gains = others - losses
    return float(gains.mean() * math.sqrt(len(gains)) / max(gains.std(), 1e-30)) if len(gains) > 1 else 0.0
