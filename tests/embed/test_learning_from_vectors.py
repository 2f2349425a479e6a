"""Classifiers and regressors with an embedder, and the commands and tools that take one."""

import pickle

import dask.bag
import numpy as np
import pytest
from embedding_models import TEXTS, Synonyms, model2vec, transformer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from support import SAMPLE, lexarray, noisy_topics

import lexarray as lx


def paraphrases(rows, seed):
    """No word occurs twice. The first two letters of one word give the class, which only `Synonyms` sees."""
    random, letters = np.random.default_rng(seed), np.array([chr(0x4E00 + offset) for offset in range(3000)])
    labels = np.arange(rows) % 4
    return [["ab", "cd", "ef", "gh"][label] + "".join(random.choice(letters, 6)) + " so" for label in labels], labels


WORDS = lx.Analyzer("space")


def test_embeddings_classify_what_ngrams_cannot_and_each_text_is_embedded_once():
    (texts, labels), model = paraphrases(40, 0), Synonyms()
    classifier = lx.Classifier(analyzer=WORDS, embedder=model).fit(texts * 2, np.tile(labels, 2))
    assert model.seen == texts
    assert classifier.score(*paraphrases(200, 1)) == 1
    assert lx.Classifier(analyzer=WORDS).fit(texts, labels).score(*paraphrases(200, 1)) < 0.5
    assert classifier.history_[0]["vector_share"] > 0
    assert_allclose(classifier.predict_proba(["", " ", None]), 0.25)
    assert classifier.explain(["so cdxx so"], 1)[0][0][0] == "cdxx"


def test_regression_and_multilabel_models_use_embeddings_too():
    (texts, labels), (unseen, truth) = paraphrases(80, 0), paraphrases(40, 1)
    assert (
        lx.Regressor(analyzer=WORDS, embedder=Synonyms()).fit(texts, labels * 10.0).score(unseen, truth * 10.0) > 0.95
    )
    lists = lx.Classifier(analyzer=WORDS, embedder=Synonyms()).fit(
        texts, [[label, 4 + label % 2] for label in labels.tolist()]
    )
    assert lists.predict(unseen) == [[label, 4 + label % 2] for label in truth]


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0, 1])
def test_uninformative_embeddings_do_not_lower_accuracy(spread):
    class Noise:
        def encode(self, texts):
            return 3 + spread * np.random.default_rng(len(texts)).normal(size=(len(texts), 300))

    draws, test = [noisy_topics(70, 7, seed) for seed in range(1, 9)], noisy_topics(700, 7, 0)
    both = [lx.Classifier(embedder=Noise()).fit(*train).score(*test) for train in draws]
    alone = [lx.Classifier().fit(*train).score(*test) for train in draws]
    assert np.mean(both) >= np.mean(alone) - 0.005


@pytest.mark.slow
def test_the_model_is_independent_of_threads_and_survives_saving(tmp_path):
    train, texts = noisy_topics(200, 5, 0), noisy_topics(30, 5, 1)[0]
    one, many = (lx.Classifier(embedder=Synonyms(), threads=threads).fit(*train) for threads in (1, 4))
    one.save(tmp_path / "saved")
    for other in many, lx.load(tmp_path / "saved", embedder=Synonyms()), pickle.loads(pickle.dumps(one)):
        assert_array_equal(other.predict_proba(texts), one.predict_proba(texts))
    assert_array_equal(one.predict_proba(texts[:1]), one.predict_proba(texts)[:1])
    assert isinstance(lx.load(tmp_path / "saved", embedder=Synonyms()).embedder, lx.Embedder)
    assert "vector weights" in one.summary()


def test_strongest_includes_the_contribution_of_embeddings():
    texts = [f"{word} the a" for word in ("abx", "aby", "cdx", "cdy")]
    classifier = lx.Classifier(analyzer=lx.Analyzer(), embedder=Synonyms()).fit(
        [text + end for text in texts for end in ("", " so")], [0] * 4 + [1] * 4
    )
    assert {label: {word[:2] for word, _ in found} for label, found in classifier.strongest(2).items()} == {
        0: {"ab"},
        1: {"cd"},
    }


