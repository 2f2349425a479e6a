"""Minimum accuracy on public corpora, with the default options."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import lexarray as lx


def fitted(data, name, kind=lx.Classifier):
    return kind().fit(lx.read(data / f"{name}-train.jsonl.gz")), lx.read(data / f"{name}-test.jsonl.gz")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "min_accuracy", "megabytes"),
    [("banking77", 0.912, 3), ("ynat", 0.86, 6), ("imdb", 0.92, 15), ("nsmc", 0.878, 15)],
)
def test_accuracy_calibration_and_size_do_not_regress(data, tmp_path, name, min_accuracy, megabytes):
    classifier, test = fitted(data, name)
    probabilities = classifier.predict_proba(test)
    is_correct, confidence = classifier.classes_[probabilities.argmax(axis=1)] == test.labels, probabilities.max(axis=1)
    classifier.save(tmp_path / "m")
    assert is_correct.mean() >= min_accuracy
    assert np.abs(np.bincount((confidence * 9.999).astype(int), confidence - is_correct)).sum() / len(is_correct) < 0.03
    assert (tmp_path / "m").stat().st_size < megabytes * 1e6


@pytest.mark.slow
def test_spam_accuracy_does_not_regress(data):
    messages = lx.read(data / "SMSSpamCollection", text=1, label=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(lx.Classifier(), list(messages), messages.labels, cv=folds).mean() >= 0.991


@pytest.mark.slow
def test_multilabel_f1_does_not_regress(data):
    classifier, test = fitted(data, "goemotions")
    metrics = classifier.metrics(test)
    assert metrics["micro F1"] >= 0.55
    assert metrics["macro F1"] >= 0.48


@pytest.mark.slow
def test_regression_error_does_not_grow(data):
    regressor, test = fitted(data, "sst5", lx.Regressor)
    assert regressor.metrics(test)["RMSE"] <= 0.99


@pytest.mark.slow
def test_balancing_a_few_spam_messages_raises_few_false_alarms(data):
    messages = lx.read(data / "SMSSpamCollection", text=1, label=0)
    ham, spam = ([text for text, label in messages.rows() if label == wanted] for wanted in ("ham", "spam"))
    for n_ham, n_spam in (60, 2), (500, 3):
        model = lx.Classifier(class_weight="balanced").fit(ham[:n_ham] + spam[:n_spam], [0] * n_ham + [1] * n_spam)
        assert model.predict(ham[:n_ham]).mean() == 0
        assert model.predict(ham[n_ham:]).mean() < 0.03


@pytest.mark.slow
def test_a_text_shorter_than_the_training_texts_is_judged_by_its_words(data):
    rows = [(text, label) for text, label in lx.read(data / "nsmc-train.jsonl.gz").rows() if len(text) > 80]
    positive, negative = ([text for text, label in rows if label == wanted] for wanted in ("pos", "neg"))
    model = lx.Classifier().fit(positive[:3100] + negative[:1900], [1] * 3100 + [0] * 1900)
    good, bad, neutral = (
        model.predict_proba(words.split())[:, 1] for words in ("굿 짱 최고", "최악 쓰레기", "의자 월요일 연필 창문")
    )
    assert good.min() > 0.62 > 0.3 > bad.max()
    assert np.abs(neutral - 0.62).max() < 0.25
