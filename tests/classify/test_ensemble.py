"""The ensemble of a network and the linear model."""

import pickle

import numpy as np
import pytest
from support import noisy_topics

import lexarray as lx

SMALL = {"network": "cnn", "dim": 16, "units": 16}
pytestmark = pytest.mark.slow


def two_kinds_of_evidence(rows, seed):
    """A text's class shows in the ending of a word that no other text has, or else in the order of distant words."""
    random, labels = np.random.default_rng(seed), np.arange(rows) % 2
    texts = []
    for label in labels:
        name, sides = "".join(random.choice(list("abcdefghij"), 6)), ("left", "right")[:: 1 - 2 * label]
        start, end = (" ".join(random.choice(list("klmnpqrs"), 3)) for _ in range(2))
        by_order = f"{start} some {sides[0]} some {sides[1]} some {end}"
        texts.append(name + ("ous", "ity")[label] if random.random() < 0.5 else by_order)
    return texts, labels


@pytest.fixture(scope="module")
def mixed():
    model = lx.Classifier("ensemble", **SMALL, learning_rate=0.02)
    return model.set_params(epochs=8, word_dropout=0, dropout=0).fit(*two_kinds_of_evidence(600, 1))


def test_it_beats_both_models_where_each_sees_what_the_other_cannot(mixed):
    test, model = two_kinds_of_evidence(1000, 2), mixed._model.predictor
    alone = [(member.scores(test[0], 1).argmax(axis=1) == test[1]).mean() for member in (model.linear, model.neural)]
    assert 0 < mixed.history_[-1]["network_share"] < 1
    assert mixed.score(*test) > max(alone) + 0.1
    assert mixed.predict_proba(test[0]).max(axis=1).mean() == pytest.approx(mixed.score(*test), abs=0.05)


def test_it_is_saved_and_pickled_with_the_same_answers_and_can_be_fitted_again(mixed, tmp_path):
    texts, labels = two_kinds_of_evidence(30, 3)
    mixed.save(tmp_path / "m")
    for loaded in lx.load(tmp_path / "m"), pickle.loads(pickle.dumps(mixed)):
        np.testing.assert_array_equal(loaded.predict_proba([*texts, ""]), mixed.predict_proba([*texts, ""]))
        assert (loaded.explain(texts), loaded.summary()) == (mixed.explain(texts), mixed.summary())
        assert loaded.fit(texts, labels).predict([]).shape == (0,)


def test_an_explanation_lists_each_word_once(mixed):
    (words,) = mixed.explain(["some left some some right some"], 99)
    assert sorted(word for word, _ in words if " " not in word) == ["left", "right", "some"]


def test_a_network_that_learned_nothing_is_left_out():
    train, test = noisy_topics(200, 3, 1), noisy_topics(300, 3, 2)[0]
    ensemble = lx.Classifier("ensemble", **SMALL, epochs=1, learning_rate=1e-9).fit(*train)
    assert ensemble.history_[-1]["network_share"] == 0
    np.testing.assert_allclose(ensemble.predict_proba(test), lx.Classifier().fit(*train).predict_proba(test))


@pytest.mark.parametrize(
    ("kind", "convert"),
    [(lx.Classifier, lambda label: [f"a{label}", f"b{label % 2}"]), (lx.Regressor, float)],
    ids=["lists", "numbers"],
)
def test_lists_of_labels_and_numbers_do_as_well_as_with_the_linear_model(kind, convert):
    train, test = ((texts, list(map(convert, y))) for texts, y in (noisy_topics(600, 3, seed, 0.4) for seed in (1, 2)))
    ensemble = kind("ensemble", **SMALL, epochs=4, learning_rate=0.02).fit(*train)
    assert ensemble.score(*test) > kind().fit(*train).score(*test) - 0.01


def test_two_texts_are_enough():
    ensemble = lx.Classifier("ensemble", **SMALL, epochs=1).fit(["good soup", "bad soup"], [1, 0])
    assert ensemble.predict(["good", "bad"]).tolist() == [1, 0]


def test_it_takes_the_options_of_its_own_network_only():
    with pytest.raises(lx.LexarrayError, match="network='mlp' has no use for units"):
        lx.Classifier("ensemble", network="mlp", units=3)
    with pytest.raises(lx.LexarrayError, match="model='lstm' has no use for network"):
        lx.Classifier("lstm", network="gru")
