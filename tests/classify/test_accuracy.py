"""Accuracy on the public corpora, with no settings given."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import lexarray as lx


def fitted(data, name, kind=lx.Classifier):
    return kind().fit(lx.read(data / f"{name}-train.jsonl.gz")), lx.read(data / f"{name}-test.jsonl.gz")


@pytest.mark.parametrize(
    ("name", "floor", "megabytes"),
    [("banking77", 0.912, 3), ("ynat", 0.86, 6), ("imdb", 0.92, 15), ("nsmc", 0.878, 15)],
)
def test_accuracy_calibration_and_size_keep_their_floors(data, tmp_path, name, floor, megabytes):
    classifier, test = fitted(data, name)
    shares = classifier.predict_proba(test)
    right, sure = classifier.classes_[shares.argmax(axis=1)] == test.labels, shares.max(axis=1)
    classifier.save(tmp_path / "m")
    assert right.mean() >= floor
    assert np.abs(np.bincount((sure * 9.999).astype(int), sure - right)).sum() / len(right) < 0.03
    assert (tmp_path / "m").stat().st_size < megabytes * 1e6


def test_spam_keeps_its_accuracy(data):
    messages = lx.read(data / "SMSSpamCollection", text=1, label=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(lx.Classifier(), list(messages), messages.labels, cv=folds).mean() >= 0.991


def test_several_labels_keep_their_f1(data):
    classifier, test = fitted(data, "goemotions")
    found = classifier.metrics(test)
    assert (found["micro F1"] >= 0.55, found["macro F1"] >= 0.48) == (True, True)


def test_ratings_keep_their_error(data):
    regressor, test = fitted(data, "sst5", lx.Regressor)
    assert regressor.metrics(test)["RMSE"] <= 0.99
