"""Word vectors with vocabularies, files and initial vectors that come from another analyzer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import SAMPLE

import lexarray as lx

KOREAN = [text for text in lx.read(SAMPLE) if any("가" <= char <= "힣" for char in text)]
ENGLISH = ["The runners weren’t running to the café", "She runs and he jumped", "Jumping runners"] * 4
MORPHEMES = lx.WordVectors(["영화", "를", "다", "pad"], np.eye(4), analyzer="auto")

pytestmark = pytest.mark.filterwarnings("ignore:The vectors cover")


def train(texts, method="skipgram", **options):
    return lx.train_vectors(texts, method, dim=4, min_count=1, epochs=1, threads=1, **options)


@pytest.mark.parametrize("method", ["skipgram", "lsa"])
@pytest.mark.parametrize("analyzer", [None, lx.Korean(engine="native")])
def test_a_korean_word_gets_the_mean_vector_of_its_morphemes(method, analyzer):
    vectors, encoder = train(KOREAN, method, analyzer=analyzer), lx.Encoder().fit(KOREAN)
    matrix, (fraction, missing) = vectors.matrix_for(encoder), vectors.coverage(encoder)
    assert fraction > 0.95
    assert not matrix[:2].any()
    for word, row in zip(encoder.vocabulary_.tokens[2:], matrix[2:], strict=True):
        known = [word] if word in vectors else [token for token in vectors.analyzer(word) if token in vectors]
        assert (word in missing) == (not known)
        assert_allclose(row, np.mean([vectors[token] for token in known], axis=0) if known else 0, atol=1e-6)


def test_every_kind_of_vocabulary_gets_the_mean_vectors():
    texts, tokenizer = ["영화를 영화를 zebra"], lx.keras.Tokenizer(oov_token="?")
    tokenizer.fit_on_texts(texts)
    encoder = lx.Encoder().fit(texts)
    for vocabulary in encoder, encoder.vocabulary_, tokenizer, {"영화를": 2, "zebra": 3}:
        assert MORPHEMES.matrix_for(vocabulary).tolist() == [[0] * 4, [0] * 4, [0.5, 0.5, 0, 0], [0] * 4]
        assert MORPHEMES.coverage(vocabulary) == (0.5, ["zebra"])


def test_a_thai_word_gets_the_mean_vector_of_its_characters():
    vectors = train(["กา มา"] * 4)
    matrix = vectors.matrix_for(lx.Encoder().fit(["กา"]))
    assert_allclose(matrix[2], np.mean([vectors[token] for token in vectors.analyzer("กา")], axis=0))
    assert "กา" not in vectors


def test_special_tokens_and_rare_tokens_of_the_same_analyzer_get_no_vector():
    assert MORPHEMES.analyzer("좋다") == ["좋다", "다"]
    assert MORPHEMES.coverage(["<pad>", "[PAD]", "##를", "좋다"]).share == 0
    assert "좋다" in MORPHEMES.coverage(lx.Encoder("auto").fit(["좋은 영화"])).missing


def test_character_ngrams_take_precedence_over_morphemes():
    vectors = train(KOREAN, "fasttext", subwords=(1, 2))
    assert "영화를" not in vectors
    assert_array_equal(vectors.matrix_for(["영화를"])[0], vectors["영화를"])


@pytest.mark.parametrize("options", [{"buckets": 50}, {"subwords": "bpe"}])
def test_hashed_ids_and_subwords_cannot_be_matched_with_morphemes(options):
    encoder = lx.Encoder(**options).fit(KOREAN)
    for method in MORPHEMES.matrix_for, MORPHEMES.coverage:
        with pytest.raises(lx.LexarrayError, match=r"lx\.Encoder\(vectors\.analyzer\)"):
            method(encoder)


@pytest.mark.parametrize("stem", [None, "english"])
def test_english_vectors_are_the_same_under_auto_and_plain_words(stem):
    auto, plain = (train(ENGLISH[:2] * 4, analyzer=lx.Analyzer(unit, stem=stem)) for unit in ("auto", "word"))
    assert auto.words == plain.words
    assert_array_equal(auto.embed(ENGLISH), plain.embed(ENGLISH))
    for encoder in lx.Encoder(), lx.Encoder(auto.analyzer), lx.Encoder(plain.analyzer), lx.Encoder(subwords="bpe"):
        assert_array_equal(auto.matrix_for(encoder.fit(ENGLISH)), plain.matrix_for(encoder))


@pytest.mark.parametrize("analyzer", [None, {"lower": False}])
@pytest.mark.parametrize(("extra", "has_file"), [("мир", False), ("영화를", True), ("タワー", True), ("ข้าว", True)])
def test_an_analyzer_file_is_written_only_for_scripts_that_auto_splits(tmp_path, analyzer, extra, has_file):
    texts = [*ENGLISH, f"see {extra}"]
    vectors = train(texts, analyzer=analyzer)
    vectors.write(tmp_path / "v.txt")
    assert (tmp_path / "v.txt.analyzer").exists() == has_file
    assert_array_equal(lx.read_vectors(tmp_path / "v.txt").embed(texts), vectors.embed(texts))


@pytest.mark.parametrize(("first", "second"), [("word", "auto"), ("auto", "word"), ("auto", None)])
def test_training_continues_across_auto_and_plain_words(first, second):
    expected = train(["The zebra runs"], start_from=train(ENGLISH, analyzer="word"))
    vectors = train(["The zebra runs"], start_from=train(ENGLISH, analyzer=first), analyzer=second)
    assert vectors.words == expected.words
    assert_array_equal(vectors.matrix, expected.matrix)


def test_auto_matches_the_chinese_words_of_another_tool():
    initial = lx.WordVectors(["我们", "拍照", "영화"], np.eye(3, 4), analyzer="auto")
    assert_allclose(initial.embed(["我们拍照 영화를"]), [[1 / 3, 1 / 3, 1 / 3, 0]])
    assert train(["我们用拍照"] * 9, start_from=initial).words == [*initial.words, "用"]


def test_a_dict_changes_the_default_analyzer(tmp_path):
    changes = {"min_length": 2}
    assert train(ENGLISH, analyzer=changes).analyzer == lx.Analyzer("auto", min_length=2)
    assert lx.WordVectors(["don’t"], [[1]], analyzer=changes).embed(["Don’t"]).tolist() == [[1]]
    train(KOREAN).write(path := tmp_path / "v.txt")
    assert lx.read_vectors(path, analyzer=changes).analyzer == lx.Analyzer("auto", min_length=2)
    (tmp_path / "v.txt.analyzer").unlink()
    with pytest.raises(ValueError, match="without the analyzer"):
        lx.read_vectors(path, analyzer=changes).embed(KOREAN)
    assert lx.read_vectors(path, analyzer={"unit": "auto"}).embed(KOREAN).any()
