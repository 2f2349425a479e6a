"""Turns a linear model's margins into probabilities that mean what they say."""

import numpy as np

from lexarray.base.types import Doubles, Longs
from lexarray.learning.classify.model import softmax

# Priors, which decide only when there are very few rows: margins of ±1 are about 95% sure, and no class is favoured.
_USUAL_SCALE = 3.0
_SCALE_PULL, _SHIFT_PULL = 1.0, 4.0


def calibrate(margins: Doubles, targets: Longs) -> tuple[float, Doubles]:
    """The scale and the shift of each class that make softmax(scale * margins + shifts) likeliest on held-out rows."""
    from scipy.optimize import minimize

    rows = np.arange(len(targets))

    def cost(point: Doubles) -> tuple[float, Doubles]:
        scale, shifts = _USUAL_SCALE * np.exp(point[0]), point[1:]
        errors = softmax(scale * margins + shifts)
        value = -np.log(np.maximum(errors[rows, targets], 1e-300)).sum()
        errors[rows, targets] -= 1
        slopes = np.concatenate([[scale * (errors * margins).sum()], errors.sum(axis=0)])
        pulls = np.concatenate([[_SCALE_PULL], np.full(len(shifts), _SHIFT_PULL)]) * point
        return value + pulls @ point / 2, slopes + pulls

    bounds = [(-4, 4)] + [(None, None)] * margins.shape[1]
    best = minimize(cost, np.zeros(1 + margins.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(_USUAL_SCALE * np.exp(best[0])), best[1:]
