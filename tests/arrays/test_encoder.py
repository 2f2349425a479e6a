"""Encoder and Sequences."""

import copy
import os
import pickle
import re
import string
import weakref

import numpy as np
import pyarrow as pa
import pytest
import twin
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import murmurhash3_32
from support import CAT, ORDERED, any_texts, run_python, zipf_texts

import lexarray as lx


def test_first_seen_ids_become_one_hot_rows():
    encoder = lx.Encoder(lx.Analyzer("space", lower=False), order="first-seen", reserved=["<pad>"])
    ids = encoder.fit_transform(CAT)
    assert ids.tolist() == [[1, 2, 3, 4, 5, 6], [1, 7, 8, 9, 10]]
    assert [encoder.vocabulary_[token] for token in ("The", "the", "mat.", "homework.")] == [1, 5, 6, 10]
    assert ids.one_hot(10).shape == (2, 10, 11)
    assert ids.one_hot(10).sum(axis=2).tolist() == [[1] * 6 + [0] * 4, [1] * 5 + [0] * 5]


def test_a_given_alphabet_fixes_the_ids():
    encoder = lx.Encoder(lx.Analyzer("char", lower=False), vocabulary=string.printable, reserved=["<pad>"])
    assert (encoder.vocabulary_["l"], encoder.vocabulary_["t"]) == (22, 30)
    assert encoder.fit_transform(CAT).one_hot(50).shape == (2, 50, 101)


def test_hashing_is_the_same_in_every_process():
    encoder = lx.Encoder(buckets=1000)
    ids = encoder.transform(CAT)
    assert ids.one_hot(10).shape == (2, 10, 1000)
    assert len(encoder.vocabulary_) == 1000
    assert ids[0][1] == encoder.vocabulary_["cat"] == 2 + abs(murmurhash3_32("cat")) % 998
    code = f"import lexarray as lx; print(lx.Encoder(buckets=1000).transform({CAT}).tolist())"
    assert run_python(code, env=os.environ | {"PYTHONHASHSEED": "7"}) == str(ids.tolist())


def test_every_token_has_a_vector():
    encoder = lx.Encoder(lx.Analyzer(lower=False), order="first-seen", reserved=())
    vectors = encoder.fit_transform(["An apple a day keeps doctor away said the doctor."]).one_hot(dtype=int)[0]
    digits = ["".join(map(str, vector)) for vector in vectors]
    assert (digits[0], digits[5], digits[8], digits[9]) == ("100000000", "000001000", "000000001", "000001000")


def test_one_hot_rows_are_stacked_or_flat():
    ids = lx.Encoder(reserved=()).fit_transform(ORDERED)
    assert ids.one_hot().shape == (3, 3, 2)
    assert ids.one_hot()[2].tolist() == [[1, 0], [0, 1], [1, 0]]
    flat = [[1, 0, 1, 0, 0, 1], [0, 1, 1, 0, 1, 0], [1, 0, 0, 1, 1, 0]]
    assert ids.one_hot(flat=True).tolist() == ids.one_hot(sparse=True).toarray().tolist() == flat


@pytest.mark.slow
@given(any_texts, st.none() | st.integers(3, 9), st.integers(1, 2), st.integers(0, 6))
def test_ids_equal_the_reference_implementation_and_partial_fit_equals_fit(texts, max_tokens, min_count, split):
    texts = [*texts, "oak oak"]
    rows = list(map(twin.tokens, texts))
    kept = [token for token in twin.ranked(rows) if sum(row.count(token) for row in rows) >= min_count]
    tokens = ["<pad>", "<unk>", *kept][:max_tokens]
    expected = [[tokens.index(token) if token in tokens else 1 for token in row] for row in rows]
    at_once, incremental = (lx.Encoder(max_tokens=max_tokens, min_count=min_count) for _ in range(2))
    assert at_once.fit_transform(texts).tolist() == expected
    assert incremental.partial_fit(texts[:split]).partial_fit(texts[split:]).transform(texts).tolist() == expected
    assert at_once.vocabulary_.tokens == incremental.vocabulary_.tokens == tokens


