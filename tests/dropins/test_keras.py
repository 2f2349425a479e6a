import json
import os
import pickle
import sys
import types

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras import utils as original_utils
from keras.src.legacy.preprocessing import text as original
from support import CAT, DOG, KO, SAMPLING, any_text, any_texts, run_python

import lexarray as lx
from lexarray import keras
from lexarray.keras import Tokenizer, load_tokenizer, pad_sequences, to_categorical

MODES = ["binary", "count", "freq", "tfidf"]
settings = st.fixed_dictionaries(
    {},
    optional={
        "num_words": st.sampled_from([0, 1, 2, 5, 50]),
        "filters": st.sampled_from(["", "aA", "'한σ\u0307", ["b", "."]]),
        "lower": st.booleans(),
        "split": st.sampled_from(["a", "\n", "한", ", ", "ab"]),
        "char_level": st.booleans(),
        "oov_token": st.sampled_from(["<oov>", "the", "a", True]),
        "analyzer": st.just(str.split),
    },
)


def fitted(texts, cls=Tokenizer, **options):
    tokenizer = cls(**options)
    tokenizer.fit_on_texts(texts)
    return tokenizer


def assert_same_state(ours, theirs):
    for name in "word_index", "index_word", "word_counts":
        assert list(getattr(ours, name).items()) == list(getattr(theirs, name).items())
    assert {name: getattr(ours, name) for name in theirs.__getstate__()} == theirs.__getstate__()


def test_num_words_sets_the_width_of_a_matrix():
    tokenizer = fitted(CAT, num_words=1000)
    assert tokenizer.texts_to_sequences(CAT) == [[1, 2, 3, 4, 1, 5], [1, 6, 7, 8, 9]]
    assert (len(tokenizer.word_index), tokenizer.texts_to_matrix(CAT, "count").shape) == (9, (2, 1000))
    binary = [[0, 1, 1, 1, 1, 1, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0, 1, 1, 1, 1]]
    assert fitted(CAT, num_words=10).texts_to_matrix(CAT).tolist() == binary


def test_ids_are_padded_on_the_left_and_become_one_hot():
    tokenizer = fitted(DOG)
    assert list(tokenizer.word_index) == ["the", "dog", "sat", "on", "table", "is", "my", "poodle"]
    padded = pad_sequences(tokenizer.texts_to_sequences(DOG), 6)
    assert padded.tolist() == [[1, 2, 3, 4, 1, 5], [0, 1, 2, 6, 7, 8]]
    assert (to_categorical(padded).shape, to_categorical(padded)[1, 0, 0]) == ((2, 6, 9), 1)


def test_each_matrix_mode_has_keras_values():
    starts = [[1] * 5, [2, 1, 1, 1, 1], [1 / 3] + [1 / 6] * 4, [0.86490296, 0.51082562] + [0.69314718] * 3]
    for mode, start in zip(MODES, starts, strict=True):
        np.testing.assert_allclose(fitted(DOG).texts_to_matrix(DOG, mode)[0], [0, *start, 0, 0, 0], atol=1e-8)
    second = fitted(DOG, num_words=6).texts_to_matrix(DOG, "tfidf")[1]
    np.testing.assert_allclose(second, [0, 0.51082562, 0.51082562, 0, 0, 0], atol=1e-8)


def test_padding_keeps_the_end_of_a_long_row():
    rows = [list(range(99)), [1]]
    for given_rows in rows, np.array(rows, object):
        assert pad_sequences(given_rows, maxlen=20)[0].tolist() == list(range(79, 99))


def test_to_categorical_is_as_wide_as_its_largest_id():
    sequences = fitted(KO).texts_to_sequences(KO)
    assert sequences == [[1, 2, 4, 3, 3, 5], [6, 1, 2, 7, 8, 9]]
    assert [to_categorical(row).shape[1] for row in sequences] == [6, 10]


