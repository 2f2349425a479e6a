"""Training that continues from existing word vectors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import SAMPLE, lexarray

import lexarray as lx
from lexarray.vectors.word_vectors import split_unspaced

TOPICS = ["cat dog cow hen fox".split(), "red blue pink grey tan".split(), "one two six ten nine".split()]


pytestmark = pytest.mark.filterwarnings("ignore:Only .* words occur")


def sentences(topics, count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(topics[row % len(topics)], 8)) for row in range(count)]


def trained(texts, method="skipgram", **options):
    min_count = 5 if "start_from" in options else 1
    return lx.train_vectors(texts, method, threads=1, sample=0, epochs=5, min_count=min_count, **options)


@pytest.mark.parametrize("first", ["skipgram", "fasttext"])
@pytest.mark.parametrize("method", ["skipgram", "cbow", "fasttext"])
def test_new_words_end_up_near_related_words_that_the_new_texts_lack(first, method):
    old = trained(sentences(TOPICS, 900), first, dim=16)
    before = old.matrix.copy()
    texts = [*sentences([["cat", "dog", "yak"], ["red", "blue", "teal"]], 300), "rare ten"]
    new = trained(texts, method, start_from=old)
    assert new.words[: len(old)] == old.words
    assert sorted(new.words[len(old) :]) == ["teal", "yak"]
    assert new.similarity("yak", "cow") > new.similarity("yak", "pink") + 0.2
    assert new.similarity("teal", "pink") > new.similarity("teal", "cow") + 0.2
    assert_array_equal(new["cow"], old["cow"])
    assert_array_equal(old.matrix, before)
    assert new.look_up(["nines"])[1][0] == (first == "fasttext")


@pytest.mark.parametrize("method", ["skipgram", "fasttext"])
def test_training_starts_at_the_old_vectors(method):
    old = trained(sentences(TOPICS, 90), "fasttext", dim=5, subwords=(2, 3))
    new = trained(sentences(TOPICS, 30, seed=1), method, start_from=old, learning_rate=1e-9)
    assert_allclose(new.look_up([*old.words, "cats"])[0], old.look_up([*old.words, "cats"])[0], atol=1e-5)


def test_words_of_a_script_without_spaces_keep_their_order_and_count_as_known():
    old = lx.WordVectors(["我们", "拍照"], np.eye(2))
    assert list(split_unspaced(old, ["我们用 iPhone 拍照!"], old.analyzer)) == [["我们", "用", "iphone", "拍照"]]
    assert lx.inspect(["我们拍照"], model=old).unknown_share == 0


def test_max_tokens_bounds_the_new_words():
    old = lx.WordVectors(["cat", "dog"], np.eye(2))
    assert trained(["cat yak yak elk"] * 9, start_from=old, max_tokens=1).words == ["cat", "dog", "yak"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "glove"}, "cannot continue"),
        ({"dim": 9}, "Leave dim out"),
        ({"start_from": "a.vec"}, "read_vectors"),
    ],
)
def test_an_incompatible_start_from_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lx.train_vectors(["cat dog"], **{"start_from": lx.WordVectors(["cat"], [[1, 2]])} | options)


def test_similarity_is_the_cosine():
    vectors = lx.WordVectors(["a", "b", "c"], [[3, 4], [4, 3], [0, 0]])
    assert (vectors.similarity("a", "b"), vectors.similarity("a", "c")) == (pytest.approx(0.96), 0)
    with pytest.raises(KeyError, match="no vector for"):
        vectors.similarity("a", "d")


@pytest.mark.slow
def test_the_command_continues_from_a_file(write, tmp_path):
    lexarray("embed", SAMPLE, "-o", tmp_path / "new.vec", "--start-from", write("old.vec", "1 3\nzebra 1 2 3\n"))
    new = lx.read_vectors(tmp_path / "new.vec")
    assert (new["zebra"].tolist(), "the" in new) == ([1, 2, 3], True)
