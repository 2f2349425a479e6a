"""Training word vectors, and querying them."""

import numpy as np
import pytest
from gensim.models import KeyedVectors
from support import CAT, DOG, SAMPLE

import lexarray as lx

METHODS = ["skipgram", "cbow", "fasttext", "glove", "lsa"]


def topical_texts(count=1500):
    """Each text is about one of eight topics. The words are random letters, so n-grams do not reveal a topic."""
    random = np.random.default_rng(0)
    topics = [["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(12)] for _ in range(8)]
    # GloVe learns nothing from pairs that never co-occur, so every word occasionally appears in every topic.
    everywhere = [word for topic in topics for word in topic] + ["the", "of"] * 60
    return [" ".join(random.choice(topics[row % 8] * 30 + everywhere, 14)) for row in range(count)], topics


TEXTS, TOPICS = topical_texts()
ROYALS = lx.WordVectors(
    ["man", "woman", "king", "queen", "왕"], [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1], [0, 0, 1]]
)


def purity(vectors):
    return np.mean([near in topic for topic in TOPICS for word in topic for near, _ in vectors.similar(word, 5)])


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("threads", [1, 2])
def test_each_method_groups_words_by_topic(method, threads):
    vectors = lx.train_vectors(iter(TEXTS), method, dim=8 if method == "lsa" else 20, threads=threads)
    assert purity(vectors) > 0.95
    assert method == "lsa" or vectors.losses[-1] < vectors.losses[0]


def test_wide_windows_and_many_negatives():
    assert purity(lx.train_vectors(TEXTS, dim=20, window=30, negative=15, epochs=20)) > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_gives_the_same_vectors_on_one_thread(method):
    first, second, other = (
        lx.train_vectors(TEXTS, method, dim=5, epochs=2, seed=seed, threads=1) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first.matrix, second.matrix)
    assert method == "lsa" or not np.array_equal(first.matrix, other.matrix)


@pytest.mark.parametrize("method", ["skipgram", "cbow", "glove"])
def test_the_tail_of_one_long_text_is_trained_on(method):
    by_topic = [text for topic in range(8) for text in TEXTS[topic::8] * 3]
    assert purity(lx.train_vectors([" ".join(by_topic)], method, dim=20, epochs=15)) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_a_tiny_corpus_trains_or_the_error_names_min_count(method):
    vectors = lx.train_vectors(CAT + DOG, method, min_count=1)
    assert vectors.matrix.shape == (12, 100)
    assert vectors._char_ngrams is None or vectors._char_ngrams.matrix.nbytes < 100_000
    for min_count in 5, 9:
        with pytest.raises(ValueError, match="min_count"):
            lx.train_vectors(CAT + DOG, method, min_count=min_count)


def test_unseen_words_get_vectors_from_their_ngrams():
    vectors = lx.train_vectors(TEXTS, "fasttext", dim=20, epochs=20)
    assert TOPICS[0][0] + "s" not in vectors
    assert vectors.similar(TOPICS[0][0] + "s", 1)[0][0] in TOPICS[0]


def test_lsa_embeds_by_projection():
    vectors, vectorizer = lx.train_vectors(TEXTS, "lsa", dim=8), lx.Vectorizer(dtype="float64")
    tfidf = vectorizer.fit_transform(TEXTS).toarray()
    left, singular_values, _ = np.linalg.svd(tfidf, full_matrices=False)
    np.testing.assert_allclose(abs(vectors.embed(TEXTS)), abs(left * singular_values)[:, :8], atol=2e-3)


def test_vectors_are_learned_for_korean_lemmas():
    assert "좋다" in lx.train_vectors(lx.read(SAMPLE), analyzer=lx.Analyzer("korean"), min_count=2, dim=8)


def test_queries_agree_with_gensim():
    ours = lx.WordVectors([f"w{row}" for row in range(60)], np.random.default_rng(0).normal(size=(60, 9)))
    theirs = KeyedVectors(9)
    theirs.add_vectors(ours.words, ours.matrix)
    assert dict(ours.similar("w3")) == pytest.approx(dict(theirs.most_similar("w3")), abs=1e-6)
    assert dict(ours.analogy("w1", "w2", "w3", 4)) == pytest.approx(
        dict(theirs.most_similar(["w2", "w3"], ["w1"], 4)), abs=1e-6
    )
    assert len(ours.similar("w3", 999)) == 59
    with pytest.raises(KeyError, match=r"makes it \['w3'\]"):
        ours["W3"]


def test_embed_is_the_mean_of_known_words():
    np.testing.assert_allclose(ROYALS.embed(["Man, man and queen", "", "zzz"]), [[1, 1 / 3, 1 / 3], [0] * 3, [0] * 3])


def test_matrix_for_follows_the_ids_and_reports_coverage():
    encoder, tokenizer = lx.Encoder().fit(["king king jester"]), lx.keras.Tokenizer(oov_token="?")
    tokenizer.fit_on_texts(["king king jester"])
    for vocabulary in encoder, encoder.vocabulary_, tokenizer:
        with pytest.warns(UserWarning, match="cover 50.0%"):
            assert ROYALS.matrix_for(vocabulary).tolist() == [[0, 0, 0], [0, 0, 0], [1, 0, 1], [0, 0, 0]]
        assert ROYALS.coverage(vocabulary) == (0.5, ["jester"])


@pytest.mark.parametrize("separator", ["\t", ",", ";", " "])
def test_similarity_and_analogy_files_are_scored(tmp_path, separator):
    pairs = ["# note", "word1 word2 score", "King queen 9", "man woman 5", "", "man 왕 1", "man jester 3"]
    (tmp_path / "pairs").write_text("\r\n".join(pairs).replace(" ", separator), encoding="utf-8-sig")
    assert ROYALS.evaluate_similarity(tmp_path / "pairs") == (pytest.approx(1), 3, 4)
    (tmp_path / "analogies").write_text(
        ": royals\nMan King Woman Queen\nman king woman 왕\na b c d\n".replace(" ", separator), "utf-8"
    )
    assert ROYALS.evaluate_analogies(tmp_path / "analogies") == (0.5, 2, 3)


@pytest.mark.filterwarnings("ignore:No installed font", "ignore:Glyph")
def test_a_plot_labels_its_words_and_is_saved(tmp_path):
    figure = ROYALS.plot(["man", "king", "왕"], tmp_path / "words.png")
    assert [label.get_text() for label in figure.axes[0].texts] == ["man", "king", "왕"]
    assert (tmp_path / "words.png").read_bytes().startswith(b"\x89PNG")


def test_loaded_vectors_answer_queries(tmp_path):
    ROYALS.save(tmp_path / "m")
    loaded = lx.load(tmp_path / "m")
    assert loaded.analogy("man", "king", "woman")[0][0] == "queen"