def test_first_seen_order_still_keeps_the_most_frequent_tokens():
    encoder = lx.Encoder(order="first-seen", max_tokens=2, reserved=()).fit(["rare b a a a b"])
    assert encoder.vocabulary_.tokens == ["b", "a"]


def test_unknown_tokens_keep_their_position_or_raise():
    assert lx.Encoder().fit(["red fox"]).transform(["red shy fox"]).tolist() == [[3, 1, 2]]
    with pytest.raises(ValueError, match=r"'shy' in row 2.*<unk>"):
        lx.Encoder(reserved=["<pad>"]).fit(["red fox"]).transform(["red", "", "shy fox"])


def test_a_reserved_token_inside_a_text_is_unknown():
    encoder = lx.Encoder(lx.Analyzer("space"), reserved=["<unk>", "<pad>", "<eos>"])
    texts = ["<pad> a <eos>", "a"]
    assert (
        encoder.fit_transform(texts).pad().tolist() == encoder.transform(texts).pad().tolist() == [[0, 3, 0], [3, 1, 1]]
    )
    assert len(encoder.vocabulary_) == 4


def test_a_given_vocabulary_keeps_its_reserved_tokens_in_place():
    encoder = lx.Encoder(vocabulary={"a": 0, "<pad>": 2, "<unk>": 1})
    assert encoder.transform(["a b", "a"]).pad().tolist() == [[0, 1], [0, 2]]


def test_extend_changes_no_existing_id():
    encoder = lx.Encoder(max_tokens=5).fit(["oak oak elm"])
    assert encoder.extend(["elm elm ash"]).vocabulary_.tokens == ["<pad>", "<unk>", "oak", "elm", "ash"]
    with pytest.warns(UserWarning, match="full at max_tokens=5"):
        assert len(encoder.extend(["fir"]).vocabulary_) == 5


def test_a_failed_call_leaves_the_encoder_unchanged():
    encoder = lx.Encoder().partial_fit(["oak"])
    for call in encoder.fit, encoder.partial_fit, encoder.extend, encoder.fit_transform:
        with pytest.raises(TypeError):
            call([*zipf_texts(50), 3])
    assert encoder.partial_fit(["elm"]).vocabulary_.tokens[2:] == ["elm", "oak"]


def test_decode_gives_the_text_back_without_padding():
    by_char, by_word = lx.Encoder(lx.Analyzer("char")), lx.Encoder().fit(["go on"])
    assert by_char.decode(by_char.fit_transform(["go on", "no"]).pad(side="left")) == ["go on", "no"]
    assert by_word.decode(by_word.transform(["go far on"])) == by_word.decode([[2, 1, 0, 3]]) == ["go <unk> on"]
    with pytest.raises(ValueError, match="from 0 to 3"):
        by_word.decode([[4]])


@given(
    st.lists(st.lists(st.integers(1, 9), max_size=6), max_size=5),
    st.integers(0, 7),
    st.sampled_from(["left", "right"]),
    st.sampled_from(["start", "end"]),
    st.slices(5),
)
def test_sequences_equal_lists(rows, length, side, keep, chosen):
    sequences = lx.Sequences.from_lists(rows)
    assert sequences.pad(length, side=side, keep=keep).tolist() == twin.padded(rows, length, side, keep)
    assert sequences[chosen].tolist() == pa.array(sequences[chosen]).to_pylist() == rows[chosen]
    assert (sequences.values.dtype, sequences.offsets.dtype, sequences.pad().dtype) == (np.int32, np.int64, np.int32)


def test_padding_never_uses_a_words_id():
    with pytest.raises(ValueError, match="<pad>"):
        lx.Encoder(reserved=()).fit_transform(CAT).pad()


