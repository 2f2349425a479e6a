import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from support import ORDERED, SAMPLE, noisy_topics, run_python

import lexarray as lx

MODELS = ["linear", "mlp", "embedding", "cnn", "rnn", "lstm", "gru"]
SMALL = {"dim": 32, "units": 32}
TEXTS, LABELS = list(lx.read(SAMPLE)), lx.read(SAMPLE).labels


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "classes"), [(50, 2), (60, 20), (1000, 20), (2000, 2)])
def test_linear_matches_a_tfidf_svm_and_is_calibrated(rows, classes):
    train, (texts, labels) = noisy_topics(rows, classes, 1), noisy_topics(3000, classes, 2)
    classifier = lx.Classifier().fit(*train)
    accuracy = classifier.score(texts, labels)
    assert accuracy > make_pipeline(TfidfVectorizer(), LinearSVC()).fit(*train).score(texts, labels) - 0.025
    assert classifier.predict_proba(texts).max(axis=1).mean() == pytest.approx(accuracy, abs=0.03 if rows > 99 else 0.2)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_each_model_learns_is_reproducible_and_can_be_saved(model, tmp_path):
    (texts, labels), test = noisy_topics(600, 3, 1, 0.5), noisy_topics(200, 3, 2, 0.5)
    options = {} if model == "linear" else {"epochs": 8} | ({} if model in ("mlp", "embedding") else SMALL)
    classifier = lx.Classifier(model, seed=3, **options).fit(texts, labels)
    assert classifier.score(*test) > 0.9
    new_texts = [*test[0][:5], "", "unknown"]
    probabilities = classifier.predict_proba(new_texts)
    np.testing.assert_array_equal(
        lx.Classifier(model, seed=3, **options).fit(texts, labels).predict_proba(new_texts), probabilities
    )
    classifier.save(tmp_path / "m")
    code = f"import sys, lexarray as lx; print(lx.load(sys.argv[1]).predict_proba({new_texts}).tolist())"
    assert json.loads(run_python(code, tmp_path / "m")) == probabilities.tolist()
    assert repr(lx.load(tmp_path / "m")) == repr(classifier)
    # A text's result must not depend on the padding in its batch.
    np.testing.assert_allclose(
        classifier.predict_proba([new_texts[0][:17], "x " * 50])[0],
        classifier.predict_proba([new_texts[0][:17]])[0],
        atol=1e-6,
    )
    assert classifier.predict([]).shape == (0,)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["rnn", "lstm", "gru"])
def test_a_recurrent_net_learns_word_order(model):
    assert lx.Classifier(model).fit(ORDERED, [0, 0, 1]).predict(ORDERED).tolist() == [0, 0, 1]


def test_textbook_networks_have_keras_parameter_counts():
    texts, labels = [f"w{i} w{i + 6000}" for i in range(6000)], np.arange(6000) % 2
    quick = {"epochs": 1, "batch_size": 3000, "validation": 0}
    assert lx.Classifier("mlp", max_tokens=8630, **quick).fit(texts, labels).n_parameters_ == 554_497
    flattened = lx.Classifier(
        "embedding",
        max_tokens=10_000,
        length=20,
        keep="end",
        dim=8,
        pooling="flatten",
        hidden=(),
        optimizer="rmsprop",
        **quick,
    )
    assert "80,161" in flattened.fit(texts, labels).summary()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "mlp", "embedding", "cnn", "gru"])
def test_explain_finds_the_decisive_word(model):
    classifier = lx.Classifier(model, analyzer=lx.Analyzer()).fit(TEXTS, LABELS)
    (good, bad, empty) = classifier.explain(["the film is wonderful", "the film is awful", ""], k=2)
    assert (good[0][0], bad[0][0], empty) == ("wonderful", "awful", [])
    assert good[0][1] > max(good[1][1], 0)


def test_validation_stops_early_and_adds_nothing_to_the_vocabulary():
    texts = [f"only{row} {text}" for row, text in enumerate(noisy_topics(1000, 2, 1, 0)[0])]
    classifier = lx.Classifier("mlp", epochs=50).fit(texts, np.arange(1000) % 2)
    assert len(classifier.history_) < 10
    assert set(classifier.history_[0]) == {"epoch", "loss", "accuracy", "validation_loss", "validation_accuracy"}
    assert sum(token.startswith("only") for token in classifier.front_.vocabulary_) == 900


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mlp", "gru"])
def test_early_stopping_validates_averaged_weights_without_changing_the_training(model):
    options = {"epochs": 4, "batch_size": 8, "learning_rate": 0.02, "validation": 0.4}
    options |= SMALL | {"bidirectional": False} if model == "gru" else {}
    averaged, plain = (
        pd.DataFrame(lx.Classifier(model, patience=patience, **options).fit(*noisy_topics(1000, 3, 1)).history_)
        for patience in (4, 0)
    )
    assert averaged["loss"].tolist() == plain["loss"].tolist()
    assert averaged["validation_loss"].mean() < plain["validation_loss"].mean()


def test_early_stopping_keeps_the_weights_with_the_best_validation_loss():
    texts, labels = noisy_topics(1000, 2, 1)
    texts = [f"only{row} {text}" for row, text in enumerate(texts)]
    classifier = lx.Classifier("mlp").fit(texts, labels)
    classifier._model.predictor.calibration = None
    held_out = [row for row in range(1000) if f"only{row}" not in classifier.front_.vocabulary_]
    columns = np.searchsorted(classifier.classes_, np.array(labels)[held_out])
    loss = -np.log(classifier.predict_proba(texts)[held_out, columns]).mean()
    assert loss == pytest.approx(min(entry["validation_loss"] for entry in classifier.history_), rel=1e-5)


