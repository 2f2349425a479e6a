"""Turns held-out margins into scores that mean what they say, and chooses thresholds."""

from typing import NamedTuple

import numpy as np

from lexarray.base.types import Array, Doubles, Longs

# Priors, which decide only when there are very few rows: margins of ±1 are about 95% sure, and no class is favoured.
_USUAL_SCALE = 3.0
_SCALE_PULL, _SHIFT_PULL = 1.0, 4.0
_FEWEST_FOR_THRESHOLD = 10  # held-out rows with the label


class Calibration(NamedTuple):
    """Scores are margins times `scales` plus `shifts`."""

    scales: Doubles
    shifts: Doubles

    def __call__(self, margins: Array) -> Doubles:
        scores: Doubles = margins * self.scales
        scores += self.shifts
        return scores


def softmax(scores: Array) -> Array:
    shares: Array = scores - scores.max(axis=1, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def sigmoid(scores: Array) -> Array:
    shares: Array = 1 / (1 + np.exp(-np.maximum(scores, -80)))
    return shares


def fit_softmax(margins: Array, classes: Longs, weights: Doubles) -> Calibration:
    """One scale, and a shift for each class, that make the classes likeliest."""
    from scipy.optimize import minimize

    rows, count = np.arange(len(classes)), margins.shape[1]
    # A class to a row, so that sums over few classes run along memory.
    margins, shares = np.ascontiguousarray(margins.T, np.float32), weights.astype(np.float32)
    margins = margins - margins.max(axis=0)
    pulls = np.concatenate([[_SCALE_PULL], np.full(count, _SHIFT_PULL)])
    # The search goes in units of each unknown's rough uncertainty, and so needs few steps.
    units = 1 / np.sqrt(pulls + np.concatenate([[weights.sum()], np.bincount(classes, weights, count)]) / 5)

    def cost(place: Doubles) -> tuple[float, Doubles]:
        point = place * units
        scale = np.float32(_USUAL_SCALE * np.exp(point[0]))
        errors = margins * scale
        errors += point[1:, np.newaxis].astype(np.float32)
        own = errors[classes, rows]
        totals = np.exp(errors, out=errors).sum(axis=0)
        errors *= shares / totals
        errors[classes, rows] -= shares
        slopes = np.concatenate([[scale * np.einsum("ij,ij->", errors, margins)], errors.sum(axis=1)])
        return float((weights * (np.log(totals) - own)).sum() + pulls @ point**2 / 2), (slopes + pulls * point) * units

    bounds = [(-4 / unit, 4 / unit) for unit in units]
    settings = {"gtol": 0.03, "maxiter": 40}
    best = minimize(cost, np.zeros(1 + count), jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x * units
    return Calibration(np.full(count, _USUAL_SCALE * np.exp(best[0])), best[1:])


def fit_sigmoids(margins: Array, marks: Array, weights: Doubles) -> Calibration:
    """Platt's scaling for each label, by Newton's method, with a weak pull towards the usual scale."""
    margins, weights32 = margins.astype(np.float32), weights.astype(np.float32)[:, np.newaxis]
    scales, shifts = np.full(margins.shape[1], _USUAL_SCALE), np.zeros(margins.shape[1])
    for _ in range(30):
        shares = sigmoid(margins * scales.astype(np.float32) + shifts.astype(np.float32))
        errors, bends = (shares - marks) * weights32, shares * (1 - shares) * weights32
        by_scale, by_shift = (errors * margins).sum(0) + (scales - _USUAL_SCALE), errors.sum(0) + shifts / 2
        leaning = bends * margins
        a, b, d = (leaning * margins).sum(0, np.float64) + 1, leaning.sum(0, np.float64), bends.sum(0, np.float64) + 0.5
        steps = np.array([d * by_scale - b * by_shift, a * by_shift - b * by_scale]) / (a * d - b * b)
        steps /= np.maximum(np.abs(steps).max(axis=0), 1)
        steps[0] = np.minimum(steps[0], scales - 0.05)
        scales, shifts = scales - steps[0], shifts - steps[1]
        if np.abs(steps).max() < 0.01:
            break
    return Calibration(scales, shifts)


def thresholds(shares: Array, marks: Array, weights: Doubles) -> Doubles:
    """For each label, the probability from which to give it, for the best F1. Rare labels take the others' mean."""
    found, is_known = np.full(marks.shape[1], 0.4), marks.sum(axis=0) >= _FEWEST_FOR_THRESHOLD
    for label in np.flatnonzero(is_known):
        order = np.argsort(-shares[:, label], kind="stable")
        right = np.cumsum((weights * marks[:, label])[order])
        last = int((right / (np.cumsum(weights[order]) + right[-1])).argmax())
        # Between the last text that gets it and the next. Past a half, it is likelier than not.
        found[label] = np.clip(shares[order[last : last + 2], label].mean(), 0.01, 0.5)
    return np.where(is_known, found, found[is_known].mean()) if is_known.any() else found