def test_a_dense_result_larger_than_memory_is_refused():
    ids = lx.Encoder(buckets=5_000_000).transform(["two words"] * 200_000)
    with pytest.raises(MemoryError, match=r"8,000.0 GB.*sparse=True"):
        ids.one_hot()
    assert ids.one_hot(sparse=True).nnz == 400_000


def test_pickles_contain_no_token_that_fit_pruned():
    encoder = lx.Encoder(min_count=2).fit(["oak oak hunter2"])
    assert b"hunter2" not in pickle.dumps(encoder)
    assert pickle.loads(pickle.dumps(encoder)).transform(["oak"]).tolist() == [[2]]
    assert "hunter2" in copy.deepcopy(encoder).partial_fit(["hunter2"]).vocabulary_
    unfinished = pickle.loads(pickle.dumps(lx.Encoder(min_count=2).partial_fit(["elm"])))
    assert "elm" in unfinished.partial_fit(["elm"]).vocabulary_


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lx.Encoder().transform(["a"]), "not fitted"),
        (lambda: lx.Encoder().fit([]), "corpus is empty"),
        (lambda: lx.Encoder().fit(["", "?!"]), "None of the 2 texts has a token"),
        (lambda: lx.Encoder(min_count=3).fit(["a a"]), "Lower min_count"),
        (lambda: lx.Encoder(max_tokens=2), "counts the 2 reserved"),
        (lambda: lx.Encoder(order="alphabet"), "'first-seen'"),
        (lambda: lx.Encoder(vocabulary=["a", "a"]), "more than once"),
        (lambda: lx.Encoder(buckets=9, max_tokens=5), "buckets cannot be combined with max_tokens=5"),
        (lambda: lx.Encoder(buckets=9).decode([[3]]), "Hashing"),
        (lambda: lx.Encoder(threads=0), "threads"),
        (lambda: lx.Sequences([1, 2], [0, 3]), "offsets"),
    ],
)
def test_errors_say_what_to_change(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "tokens",
    [["<unk>", "the", "cat"], ["the", "cat", "<pad>"], ["<s>", "</s>", "the", "cat"], {"cat": 1, "the": 0}],
    ids=str,
)
def test_a_vocabulary_that_states_its_ids_keeps_them(tokens):
    ids = tokens if isinstance(tokens, dict) else {token: i for i, token in enumerate(tokens)}
    encoder = lx.Encoder(vocabulary=tokens)
    assert {token: encoder.vocabulary_[token] for token in ids} == ids
    unknown, pad = encoder.vocabulary_["<unk>"], encoder.vocabulary_["<pad>"]
    assert encoder.transform(["the shy cat", ""]).pad().tolist() == [[ids["the"], unknown, ids["cat"]], [pad] * 3]


@pytest.mark.parametrize(
    "start",
    [("[PAD]", "[UNK]"), ("", "[UNK]"), ("<PAD>", "<OOV>"), ("<pad>", "UNK"), ("_PAD", "_UNK"), ("xxpad", "xxunk")],
    ids=str,
)
def test_other_special_tokens_get_an_error_whose_remedy_works(start):
    tokens = [*start, "the", "cat"]
    with pytest.raises(ValueError, match="special tokens of its own") as caught:
        lx.Encoder(vocabulary=tokens)
    remedy = re.search(r"name its own: (.*)\. If", str(caught.value))[1]
    encoder = eval(f"lx.Encoder(vocabulary=tokens, {remedy})")
    assert encoder.transform(["the shy cat", ""]).pad().tolist() == [[2, 1, 3], [0, 0, 0]]


@pytest.mark.parametrize("word", ["_end_", "__start__", "_s_", "<br>", "end", "[1]"])
@pytest.mark.parametrize(("tokens", "ids"), [(["a", "b"], [2, 3]), (["<s>", "a", "b"], [1, 2])])
def test_appending_a_word_to_a_vocabulary_changes_no_id(tokens, ids, word):
    assert lx.Encoder(vocabulary=tokens).encode("a b") == lx.Encoder(vocabulary=[*tokens, word]).encode("a b") == ids


