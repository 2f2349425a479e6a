"""Explanations and the report's colors come from each token's weight and span."""

import re

import numpy as np
import pytest

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.report.examples import example_cards

TEXTS = [f"{word} film number {row}" for row in range(20) for word in ("Fine", "Awful")]
LABELS = [1, 0] * 20
ENCODERS = {
    "words": {"start": "<s>", "end": "</s>"},
    "dropped": {"unknown": None},
    "chars": {"analyzer": "char"},
    "bpe": {"subwords": "bpe", "max_tokens": 270, "end": "</s>"},
    "byte-bpe": {"subwords": "byte-bpe", "max_tokens": 270},
}


def colored(classifier, text):
    return re.findall(r'\)">(.*?)</span>', example_cards(classifier, [text], [1], [1])[0])


@pytest.mark.parametrize("options", [{}, {"stem": "english"}, {"unit": "char", "ngrams": (2, 4)}])
def test_a_word_is_colored_where_it_is_written_and_not_in_markup(options):
    classifier = lx.Classifier(analyzer=lx.Analyzer(remove=["html"], **options)).fit(TEXTS, LABELS)
    text = "<a title='fine'>ﬁ&#110;e</a>\n"
    assert [word for word, _ in classifier.explain([text])[0]] == ["fine"]
    assert colored(classifier, text) == ["ﬁ&amp;#110;e"]
    assert colored(classifier, "") == colored(classifier, " ") == []


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mlp", "gru"])
@pytest.mark.parametrize("kind", ENCODERS)
def test_a_networks_token_weights_add_up_by_word(model, kind):
    classifier = lx.Classifier(model, encoder=lx.Encoder(**ENCODERS[kind]), epochs=1).fit(TEXTS, LABELS)
    expected, fitted = {"Fine" if kind == "byte-bpe" else "fine", "film"}, model_of(classifier)
    for text in ["Fine film"] if kind == "chars" else ["Fine  film", ["Fine", "film"]]:
        weights, (part,) = fitted.word_weights(text, 1, 1), fitted.predictor.token_weights(text, 1, 1)
        assert weights.keys() == expected
        assert kind == "chars" or sum(weights.values()) == pytest.approx(np.nansum(part.weights))
    assert classifier.explain(["", " ", []]) == [[], [], []]
    assert set(colored(classifier, "zq Fine")) <= ({"Fine"} if kind in ("words", "dropped") else {"zq", "Fine"})
    assert colored(classifier, "zq Fine")


@pytest.mark.slow
@pytest.mark.parametrize(("keep", "word"), [("start", "FINE"), ("end", "fine")])
def test_a_truncated_occurrence_of_a_word_is_not_colored(keep, word):
    classifier = lx.Classifier("gru", length=1, keep=keep, epochs=1).fit(TEXTS, LABELS)
    assert colored(classifier, "FINE film fine") == [word]