@pytest.mark.slow
def test_a_cycle_keeps_its_best_epoch_and_calibrates_it():
    train, (texts, labels) = noisy_topics(2000, 2, 1, 0.1), noisy_topics(3000, 2, 2, 0.1)
    train = [f"only{row} {text}" for row, text in enumerate(train[0])], train[1]
    options = {"vectors": False, "dropout": 0, "word_dropout": 0, "learning_rate": 0.02, "validation": 0.4} | SMALL
    best, last = (lx.Classifier("cnn", schedule="one-cycle", patience=own, **options).fit(*train) for own in (None, 0))
    assert best.history_ == last.history_
    assert best.history_[-1]["accuracy"] > 0.99
    assert best.score(texts, labels) > last.score(texts, labels)
    for model in best, last:
        assert model.predict_proba(texts).max(axis=1).mean() == pytest.approx(model.score(texts, labels), abs=0.04)


@pytest.mark.parametrize("freeze", [True, False])
def test_embeddings_start_from_vectors_and_can_be_exported(freeze):
    vectors = lx.train_vectors(TEXTS, min_count=1, dim=6, epochs=1)
    learned = lx.Classifier("embedding", vectors=vectors, freeze=freeze, epochs=1).fit(TEXTS, LABELS).vectors_
    assert np.array_equal(learned["film"], vectors["film"]) == freeze
    np.testing.assert_allclose(learned["film"], vectors["film"], atol=0.01)


@pytest.mark.parametrize(
    "labels", [["a", "b"], [7, 3], [True, False], [0.5, 2.0], np.array([1, 2], np.uint8), np.array(["x", "yy"])]
)
def test_labels_keep_their_type(labels, tmp_path):
    lx.Classifier().fit(["good", "bad"], labels).save(tmp_path / "m")
    predicted = lx.load(tmp_path / "m").predict(["good", "bad"])
    returned = list(predicted) if isinstance(labels, np.ndarray) else predicted.tolist()
    assert [(label, type(label)) for label in returned] == [(label, type(label)) for label in labels]


def test_accepts_table_columns_and_corpora():
    table = pd.read_csv(SAMPLE)
    assert cross_val_score(lx.Classifier(), table["text"], table["label"], cv=4).mean() > 0.75
    assert lx.Classifier().fit(lx.read(SAMPLE)).score(lx.read(SAMPLE)) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lx.Classifier().fit(["a", "b"], ["x", "x"]), "only one class: each of the 2 labels"),
        (lambda: lx.Classifier().fit(["a"] * 4, ["", None, " ", np.nan]), "None of the 4 texts has a label"),
        (lambda: lx.Classifier().fit(["a"] * 3, ["Spam", "ham", "spam "]), r"'Spam' \(row 0.*'spam ' \(row 2"),
        (lambda: lx.Classifier().fit(["a"] * 3, ["spam", "ham", "ｓｐａｍ."]), "differ only"),
        (lambda: lx.Classifier().fit(["a", "b"], [1]), "2 texts and 1 labels"),
        (lambda: lx.Classifier().fit(["a", "b"], [1, "1"]), "mix"),
        (lambda: lx.Classifier().fit(["a"] * 200, range(200)), "look like ids"),
        (lambda: lx.Classifier().fit(["a", "b"], [0, 1]).score(["a"], ["0"]), "was 0 in training"),
        (lambda: lx.Classifier().predict(["a"]), "not fitted"),
        (lambda: lx.Classifier("svm"), "'linear'"),
        (lambda: lx.Classifier(epochs=3), "no use for epochs"),
        (lambda: lx.Classifier("embedding", units=3), "no use for units.*'rnn', 'lstm', 'gru'"),
        (lambda: lx.Classifier("mlp", epochs=1).fit(["a", "b"], [0, 1]).strongest(), "Use .explain"),
        (lambda: lx.Classifier(class_weight={0: 0, 1: 0}).fit(["a", "b"], [0, 1]), "weight 0"),
        (lambda: lx.Classifier("gru", pooling="flatten"), "'last'"),
        (lambda: lx.Classifier("gru", device="nowhere").fit(["a", "b"], [0, 1]), "device"),
    ],
)
def test_errors_say_what_to_change(call, message):
    with pytest.raises(lx.LexarrayError, match=message):
        call()


def test_the_preprocessor_of_a_small_model_has_a_named_column_for_each_weight(tmp_path):
    texts = ["good film", "bad film", "good play", "bad play"]
    classifier = lx.Classifier().fit(texts, [1, 0, 1, 0])
    classifier.front_.save(tmp_path / "vectorizer")
    for preprocessor in (
        classifier.front_,
        lx.load(tmp_path / "vectorizer"),
        pickle.loads(pickle.dumps(classifier.front_)),
    ):
        names, matrix = preprocessor.get_feature_names_out(), preprocessor.transform([*texts, "☃"])
        assert len(set(names)) == len(preprocessor.vocabulary_) == matrix.shape[1] == classifier.n_parameters_ - 1
        assert matrix[:4].sum(axis=0).all()
        assert matrix[[4]].nnz == 0


def test_strongest_does_not_depend_on_how_many_classes_are_in_a_batch(monkeypatch):
    texts = [f"{word} item number {i}" for word in ("oak", "elm", "ash", "fir", "yew") for i in range(4)]
    classifier = lx.Classifier().fit(texts, [text[:3] for text in texts])
    expected = classifier.strongest(3)
    monkeypatch.setattr("lexarray.classify.linear.model._EFFECTS_PER_BATCH", 25)
    assert classifier.strongest(3) == expected
    assert [words[0][0] for words in expected.values()] == list(expected)
