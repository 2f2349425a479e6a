"""Learning from partly labeled texts."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from support import noisy_topics
from tables import table

import lexarray as lx

_NAMES = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (600, 6))
WORDS = np.array(list(map("".join, _NAMES)))


def topics(rows, seed):
    """Three classes with 100 words each, of which a few labeled texts show only some."""
    random, labels = np.random.default_rng(seed), np.arange(rows) % 3
    own, shared = labels[:, None] * 100 + random.integers(100, size=(rows, 10)), random.integers(300, 600, (rows, 10))
    return [" ".join(row) for row in WORDS[np.where(random.random((rows, 10)) < 0.6, own, shared)]], labels.tolist()


(TEXTS, LABELS), TEST = topics(3000, 1), topics(600, 2)
PARTLY = LABELS[:18] + [None] * (len(TEXTS) - 18)


@pytest.fixture(scope="module")
def classifier():
    return lx.Classifier().fit(TEXTS, PARTLY)


@pytest.mark.parametrize(
    ("kind", "convert"),
    [(lx.Classifier, int), (lx.Classifier, lambda label: [f"a{label}", f"b{label % 2}"]), (lx.Regressor, float)],
    ids=["classes", "lists", "numbers"],
)
def test_unlabeled_texts_raise_the_score(kind, convert):
    labels, test = list(map(convert, LABELS[:18])), (TEST[0], list(map(convert, TEST[1])))
    alone = kind().fit(TEXTS[:18], labels).score(*test)
    assert kind().fit(TEXTS, labels + PARTLY[18:]).score(*test) > alone + 0.1


def test_unlabeled_texts_help_beside_an_embedder():
    random = np.random.default_rng(0)
    centers = np.repeat(random.normal(size=(6, 24)) * [[1], [1], [1], [0], [0], [0]], 100, axis=0)
    model = lx.Classifier(embedder=lx.WordVectors(WORDS.tolist(), centers + 4 * random.normal(size=(600, 24))))
    alone = model.fit(TEXTS[:18], LABELS[:18]).score(*TEST)
    assert model.fit(TEXTS, PARTLY).score(*TEST) > max(alone + 0.1, 0.95)
    assert pickle.loads(pickle.dumps(model)).predict_proba(TEST[0]).tolist() == model.predict_proba(TEST[0]).tolist()


@pytest.mark.parametrize(
    "unlabeled",
    [TEXTS[60:120], noisy_topics(3000, 9, 1)[0], [""] * 3000, TEXTS[:60] * 50, ["안녕"] * 3000],
    ids=["few", "another subject", "blank", "copies", "one text"],
)
def test_useless_unlabeled_texts_change_nothing(unlabeled):
    alone = lx.Classifier().fit(TEXTS[:60], LABELS[:60])
    model = lx.Classifier().fit(TEXTS[:60] + unlabeled, LABELS[:60] + [None] * len(unlabeled))
    assert model.predict_proba(TEST[0]).tolist() == alone.predict_proba(TEST[0]).tolist()


@pytest.mark.parametrize("threads", [1, 5])
def test_the_model_does_not_depend_on_the_threads(classifier, threads):
    other = lx.Classifier(threads=threads).fit(TEXTS, PARTLY)
    assert other.history_[0]["pseudo_labeled"] > 2000
    assert other.predict_proba(TEST[0]).tolist() == classifier.predict_proba(TEST[0]).tolist()


def test_validation_and_calibration_see_only_real_labels():
    """Pseudo-labels of noise agree with the model that made them, and would make it look accurate and be confident."""
    noise = np.random.default_rng(0).integers(3, size=150).tolist()
    model = lx.Classifier().fit(TEXTS, noise + [None] * (len(TEXTS) - 150))
    assert model.history_[0]["validation_accuracy"] < 0.45
    assert model.predict_proba(TEST[0]).max(axis=1).mean() < 0.5


def test_metrics_leave_out_unlabeled_rows(classifier):
    labels = [2 - label if row % 2 else None for row, label in enumerate(TEST[1])]
    assert classifier.metrics(TEST[0], labels) == classifier.metrics(TEST[0][1::2], labels[1::2])
    assert len(classifier.compare(TEST[0], labels)[0]) == 300


@pytest.mark.parametrize("label", [None, 1])
def test_nothing_that_only_one_text_had_is_saved(tmp_path, label):
    secret = "жанна жанна жанна 김철수 ٠١٠٥٥٥"
    text = f"{TEXTS[1]} {secret}"
    model = lx.Classifier().fit([*TEXTS, text, text, text.upper()], [*PARTLY, label, None, None])
    model.save(tmp_path / "m")
    assert "word vectors" in model.summary()
    for saved in (tmp_path / "m").read_bytes(), pickle.dumps(model):
        assert [secret[at : at + 3] for at in range(len(secret) - 2) if secret[at : at + 3].encode() in saved] == []


def test_a_saved_model_answers_and_explains_as_before(classifier, tmp_path):
    classifier.save(tmp_path / "m")
    loaded, texts = lx.load(tmp_path / "m"), [*TEST[0][:30], "", "안녕", ["two", "tokens"]]
    assert loaded.predict_proba(texts).tolist() == [classifier.predict_proba([text])[0].tolist() for text in texts]
    assert loaded.explain(texts) == classifier.explain(texts)
    for label, words in loaded.strongest(5).items():
        assert {word for word, _ in words} <= set(WORDS[100 * label : 100 * label + 100])


def test_token_lists_are_learned_from():
    model = lx.Classifier().fit([text.split() for text in TEXTS], PARTLY)
    assert model.score([text.split() for text in TEST[0]], TEST[1]) > 0.95


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "", "b", " "],
        pd.Series(["a", None, "b", pd.NA], dtype="string"),
        pd.Categorical(["a", None, "b", None]),
        pd.Series([0, None, 1, None], dtype="Int64"),
        np.array([0, np.nan, 1, np.nan]),
        np.ma.masked_equal([0, 9, 1, 9], 9),
        torch.tensor([0, torch.nan, 1, torch.nan]),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_each_kind_of_missing_value_marks_an_unlabeled_row(labels, model):
    assert lx.Classifier(model).fit(["good", "so", "bad", "so"], labels).classes_.tolist() in (["a", "b"], [0, 1])


def test_a_matrix_row_of_nan_is_unlabeled_and_an_empty_list_is_not():
    texts, matrix = ["loan", "card", "hello", "loan card"] * 3, np.array([[1, 0], [0, 1], [0, 0], [np.nan] * 2] * 3)
    assert lx.Classifier().fit(texts, matrix).predict(["hello", "loan"]).tolist() == [[0, 0], [1, 0]]
    assert lx.Classifier().fit(texts, [["a"], ["b"], [], None] * 3).predict(["hello", "loan"]) == [[], ["a"]]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([["text", "label"], ["loan", "a;b"], ["card", "b"], ["so", ""]], {"label_separator": ";"}),
        ([["text", "a", "b"], ["loan", 1, 1], ["card", 0, 1], ["so", "", ""]], {"label": ["a", "b"]}),
    ],
    ids=["separator", "columns"],
)
def test_an_empty_cell_among_lists_of_labels_is_unlabeled(write, rows, options):
    corpus = lx.read(write("t.csv", table(rows)), **options)
    with pytest.warns(UserWarning, match="1 row.* count as unlabeled"):
        model = lx.Classifier().fit(corpus)
    assert model.predict(["so"]) != [[]]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "per_class", "min_gain"), [("ynat", 20, 0.18), ("banking77", 10, 0.04)])
def test_the_gain_on_public_data_does_not_regress(data, name, per_class, min_gain):
    train, test = (lx.read(data / f"{name}-{split}.jsonl.gz") for split in ("train", "test"))
    frame = pd.DataFrame({"text": list(train), "label": train.labels})
    labeled = frame.groupby("label").sample(per_class, random_state=0)
    alone = lx.Classifier().fit(labeled["text"], labeled["label"]).score(test)
    assert lx.Classifier().fit(frame["text"], labeled["label"].reindex(frame.index)).score(test) > alone + min_gain


@pytest.mark.slow
@pytest.mark.parametrize("model", ["embedding", "cnn", "lstm"])
def test_a_network_learns_its_word_vectors_from_unlabeled_texts_too(model):
    options = {"dim": 32} | ({} if model == "embedding" else {"units": 32})
    alone = lx.Classifier(model, **options).fit(TEXTS[:18], LABELS[:18]).score(*TEST)
    assert lx.Classifier(model, **options).fit(TEXTS, PARTLY).score(*TEST) > alone + 0.1