@pytest.mark.slow
@given(settings, any_texts, any_texts, st.sampled_from([1, 100]), st.booleans())
def test_random_options_and_texts_match_the_original(options, first, second, repeats, as_lists):
    # From 100 texts on, the core does the work.
    first, second = ["a the b", *first] * repeats, [text.split() if as_lists else text for text in second] * repeats
    ours, theirs = fitted(iter(first), **options), fitted(first, original.Tokenizer, **options)
    for _ in range(2):
        assert_same_state(ours, theirs)
        sequences = theirs.texts_to_sequences(second)
        assert ours.texts_to_sequences(second) == list(ours.texts_to_sequences_generator(second)) == sequences
        if options.get("oov_token") is not True:
            assert ours.sequences_to_texts([*sequences, [0, 999]]) == theirs.sequences_to_texts([*sequences, [0, 999]])
        for mode in MODES if theirs.word_index else ():
            expected = theirs.texts_to_matrix(second, mode)
            np.testing.assert_array_equal(ours.texts_to_matrix(second, mode), expected, strict=True)
            np.testing.assert_array_equal(ours.sequences_to_matrix(sequences, mode, sparse=True).toarray(), expected)
        if theirs.word_index:
            assert ours.to_native().transform(second).tolist() == sequences
        for tokenizer in ours, theirs:
            tokenizer.fit_on_sequences(sequences)
            tokenizer.fit_on_texts(second)


@pytest.mark.slow
@pytest.mark.parametrize("char_level", [False, True])
def test_every_code_point_is_tokenized_as_in_the_original(char_level):
    characters = list(map(chr, range(sys.maxunicode + 1)))
    # Σ and İ are also tested alone, since a text that contains either is lowercased in Python.
    texts = [
        " a".join(characters[first : first + 64]) for first in range(0, len(characters), 64 * SAMPLING)
    ] + characters[:0x600]
    texts += [f"a{char}Σ Σ{char}" for char in characters[:0x3000]]
    ours, theirs = fitted(texts, char_level=char_level), fitted(texts, original.Tokenizer, char_level=char_level)
    assert_same_state(ours, theirs)


@pytest.mark.parametrize("repeats", [1, 100])
def test_edits_after_fitting_take_effect(repeats):
    results = []
    for cls in Tokenizer, original.Tokenizer:
        tokenizer = fitted(DOG, cls, oov_token="?")
        tokenizer.texts_to_sequences(DOG * repeats)
        tokenizer.word_index["dog"], tokenizer.word_index["<pad>"], tokenizer.num_words = 4, 0, 7
        del tokenizer.word_index["sat"]
        results.append((tokenizer.texts_to_sequences(DOG * repeats), tokenizer.texts_to_matrix(DOG * repeats).tolist()))
    assert results[0] == results[1]


@given(
    st.lists(st.lists(st.integers(-9, 2**31 - 1), max_size=5), min_size=1, max_size=4),
    st.none() | st.integers(1, 6),
    st.sampled_from(["int32", "int64", "float32", object]),
    st.sampled_from(["pre", "post"]),
    st.sampled_from(["pre", "post"]),
    st.sampled_from([0.0, -1, 0.5]),
    st.sampled_from([list, tuple, np.array, lambda row: [[cell, 0.5] for cell in row]]),
)
def test_padding_equals_the_original(rows, maxlen, dtype, padding, truncating, value, row_type):
    arguments = list(map(row_type, rows)), maxlen, dtype, padding, truncating, value
    np.testing.assert_array_equal(pad_sequences(*arguments), original_utils.pad_sequences(*arguments), strict=True)


@pytest.mark.parametrize("labels", [2, [0, 2], [[1], [0]], [[1, 2], [0, -1]], [1.9], ["1"], [True]])
@pytest.mark.parametrize("classes", [None, 5])
def test_to_categorical_equals_the_original(labels, classes):
    np.testing.assert_array_equal(
        to_categorical(labels, classes), original_utils.to_categorical(labels, classes), strict=True
    )


@given(any_text.map(lambda text: text.encode(errors="ignore").decode()))
def test_single_text_functions_match_the_original(text):
    assert keras.text_to_word_sequence(text) == original.text_to_word_sequence(text)
    assert keras.one_hot(text, 50) == original.hashing_trick(text, 50, "md5")
    assert keras.hashing_trick(text, 50, hash) == original.one_hot(text, 50)


def test_one_hot_is_the_same_in_every_process():
    code = "from lexarray.keras import one_hot; print(one_hot('plum pear', 1000))"
    assert run_python(code, env=os.environ | {"PYTHONHASHSEED": "3"}) == str(keras.one_hot("plum pear", 1000))


