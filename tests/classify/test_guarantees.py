"""Honest validation scores, privacy, memory use, and explanations."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import lexarray, needs_own_memory, noisy_topics, run_python

import lexarray as lx
from lexarray.report.examples import example_cards


@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_duplicates_do_not_inflate_the_validation_score(model):
    texts, labels = noisy_topics(300, 2, 1, 0)
    history = (
        lx.Classifier(model).fit([*texts, *texts, *(f"{text.upper()} " for text in texts)], [*labels] * 3).history_
    )
    assert max(entry["validation_accuracy"] for entry in history) < 0.72


@pytest.mark.slow
def test_duplicates_do_not_inflate_the_score_that_train_prints(write, tmp_path):
    rows = "".join(f"{text},{label}\n" for text, label in zip(*noisy_topics(300, 2, 1, 0), strict=True))
    printed = lexarray("train", write("t.csv", "text,label\n" + rows * 3), "-o", tmp_path / "m").split()
    assert 30 < float(printed[printed.index("accuracy") + 1].rstrip("%")) < 70


@pytest.mark.parametrize(
    "rows",
    [
        pd.DataFrame({"subject": ["Hi", "Re"], "body": ["warm soup", "cold tea"]}).to_numpy(),
        [["warm soup"], ["cold tea"]],
        [("warm soup", "so good"), ("cold tea",)],
    ],
    ids=["columns", "wrapped", "sentences"],
)
def test_table_cells_are_not_mistaken_for_tokens(rows):
    with pytest.raises(ValueError, match="Join each row"):
        lx.Classifier().fit(rows, [0, 1])
    with pytest.raises(ValueError, match="Join each row"):
        lx.Classifier().fit(["warm soup", "cold tea"], [0, 1]).predict(rows)


def test_token_lists_are_accepted():
    tokens = [["in", "new york", "now"], ["at", "home"]]
    assert lx.Classifier().fit(tokens, [0, 1]).predict(tokens).tolist() == [0, 1]


@pytest.mark.parametrize("analyzer", [None, lx.Analyzer()], ids=["characters", "words"])
@pytest.mark.parametrize("rows", [200, 2000])
def test_a_text_without_known_ngrams_gets_the_class_priors(analyzer, rows):
    texts, labels = noisy_topics(rows, 4, 1)
    classifier = lx.Classifier(analyzer=analyzer).fit(texts, labels == 0)
    probabilities = classifier.predict_proba(["Привет как дела", " ", "", "안녕하세요 오늘 날씨가 참 좋습니다 a", "\n"])
    np.testing.assert_allclose(probabilities[:, 1], 0.25, atol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("analyzer", [None, lx.Analyzer(ngrams=(1, 3))], ids=["characters", "words"])
@pytest.mark.parametrize("rows", [60, 6000])
def test_a_saved_model_stores_no_ngram_that_only_one_text_had(tmp_path, analyzer, rows):
    texts, labels = noisy_topics(rows, 2, 1)
    secret = "жанна 김철수 ٠١٠٥٥٥"
    trigrams = [secret[start : start + 3] for start in range(len(secret) - 2)]
    classifier = lx.Classifier(analyzer=analyzer).fit([*texts, secret, secret], [*labels, 1, 0])
    classifier.save(tmp_path / "m")
    for saved in (tmp_path / "m").read_bytes(), pickle.dumps(classifier):
        assert [trigram for trigram in trigrams if trigram.encode() in saved] == []


@pytest.mark.slow
@needs_own_memory
def test_a_neural_model_works_in_a_forked_child():
    code = """
        import multiprocessing, torch, lexarray as lx
        torch.set_num_threads(2)
        texts = [f"word{at % 50} other{at % 2} " * 30 for at in range(600)]
        model = lx.Classifier("gru", dim=64, units=64, bidirectional=False, epochs=1, threads=2)
        model.fit(texts, [at % 2 for at in range(600)])
        def count(_): return len(model.predict(texts)) + len(model.explain(texts[:1]))
        count(0)
        with multiprocessing.get_context("fork").Pool(1) as pool: print(pool.map_async(count, [0]).get(100))
    """
    assert run_python(code) == "[601]"


@pytest.mark.slow
@needs_own_memory
def test_predicting_takes_memory_for_the_result_and_one_batch():
    code = """
        import tracemalloc, lexarray as lx
        model = lx.Classifier().fit([f"w{at % 200} {at}" for at in range(600)], [at % 200 for at in range(600)])
        texts = ["w7 w9"] * 150_000
        for method in model.predict, model.predict_proba:
            tracemalloc.start()
            size = method(texts).nbytes
            print((tracemalloc.get_traced_memory()[1] - size) // 10**6)
            tracemalloc.stop()
    """
    assert max(map(int, run_python(code).split())) < 100


@pytest.mark.slow
def test_many_classes_keep_every_ngram():
    texts, labels = noisy_topics(3000, 1000, 1, 0.6)
    classifier = lx.Classifier().fit(texts, labels)
    assert lx.inspect(texts, model=classifier).unknown_share == 0
    assert classifier.score(*noisy_topics(1000, 1000, 2, 0.6)) > 0.95


@pytest.mark.slow
def test_training_does_not_import_scikit_learn():
    code = (
        "import sys, lexarray as lx; lx.Classifier().fit(list('abab'), [0, 1, 0, 1]); print('sklearn' in sys.modules)"
    )
    assert run_python(code) == "False"


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "mlp", "embedding"])
def test_korean_words_with_new_endings_are_recognized_and_explained(model):
    endings = ["어요", "었다", "네요", "고요", "지만"]
    texts = [f"이 영화 {stem}{ending} {at}" for at in range(20) for ending in endings for stem in ("재밌", "지루했")]
    classifier = lx.Classifier(model).fit(texts, ["good", "bad"] * 100)
    new_texts = ["이 영화 재밌습니다!", "영화 지루했습니다"]
    assert classifier.predict(new_texts).tolist() == ["good", "bad"]
    words = ["재밌습니다", "지루했습니다"] if model == "linear" else ["재밌다", "지루하다"]
    assert [explanation[0][0] for explanation in classifier.explain(new_texts)] == words


@pytest.mark.parametrize("rows", [200, 2000])
def test_the_strongest_are_complete_words_and_explanations_add_up(rows):
    texts, labels = noisy_topics(rows, 2, 1, 0.5)
    classifier, words = lx.Classifier().fit(texts, labels), {word for text in texts for word in text.split()}
    for label, strongest in classifier.strongest(4).items():
        assert all(words.issuperset(phrase.split()) for phrase, _ in strongest)
        assert classifier.predict([phrase for phrase, _ in strongest]).tolist() == [label] * 4
    # A score minus its words' weights is the bias, which is the same for all texts.
    sums = np.array([sum(weight for _, weight in found) for found in classifier.explain(texts[1:20:2], 99)])
    assert np.ptp(classifier.decision_function(texts[1:20:2]) / 2 - sums) < 0.05 * sums.mean()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The vectors cover")
@pytest.mark.parametrize("model", ["embedding", "lstm"])
def test_with_ten_rows_per_class_vectors_do_as_well_as_their_mean(model):
    random = np.random.default_rng(0)
    matrix = np.repeat(random.normal(size=(8, 16)), 300, axis=0) + 2.5 * random.normal(size=(2400, 16))
    vectors = lx.WordVectors([f"w{at}" for at in range(2400)], matrix)
    labels = np.arange(880) % 8
    texts = [" ".join(f"w{300 * label + at}" for at in random.integers(300, size=4)) for label in labels]
    baseline = (
        LogisticRegression().fit(vectors.embed(texts[:80]), labels[:80]).score(vectors.embed(texts[80:]), labels[80:])
    )
    assert (
        lx.Classifier(model, vectors=vectors).fit(texts[:80], labels[:80]).score(texts[80:], labels[80:])
        > baseline - 0.03
    )


@pytest.mark.parametrize(
    ("good", "bad", "word"),
    [
        ("the film was well-made", "the film was awful", "well-made"),
        ("이 영화 재밌어요", "이 영화 지루했어요", "재밌어요"),
        ("这个电影很好，我看了", "这个电影很差，我看了", "好"),
    ],
    ids=["english", "korean", "chinese"],
)
def test_the_default_model_lists_each_word_once_and_colors_it(good, bad, word):
    classifier = lx.Classifier().fit([f"{text} {row}" for row in range(20) for text in (good, bad)], [1, 0] * 20)
    weights = dict(classifier.explain([good], 99)[0])
    assert next(iter(weights)) == word
    assert not weights.keys() & {"well", "재밌다"}
    assert f">{word}</span>" in example_cards(classifier, [good], [1], [1])[0]


def test_near_duplicates_do_not_inflate_the_validation_score():
    texts, labels = noisy_topics(300, 2, 1, 0)
    model = lx.Classifier().fit([f"{text} {ending}" for ending in "abc" for text in texts], [*labels] * 3)
    assert model.history_[0]["validation_accuracy"] < 0.72


def test_texts_from_one_template_are_still_validated():
    texts = [
        f"Dear customer, we have received your order and will send it today. {word}{row}"
        for row in range(50)
        for word in "xy"
    ]
    assert lx.Classifier().fit(texts, [0, 1] * 50).history_[0]["validation_accuracy"] > 0.9
