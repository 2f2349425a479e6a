"""Trains the linear model: an SVM or ridge regression, on the labeled rows and, if they help, the unlabeled ones."""

from lexarray.arrays.estimator import Params
from lexarray.classify.linear.model import LinearModel
from lexarray.classify.linear.semi_supervised import fit_with_unlabeled
from lexarray.classify.linear.supervised import Validated, fit_labeled
from lexarray.classify.model import TrainingJob

_MIN_UNLABELED, _MIN_UNLABELED_PER_LABELED = 100, 0.25  # fewer are not worth the time


def fit_linear(job: TrainingJob, settings: Params) -> LinearModel:
    return fit_and_validate(job, settings).model


def fit_and_validate(job: TrainingJob, settings: Params) -> Validated:
    if len(job.unlabeled) < max(_MIN_UNLABELED, _MIN_UNLABELED_PER_LABELED * len(job.texts)):
        return fit_labeled(job, settings)
    return fit_with_unlabeled(job.stage(0.1, 1), settings, fit_labeled(job.stage(0, 0.1), settings))