def test_a_string_a_table_or_a_missing_text_is_a_clear_error():
    with pytest.raises(TypeError, match="Wrap it in a list"):
        fitted("good soup")
    assert fitted("aab", char_level=True).word_index == {"a": 1, "b": 2}
    with pytest.raises(TypeError, match=r"df\['comment'\]"):
        fitted(pd.DataFrame({"comment": ["a"]}))
    for missing in None, float("nan"), pd.NA:
        with pytest.raises(AttributeError, match="Row 200 "):
            fitted(["fine"] * 200 + [missing])
    with pytest.raises(IndexError, match="label 3"):
        to_categorical([3], 3)
    with pytest.raises(MemoryError, match="sparse=True"):
        fitted(CAT, num_words=10**7).texts_to_matrix(["a b"] * 200_000)


def test_json_round_trips_with_keras_and_fitting_can_continue(tmp_path):
    ours, theirs = fitted(DOG, oov_token="?"), fitted(DOG, original.Tokenizer, oov_token="?")
    assert vars(original.tokenizer_from_json(ours.to_json())) == vars(theirs)
    (tmp_path / "twice.json").write_text(json.dumps(theirs.to_json()))
    restored = load_tokenizer(tmp_path / "twice.json")
    for tokenizer in restored, theirs:
        tokenizer.fit_on_texts(CAT)
    assert_same_state(restored, theirs)


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize(
    "module",
    ["keras.preprocessing.text", "keras_preprocessing.text", "keras.src.preprocessing.text", original.__name__],
)
def test_pickles_of_every_keras_version_load(module, protocol, tmp_path, monkeypatch):
    theirs, old = fitted(DOG + KO, original.Tokenizer), type("Tokenizer", (), {"__module__": module})()
    vars(old).update(
        {name: value for name, value in vars(theirs).items() if name not in ("oov_token", "analyzer", "index_word")}
    )
    for name in module.partition(".")[0], module:
        monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(Tokenizer=type(old), __spec__=None))
    (tmp_path / "t.pkl").write_bytes(pickle.dumps(old, protocol))
    assert_same_state(load_tokenizer(tmp_path / "t.pkl"), theirs)


def test_our_own_pickles_and_converted_encoders_load(tmp_path):
    tokenizer = fitted(DOG, num_words=5, oov_token="?")
    (tmp_path / "t.pkl").write_bytes(pickle.dumps(tokenizer))
    assert_same_state(load_tokenizer(tmp_path / "t.pkl"), pickle.loads(pickle.dumps(tokenizer)))
    tokenizer.to_native().save(tmp_path / "m")
    assert lx.load(tmp_path / "m").transform(CAT).tolist() == tokenizer.texts_to_sequences(CAT)


def test_a_pickle_that_names_other_code_is_rejected_without_running_it(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "t.pkl").write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(ValueError, match=r"refers to '\w+.mkdir'"):
        load_tokenizer(tmp_path / "t.pkl")
    assert not (tmp_path / "made").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{}",
        b'{"config": 5}',
        b'{"config": {"word_index": 5}}',
        b'{"config": {"word_index": "[]"}}',
        b"R.",
        b"N}b.",
        b"g7\n.",
        b"\x80\x02Nr\xff\xff\xff\x7f.",
        b"\x80\x02})" + b"\x85" * 300_000 + b"Ns.",
        b"[" * 9999,
    ],
    ids=range(11),
)
def test_a_file_that_is_not_a_tokenizer_is_a_clear_error(content, tmp_path):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(ValueError, match="cannot be opened as a Keras tokenizer"):
        load_tokenizer(tmp_path / "t")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["imdb", "nsmc"])
def test_real_reviews_get_the_originals_ids(data, name):
    texts = list(lx.read([data / f"{name}-train.jsonl.gz", data / f"{name}-test.jsonl.gz"]))[:: min(SAMPLING, 5)]
    ours, theirs = fitted(texts, num_words=20_000), fitted(texts, original.Tokenizer, num_words=20_000)
    assert_same_state(ours, theirs)
    assert ours.texts_to_sequences(texts) == theirs.texts_to_sequences(texts)