@pytest.mark.parametrize(
    ("token", "options"), [("</s>", {}), ("[CLS]", {}), ("<|endoftext|>", {}), ("UNK", {"reserved": ["<pad>"]})]
)
def test_a_special_token_after_plain_words_asks_which_ids_are_meant(token, options):
    tokens = ["a", "b", token]
    with pytest.raises(ValueError, match="pass a dict"):
        lx.Encoder(vocabulary=tokens, **options)
    assert lx.Encoder(vocabulary={word: i for i, word in enumerate(tokens)}, **options).encode("a b") == [0, 1]
    assert lx.Encoder(vocabulary=["<pad>", "<unk>", *tokens]).encode("a b") == [2, 3]


def test_a_plain_list_of_words_follows_the_reserved_tokens():
    words = ["pad", "unknown", "<br>", "end", "_"]
    assert lx.Encoder(vocabulary=words).vocabulary_.tokens == ["<pad>", "<unk>", *words]


@pytest.mark.parametrize(
    "analyzer",
    [
        None,
        lx.Analyzer(remove=["punctuation", "html"], min_length=2),
        lx.Analyzer(stem="english"),
        lx.Analyzer(str.split),
    ],
    ids=["plain", "cleaning", "stems", "function"],
)
@pytest.mark.parametrize("options", [{}, {"unknown": None}, {"buckets": 999}, {"vocabulary": ["hi"]}], ids=str)
def test_a_token_list_can_contain_reserved_tokens(analyzer, options):
    rows = [["<bos>", "Hi", "[EOS]"], "hi", [], ["[EOS]", "[EOS]"], ["hi", "<unk>", "hi"]]
    encoder = lx.Encoder(analyzer, reserved=["<pad>", "<unk>", "<bos>", "[EOS]"], **options)
    ids = encoder.fit_transform(rows)
    hi = encoder.vocabulary_["hi"]
    assert ids.tolist() == [[2, hi, 3], [hi], [], [3, 3], [hi, 1, hi]]
    assert encoder.fit(rows).transform(iter(rows)) == ids
    assert len(encoder.vocabulary_) == options.get("buckets", 5)
    assert not {0, 2, 3} & set(encoder.transform(["<bos> [EOS] <pad>", ["<pad>", "<BOS>"]]).values)


def test_no_ngram_crosses_a_reserved_token_and_a_list_stays_one_text(batch_size):
    batch_size(200)
    encoder = lx.Encoder(lx.Analyzer(ngrams=(1, 2)), reserved=["<pad>", "<sep>"], threads=3)
    rows = [["a", "b", "<sep>", "a"], "b a"] * 300
    assert encoder.decode(encoder.fit_transform(rows)) == ["a b a b <sep> a", "b a b a"] * 300
    (counts,) = encoder.count(rows)
    assert (counts.tokens, counts.text_counts.tolist()) == (["a", "b", "a b", "b a"], [600, 600, 300, 300])
    for bad, error in ([["new"]], ValueError), ([5], TypeError):
        with pytest.raises(error, match="ow 600 "):
            encoder.transform(rows + bad)


