"""Trains the linear model and a network, and chooses their weights on rows that both held out."""

from dataclasses import replace

import numpy as np

from lexarray.arrays.estimator import Params
from lexarray.base.types import Array, Doubles, Longs
from lexarray.classify.calibration import Calibration
from lexarray.classify.ensemble.model import EnsembleModel
from lexarray.classify.linear.selection import z_score
from lexarray.classify.linear.supervised import tune_and_score
from lexarray.classify.linear.trainer import fold_masks
from lexarray.classify.linear.training import fit_and_validate
from lexarray.classify.model import TrainingJob
from lexarray.classify.neural.model import NeuralModel
from lexarray.classify.neural.training import fit_network, prepare_inputs, validation_mask, with_unseen_words

_MIN_HELD_OUT = 1000  # With fewer validation rows, more networks are trained, each without one fold.
_SHARES = np.arange(11) / 10
_LINEAR, _PREPARATION = 0.05, 0.15  # where they end on the progress bar


def fit_ensemble(job: TrainingJob, settings: Params) -> EnsembleModel:
    job = replace(job, validates_all=True)
    linear = fit_and_validate(job.stage(0, _LINEAR), settings.linear)
    neural, rows, scores = _fit_and_validate_network(job, settings)
    rows, in_linear, in_neural = np.intersect1d(linear.held_out, rows, return_indices=True)
    share, calibration, scores = _choose_share(job, rows, linear.scores[in_linear], scores[in_neural])
    target, mixing = tune_and_score(job, rows.astype(np.int32), scores, {"network_share": share})
    if not share:  # the linear model's thresholds come from more rows
        target = linear.model.target
    history = neural.history + linear.model.history + mixing
    return EnsembleModel(target, linear.model, neural, share, calibration, history)


def _fit_and_validate_network(job: TrainingJob, settings: Params) -> tuple[NeuralModel, Longs, Doubles]:
    """Returns the model, and held-out rows with their scores. A row may be listed twice."""
    masks = [validation_mask(job, settings)]
    inputs = prepare_inputs(job.stage(_LINEAR, _PREPARATION), settings, masks[0])
    for mask in fold_masks(job):
        if np.any(masks, axis=0).sum() < _MIN_HELD_OUT:
            masks.append(mask)
    bounds, parts = np.linspace(_PREPARATION, 1, len(masks) + 1), []
    model, scores = fit_network(job.stage(*bounds[:2]), inputs, masks[0])
    for at, mask in enumerate(masks[1:], 1):
        other, other_scores = fit_network(job.stage(*bounds[at : at + 2]), inputs, mask)
        model.calibration = model.calibration or other.calibration
        parts.append(other_scores)
    rows = np.concatenate([np.flatnonzero(mask) for mask in masks])
    return with_unseen_words(model, settings), rows, np.concatenate([scores, *parts])


def _choose_share(
    job: TrainingJob, rows: Array, linear: Doubles, neural: Doubles
) -> tuple[float, Calibration, Doubles]:
    """The network's share, the calibration and the scores. A mix must beat the linear model by a standard error."""
    target, y, weights = job.target, job.y[rows], job.weights[rows]
    alone = 0.0, Calibration(np.ones(target.width), np.zeros(target.width)), linear
    if not len(rows):
        return alone

    def mix(share: float) -> tuple[float, Calibration, Doubles]:
        scores = (1 - share) * linear + share * neural
        calibration = target.recalibrate(scores, y, weights)
        return share, calibration, calibration(scores)

    def losses(share: float) -> Doubles:
        return np.asarray(target.row_losses(mix(share)[2], y) * weights)

    best = min(_SHARES.tolist(), key=lambda share: losses(share).sum())
    return mix(best) if z_score(losses(best), losses(0)) > 1 else alone
