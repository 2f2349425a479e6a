"""Calibrates held-out margins, so that they give probabilities, and chooses thresholds."""

from typing import NamedTuple, Self

import numpy as np

from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Longs

# Priors, which matter only with very few rows: a margin of ±1 means about 95%, and no class is favored.
PRIOR_SCALE = 3.0
_SCALE_PENALTY, _SHIFT_PENALTY = 1.0, 4.0
_MIN_ROWS_FOR_THRESHOLD = 10  # held-out rows that have the label


class Calibration(NamedTuple):
    """Scores are margins times `scales` plus `shifts`."""

    scales: Doubles
    shifts: Doubles

    def __call__(self, margins: Array) -> Doubles:
        scores: Doubles = margins * self.scales
        scores += self.shifts
        return scores

    @classmethod
    def restore(cls, state: State, width: int) -> Self:
        return cls(*(state.array(name, np.float64, width) for name in cls._fields))


def softmax(scores: Array) -> Array:
    result: Array = scores - scores.max(axis=1, keepdims=True)
    np.exp(result, out=result)
    result /= result.sum(axis=1, keepdims=True)
    return result


def sigmoid(scores: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(scores, -80))))


def fit_softmax(margins: Array, y: Longs, weights: Doubles) -> Calibration:
    """Fits one scale, and a shift for each class, by penalized maximum likelihood."""
    from scipy.optimize import minimize

    rows, n_classes = np.arange(len(y)), margins.shape[1]
    # Transposed, so that sums over a few classes run along contiguous memory.
    margins, weights32 = np.ascontiguousarray(margins.T, np.float32), weights.astype(np.float32)
    margins = margins - margins.max(axis=0)
    penalties = np.concatenate([[_SCALE_PENALTY], np.full(n_classes, _SHIFT_PENALTY)])
    # Preconditioning: each parameter is measured in units of its rough standard error, so few steps are needed.
    units = 1 / np.sqrt(penalties + np.concatenate([[weights.sum()], np.bincount(y, weights, n_classes)]) / 5)

    def loss_and_gradient(x: Doubles) -> tuple[float, Doubles]:
        point = x * units
        scale = np.float32(PRIOR_SCALE * np.exp(point[0]))
        errors = margins * scale
        errors += point[1:, np.newaxis].astype(np.float32)
        true_logits = errors[y, rows]
        totals = np.exp(errors, out=errors).sum(axis=0)
        errors *= weights32 / totals
        errors[y, rows] -= weights32
        gradient = np.concatenate([[scale * np.einsum("ij,ij->", errors, margins)], errors.sum(axis=1)])
        loss = (weights * (np.log(totals) - true_logits)).sum() + penalties @ point**2 / 2
        return float(loss), (gradient + penalties * point) * units

    bounds = [(-4 / unit, 4 / unit) for unit in units]
    start, options = np.zeros(1 + n_classes), {"gtol": 0.03, "maxiter": 40}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x * units
    return Calibration(np.full(n_classes, PRIOR_SCALE * np.exp(best[0])), best[1:])


def fit_sigmoids(margins: Array, y: Array, weights: Doubles) -> Calibration:
    """Platt scaling for each label, by Newton's method, with a weak penalty towards the prior scale."""
    margins, weights32 = margins.astype(np.float32), weights.astype(np.float32)[:, np.newaxis]
    scales, shifts = np.full(margins.shape[1], PRIOR_SCALE), np.zeros(margins.shape[1])
    for _ in range(30):
        p = sigmoid(margins * scales.astype(np.float32) + shifts.astype(np.float32))
        errors, curvature = (p - y) * weights32, p * (1 - p) * weights32
        by_scale, by_shift = (errors * margins).sum(0) + (scales - PRIOR_SCALE), errors.sum(0) + shifts / 2
        mixed = curvature * margins  # Each label's Hessian is [[a, b], [b, d]].
        a, b, d = (mixed * margins).sum(0, np.float64) + 1, mixed.sum(0, np.float64), curvature.sum(0, np.float64) + 0.5
        steps = np.array([d * by_scale - b * by_shift, a * by_shift - b * by_scale]) / (a * d - b * b)
        steps /= np.maximum(np.abs(steps).max(axis=0), 1)
        steps[0] = np.minimum(steps[0], scales - 0.05)
        scales, shifts = scales - steps[0], shifts - steps[1]
        if np.abs(steps).max() < 0.01:
            break
    return Calibration(scales, shifts)


def best_thresholds(probabilities: Array, y: Array, weights: Doubles) -> Doubles:
    """For each label, the probability threshold with the best F1. Rare labels get the mean of the others'."""
    thresholds, is_frequent = np.full(y.shape[1], 0.4), y.sum(axis=0) >= _MIN_ROWS_FOR_THRESHOLD
    for label in np.flatnonzero(is_frequent):
        order = np.argsort(-probabilities[:, label], kind="stable")
        true_positives = np.cumsum((weights * y[:, label])[order])
        last = int((true_positives / (np.cumsum(weights[order]) + true_positives[-1])).argmax())
        # Halfway between the last text that gets the label and the next. Above 0.5, a label is always predicted.
        thresholds[label] = np.clip(probabilities[order[last : last + 2], label].mean(), 0.01, 0.5)
    return np.where(is_frequent, thresholds, thresholds[is_frequent].mean()) if is_frequent.any() else thresholds
