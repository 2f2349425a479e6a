"""Lists of labels, numbers and weights, for linear and neural models."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from support import noisy_topics

import lexarray as lx

TOPICS = ["loan", "rate", "card", "rare"]


def tagged(rows, seed):
    """Texts that usually contain the names of their labels."""
    random = np.random.default_rng(seed)
    labels = [
        [topic for topic, rate in zip(TOPICS, (0.4, 0.3, 0.3, 0.05), strict=True) if random.random() < rate]
        for _ in range(rows)
    ]
    noise = noisy_topics(rows, 2, seed, 0)[0]
    return [
        " ".join([text[:17], *(topic for topic in topics if random.random() < 0.9)])
        for text, topics in zip(noise, labels, strict=True)
    ], labels


def priced(rows, seed):
    texts, labels = tagged(rows, seed)
    return texts, [1000 + 50.0 * ("loan" in topics) - 30 * ("card" in topics) for topics in labels]


def quick_options(model):
    return {} if model == "linear" else {"epochs": 12, "learning_rate": 0.005}


def round_trips(model, path):
    model.save(path)
    return lx.load(path), pickle.loads(pickle.dumps(model))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "mlp", "gru"])
def test_lists_of_labels_give_lists(model, tmp_path):
    classifier, (texts, labels) = lx.Classifier(model, **quick_options(model)).fit(*tagged(800, 0)), tagged(400, 1)
    predicted, indicators = classifier.predict(texts), MultiLabelBinarizer(classes=classifier.classes_).fit_transform
    expected = [f1_score(indicators(labels), indicators(predicted), average=average) for average in ("micro", "macro")]
    assert list(classifier.metrics(texts, labels).values()) == pytest.approx(expected)
    assert classifier.score(texts, labels) > 0.85
    assert type(predicted) is type(predicted[0]) is list
    assert {len(row) for row in predicted} >= {0, 1, 2}
    np.testing.assert_array_equal(classifier.decision_function(texts) > 0, indicators(predicted))
    np.testing.assert_array_equal(classifier.predict_proba(texts) > classifier.thresholds_, indicators(predicted))
    assert all(restored.predict(texts) == predicted for restored in round_trips(classifier, tmp_path / "m"))


def test_a_text_gets_a_label_if_every_training_text_had_one():
    texts, labels = tagged(300, 0)
    assert all(lx.Classifier().fit(texts, [{*topics} or {"other"} for topics in labels]).predict(["", "zzz"]))


def test_a_matrix_of_labels_gives_a_matrix():
    texts, labels = tagged(600, 0)
    indicators = MultiLabelBinarizer().fit_transform(labels)
    search = GridSearchCV(lx.Classifier(), {"C": [1e-6, 1]}, cv=2, scoring="f1_micro").fit(texts, indicators)
    assert (search.best_params_, search.predict(texts).shape) == ({"C": 1}, indicators.shape)
    assert search.best_estimator_.score(texts, pd.DataFrame(indicators)) == pytest.approx(
        search.score(texts, indicators)
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "mlp", "embedding"])
def test_a_regressor_estimates_numbers(model, tmp_path):
    regressor, (texts, prices) = lx.Regressor(model, **quick_options(model)).fit(*priced(800, 0)), priced(400, 1)
    predicted = regressor.predict(texts)
    assert 0.65 < regressor.score(texts, prices) == pytest.approx(r2_score(prices, predicted))
    assert regressor.metrics(texts, prices)["RMSE"] == pytest.approx(np.sqrt(np.mean((predicted - prices) ** 2)))
    (first, raising), (second, lowering) = regressor.explain(["card and loan"], 2)[0]
    assert (first, second, raising > 0 > lowering) == ("loan", "card", True)
    for restored in round_trips(regressor, tmp_path / "m"):
        np.testing.assert_array_equal(restored.predict(texts), predicted)


def test_a_regressor_accepts_numeric_strings_and_lists_its_strongest_words():
    texts, prices = priced(300, 0)
    strongest = lx.Regressor().fit(texts, list(map(str, prices))).strongest(1)
    assert {side: words[0][0] for side, words in strongest.items()} == {"higher": "loan", "lower": "card"}
    assert lx.Regressor().fit(["a b", "c d"], [3, 3]).predict(["a"]).tolist() == [3]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "embedding"])
def test_class_weights_raise_the_recall_of_a_rare_class(model, tmp_path):
    (texts, labels), test = noisy_topics(3000, 2, 1, 0.1), noisy_topics(1000, 2, 2, 0.1)
    rows = [row for row in range(3000) if labels[row] == 0 or row < 200]

    def recall(sample_weight=None, **options):
        fitted = lx.Classifier(model, **options).fit([texts[row] for row in rows], labels[rows], sample_weight)
        assert round_trips(fitted, tmp_path / "m")[0].class_weight == fitted.class_weight
        return fitted.predict(test[0])[test[1] == 1].mean()

    balanced = recall(class_weight="balanced")
    assert balanced > recall() + 0.1
    assert recall(class_weight={1: 15}) == pytest.approx(balanced, abs=0.02) == recall(1 + 14 * labels[rows])


@pytest.mark.parametrize("kind", [lx.Classifier, lx.Regressor])
def test_a_row_with_zero_weight_has_no_effect(kind):
    texts, labels = noisy_topics(200, 2, 1)
    with_junk = kind().fit([*texts, "junk junk", "junk"], [*labels, 0, 1], sample_weight=[2] * 200 + [0, 0])
    np.testing.assert_allclose(with_junk.predict(texts), kind().fit(texts, labels).predict(texts), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_top_and_decision_function_agree_with_the_probabilities(classes):
    texts, labels = noisy_topics(200, classes, 1)
    classifier = lx.Classifier().fit(texts, labels + 10)
    probabilities, decisions = classifier.predict_proba(texts), classifier.decision_function(texts)
    assert classifier.top(texts, 3) == [
        sorted(enumerate(row, 10), key=lambda pair: -pair[1])[:3] for row in probabilities.tolist()
    ]
    np.testing.assert_array_equal(decisions > 0 if classes == 2 else decisions.argmax(1), probabilities.argmax(1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "rows"),
    [(lx.Classifier, noisy_topics(240, 3, 1)), (lx.Classifier, tagged(240, 0)), (lx.Regressor, priced(240, 0))],
    ids=["classes", "lists", "numbers"],
)
def test_works_in_a_pipeline_in_a_grid_search(kind, rows):
    pipeline, name = make_pipeline(FunctionTransformer(), kind()), f"{kind.__name__.lower()}__max_tokens"
    search = GridSearchCV(pipeline, {name: [3, None]}, cv=KFold(2), error_score="raise").fit(*rows)
    assert search.best_params_ == {name: None}


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_scikit_learn_can_calibrate_it(classes):
    calibrated = CalibratedClassifierCV(lx.Classifier(), cv=2).fit(*noisy_topics(300, classes, 1))
    assert calibrated.score(*noisy_topics(300, classes, 2)) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "rows"),
    [(lx.Classifier, noisy_topics(2500, 40, 1)), (lx.Classifier, tagged(1500, 0)), (lx.Regressor, priced(1500, 0))],
    ids=["classes", "lists", "numbers"],
)
def test_a_seed_gives_the_same_model_on_any_number_of_threads(kind, rows, tmp_path):
    states = [kind(seed=seed, threads=threads).fit(*rows)._state() for seed, threads in ((1, 1), (1, 5), (2, 1))]
    first, second, other = ({name: array.tobytes() for name, array in state.arrays.items()} for state in states)
    assert first == second != other


@pytest.mark.parametrize(
    ("kind", "labels", "options", "message"),
    [
        (lx.Classifier, [4.5, 3.9, 1.2, 4.5], {}, "lx.Regressor"),
        (lx.Classifier, ["4.5", "3.9", "1.2", "2"], {}, "lx.Regressor"),
        (lx.Classifier, [1, 2, 1, np.inf], {}, "inf in row 3"),
        (lx.Classifier, np.array(["2020-01", "2021-01"] * 2, "datetime64[ns]"), {}, "row 0.*str"),
        (lx.Classifier, pd.Series(pd.to_timedelta([1, 2] * 2, "D")), {}, "row 0.*str"),
        (lx.Classifier, [["a"], None, ["b", None], []], {}, "an empty one in row 2"),
        (lx.Classifier, [["a"], ["A"], [], []], {}, r"'a' \(row 0.*'A' \(row 1"),
        (lx.Classifier, [[0, 1], [1, 0]] * 2, {}, "numpy.array"),
        (lx.Classifier, np.full((4, 2), 2), {}, "only 0 and 1"),
        (lx.Classifier, [0, 1] * 2, {"class_weight": {"1": 2}}, "class_weight names"),
        (lx.Classifier, [0, 1] * 2, {"class_weight": "auto"}, "'balanced'"),
        (lx.Regressor, [1, 2, "n/a", 3], {}, r"'n/a' \(row 2"),
        (lx.Regressor, [1, np.nan, 3, np.inf], {}, r"inf \(row 3"),
    ],
    ids=range(13),
)
def test_invalid_labels_are_rejected(kind, labels, options, message):
    with pytest.raises(lx.LexarrayError, match=message):
        kind(**options).fit(list("abcd"), labels)


@pytest.mark.parametrize("kind", [lx.Classifier, lx.Regressor])
@pytest.mark.parametrize(
    "convert",
    [
        lambda y: np.array(y)[:, None],
        lambda y: pd.DataFrame({"y": y}),
        torch.tensor,
        lambda y: torch.tensor(y)[:, None],
        lambda y: list(torch.tensor(y)),
    ],
    ids=["column", "frame", "tensor", "tensor column", "list of tensors"],
)
def test_a_column_or_a_tensor_is_the_same_as_a_list(kind, convert):
    texts, labels = ["good soup", "bad soup", "good tea", "bad tea"], [1, 0, 1, 0]
    model, expected = kind().fit(texts, convert(labels)), kind().fit(texts, labels)
    assert model.predict(texts).tolist() == expected.predict(texts).tolist()
    assert model.score(texts, convert(labels)) == expected.score(texts, labels)