def test_an_encoder_from_keras_keeps_reserved_tokens_in_lists_as_plain_words(tmp_path):
    tokenizer = lx.keras.Tokenizer()
    tokenizer.fit_on_texts(["hi"])
    tokenizer.word_index = {"hi": 2}
    tokenizer.to_native().save(tmp_path / "m")
    for encoder in tokenizer.to_native(), lx.load(tmp_path / "m"), pickle.loads(pickle.dumps(tokenizer.to_native())):
        assert encoder.transform([["hi", "<unused 1>"]]).tolist() == [[2]]
        assert "reserved_in_lists" not in repr(encoder)


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "new"]), max_size=6), max_size=5),
    st.sampled_from([("<s>", "</s>"), ("<s>", None), (None, "</s>"), ("<s>", "<s>"), (None, None)]),
    st.integers(2, 9),
    st.sampled_from(["left", "right"]),
    st.sampled_from(["start", "end"]),
)
def test_truncation_keeps_start_and_end_tokens_and_the_mask_matches(rows, start_and_end, length, side, keep):
    encoder = lx.Encoder(start=start_and_end[0], end=start_and_end[1], unknown=None).fit(["a a b"])
    before, after = ([encoder.vocabulary_[token]] if token else [] for token in start_and_end)
    known = [[encoder.vocabulary_[token] for token in row if token != "new"] for row in rows]
    ids = encoder.transform(map(" ".join, rows))
    assert ids.tolist() == [before + row + after for row in known]
    room = length - len(before + after)
    truncated = [before + (row[:room] if keep == "start" else row[max(len(row) - room, 0) :]) + after for row in known]
    expected = np.array(twin.padded(truncated, length, side, keep)).astype(int).reshape(-1, length)
    for same in ids, pickle.loads(pickle.dumps(ids[::-1]))[::-1]:
        np.testing.assert_array_equal(same.pad(length, side=side, keep=keep), expected)
    np.testing.assert_array_equal(ids.one_hot(length, side=side, keep=keep).argmax(axis=2), expected)
    np.testing.assert_array_equal(ids.mask(length, side=side, keep=keep), expected != 0, strict=True)
    np.testing.assert_array_equal(ids.mask(side=side), ids.pad(side=side) != 0)


def test_start_and_end_are_reserved_and_saved(tmp_path):
    encoder = lx.Encoder(lx.Analyzer("space"), start="<s>", end="</s>", max_tokens=5)
    ids = encoder.fit_transform(["a a b </s>"] * 70_000)
    assert encoder.vocabulary_.tokens == ["<pad>", "<unk>", "<s>", "</s>", "a"]
    assert ids.tolist() == [[2, 4, 4, 1, 1, 3]] * 70_000
    encoder.save(tmp_path / "m")
    assert lx.load(tmp_path / "m").transform(["a b a"]).pad(3).tolist() == [[2, 4, 3]]
    assert lx.Encoder(buckets=9, end="</s>").transform([""]).tolist() == [[2]]
    with pytest.raises(ValueError, match="counts the start and end tokens"):
        ids.pad(1)
    with pytest.raises(TypeError, match="<s>"):
        lx.Encoder(start=True)


def test_the_mask_needs_no_padding_id():
    assert lx.Encoder(reserved=()).fit_transform(["a a", "a"]).mask().tolist() == [[True, True], [True, False]]


@pytest.mark.parametrize("options", [{"reserved": ["elm"]}, {"reserved": [], "min_count": 2}])
def test_fit_transform_of_a_generator_names_the_token_without_an_id(options):
    with pytest.raises(lx.LexarrayError, match="'elm' in row 1"):
        lx.Encoder(**options).fit_transform(iter(["oak", "oak elm"]))


@pytest.mark.parametrize("owner", [lx.Vocabulary(["oak", "elm"]), lx.Counts.of(["oak elm"])], ids=type)
def test_tokens_acts_as_a_copy_but_is_not_copied_for_each_index(owner):
    first, second = owner.tokens, owner.tokens
    first.append("ash")
    assert second == owner.tokens == ["oak", "elm"]
    owner.tokens.sort()
    del owner.tokens[0]
    assert owner.tokens == ["oak", "elm"]
    assert type(pickle.loads(pickle.dumps(owner.tokens))) is list
    reference = weakref.ref(owner.tokens)
    assert owner.tokens is reference()


def test_many_ids_convert_to_the_same_lists_as_few():
    ids = lx.Encoder().fit_transform(zipf_texts(2000, words=50))
    assert ids.tolist() == [row.tolist() for row in ids]