def test_a_text_without_a_vector_gets_the_class_priors_and_explanations_list_a_word_once():
    vectors = lx.WordVectors(["cats", "dogs", "kittens"], [[1, 0.1], [0.1, 1], [1, 0.2]])
    classifier = lx.Classifier(analyzer=lx.Analyzer(stem="english"), embedder=vectors).fit(["cats", "dogs"], [0, 1])
    assert_allclose(classifier.predict_proba(["zzzq"]), 0.5)
    assert [word for word, _ in classifier.explain(["Cats kittens"])[0]] == ["cat", "kitten"]


def test_changing_an_embedder_after_the_fit_changes_no_answer(tmp_path):
    embedder = lx.Embedder(transformer(tmp_path))
    classifier = lx.Classifier(embedder=embedder).fit(["good", "bad"], [1, 0])
    before = classifier.predict_proba(TEXTS)
    embedder.set_params(pooling="max")
    assert_array_equal(classifier.predict_proba(TEXTS), before)


def test_a_neural_model_takes_no_embedder():
    with pytest.raises(ValueError, match="no use for embedder"):
        lx.Classifier("mlp", embedder=Synonyms())


def test_it_works_in_scikit_learns_tools(tmp_path):
    embedder = lx.Embedder(Synonyms())
    assert clone(embedder).model is embedder.model
    for model in make_pipeline(embedder, LogisticRegression()), lx.Classifier(embedder=embedder):
        assert cross_val_score(model, *paraphrases(40, 0), cv=2).min() == 1
    assert len(embedder.get_feature_names_out()) == 64


def test_dask_gives_the_same_vectors_as_one_process(tmp_path):
    embedder = lx.Embedder(transformer(tmp_path))
    array = lx.dask.transform(embedder, dask.bag.from_sequence(TEXTS, npartitions=3))
    assert_array_equal(array.compute(scheduler="threads"), embedder.transform(TEXTS))


@pytest.mark.slow
def test_vectorize_writes_vectors_with_their_labels(tmp_path):
    folder, corpus = model2vec(tmp_path / "model"), lx.read(SAMPLE)
    vectors, saved = lx.Embedder(folder, prompt="a ").transform(corpus), tmp_path / "saved.lexarray"
    lexarray("vectorize", SAMPLE, "-o", tmp_path / "out.npy", "--embedder", folder, "--prompt", "a ", "--save", saved)
    assert_array_equal(np.load(tmp_path / "out.npy"), vectors)
    assert np.load(tmp_path / "out.labels.npy").tolist() == corpus.labels
    lexarray("vectorize", SAMPLE, "-o", tmp_path / "out.parquet", "--using", saved)
    parts, labels = zip(*lx.read_batches(tmp_path / "out.parquet", 7), strict=True)
    assert_array_equal(np.concatenate(parts), vectors)
    assert [label for batch in labels for label in batch] == corpus.labels
    folder = folder.rename(tmp_path / "moved")
    lexarray("vectorize", SAMPLE, "-o", tmp_path / "b.npy", "--using", saved, "--embedder", folder)
    assert_array_equal(np.load(tmp_path / "b.npy"), vectors)
    assert "Leave out --to" in lexarray(
        "vectorize", SAMPLE, "-o", tmp_path / "a.npy", "--embedder", folder, "--to", "ids", fails=True
    )


@pytest.mark.slow
def test_train_saves_a_model_that_predict_finds_again(tmp_path):
    folder, saved = transformer(tmp_path / "model"), tmp_path / "saved.lexarray"
    lexarray("train", SAMPLE, "-o", saved, "--embedder", folder, "--html", tmp_path / "page.html")
    moved = folder.rename(tmp_path / "moved")
    assert "--embedder" in lexarray("predict", saved, "A wonderful story", fails=True)
    assert "positive" in lexarray("predict", saved, "A wonderful story", "--embedder", moved, "--explain")
    assert "no file or folder" in lexarray("train", SAMPLE, "-o", saved, "--embedder", "mistyped", fails=True)
