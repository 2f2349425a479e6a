"""Pairs, truncation, windows and blocks, beside plain Python."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexarray as lx

WORDS = list("abcdefgh")
START, END, PAD = 2, 3, 0
texts = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
pairs = st.lists(st.tuples(texts, texts), min_size=1, max_size=5)
sides, keeps = st.sampled_from(["left", "right"]), st.sampled_from(["start", "end"])


@pytest.fixture(scope="module")
def encoder():
    return lx.Encoder(vocabulary=WORDS, start="<s>", end="</s>")


def bare(encoder, text):
    return encoder.encode(text)[1:-1]


def longest_first(first, second, room, keep):
    """Removes one id at a time from the longer text. Between equals, from the one that began shorter, or the first."""
    texts, loser = [list(first), list(second)], int(len(first) > len(second))
    while sum(map(len, texts)) > room:
        longer = loser if len(texts[0]) == len(texts[1]) else int(len(texts[1]) > len(texts[0]))
        texts[longer].pop(-1 if keep == "start" else 0)
    return texts


@given(pairs, st.integers(3, 20), sides, keeps)
def test_pairs_are_truncated_longest_first_and_keep_their_special_tokens(encoder, pairs, length, side, keep):
    ids = encoder.transform(*zip(*pairs, strict=True))
    inputs = ids.inputs(length, side=side, keep=keep)
    for row, (first, second) in enumerate(pairs):
        first, second = longest_first(bare(encoder, first), bare(encoder, second), length - 3, keep)
        expected = {
            "input_ids": [START, *first, END, *second, END],
            "attention_mask": [1] * (len(first) + len(second) + 3),
            "token_type_ids": [0] * (len(first) + 2) + [1] * (len(second) + 1),
        }
        for name, own in expected.items():
            padding = [PAD] * (length - len(own))
            assert inputs[name][row].tolist() == (padding + own if side == "left" else own + padding)
        truncated = ids.truncate(length, keep=keep)[[row]]
        assert truncated.values.tolist() == expected["input_ids"]
        assert truncated.type_ids.tolist() == expected["token_type_ids"]
        assert truncated.sequence_ids.tolist() == [-1, *[0] * len(first), -1, *[1] * len(second), -1]
    assert np.array_equal(ids.pad(length, side=side, keep=keep), inputs["input_ids"])
    assert np.array_equal(ids.mask(length, side=side), inputs["attention_mask"])
    assert {array.dtype for array in inputs.values()} == {np.dtype(np.int64)}


@given(pairs, st.integers(1, 6), st.integers(0, 4), keeps)
def test_windows_repeat_the_first_text_and_cover_the_second(encoder, pairs, extra, overlap, keep):
    length = 3 + max(len(first.split()) for first, _ in pairs) + overlap + extra
    windows = encoder.transform(*zip(*pairs, strict=True)).windows(length, overlap, keep=keep)
    expected, step = [], 1 if keep == "start" else -1
    for row, (first, second) in enumerate(pairs):
        first, second = bare(encoder, first), bare(encoder, second)[::step]
        room = length - 3 - len(first)
        for begin in range(0, len(second) + 1, room - overlap):
            expected.append((row, [START, *first, END, *second[begin : begin + room][::step], END]))
            if begin + room >= len(second):
                break
    assert list(zip(windows.rows.tolist(), windows.tolist(), strict=True)) == expected
    assert windows[::-1].rows.tolist() == [row for row, _ in expected][::-1]


def test_windows_that_cannot_advance_are_refused(encoder):
    with pytest.raises(lx.LexarrayError, match="overlap must be an integer from 0 to 2"):
        encoder.transform(["a b"]).windows(5, 3)
    with pytest.raises(lx.LexarrayError, match="first text of row 1 and the special tokens take 7 of 8"):
        encoder.transform(["a", "a b c d"], ["a b c d e", "a b"]).windows(8, 1)


def test_one_text_has_no_type_ids_unless_the_model_takes_them(encoder):
    assert list(encoder.transform(["a b"]).inputs()) == ["input_ids", "attention_mask"]
    assert encoder.transform([], []).inputs()["token_type_ids"].shape == (0, 0)


def test_pairs_need_a_second_text_for_each(encoder):
    with pytest.raises(lx.LexarrayError, match=r"1 texts and 2 pairs.*\[query\] \* len"):
        encoder.transform(["a"], ["b", "c"])
    with pytest.raises(lx.LexarrayError, match="One string is not a list"):
        encoder.transform(["a"], "b")


@pytest.mark.parametrize("dropped", [START, END, 4])
def test_filtering_pairs_keeps_each_id_with_its_type(encoder, dropped):
    ids = encoder.transform(["a b", "c a"], ["a d e", ""])
    mask = ids.values != dropped
    kept = ids.keep(mask)
    assert kept.type_ids.tolist() == ids.type_ids[mask].tolist()
    assert kept.inputs()["token_type_ids"][kept.mask()].tolist() == ids.type_ids[mask].tolist()


def test_pickled_pairs_name_no_internal_class(encoder):
    windows = encoder.transform(["a b"], ["c d e f"]).windows(7)
    data = pickle.dumps(windows)
    assert b"lexarray." not in data
    assert pickle.loads(data).inputs(6)["token_type_ids"].tolist() == windows.inputs(6)["token_type_ids"].tolist()
    assert pickle.loads(data).rows.tolist() == [0, 0]


def test_blocks_join_the_rows_and_drop_the_remainder(encoder):
    ids = encoder.transform(["a b", "c"])
    assert ids.blocks(3).tolist() == [[START, 4, 5], [END, START, 6]]
    assert ids.blocks(100).shape == (0, 100)
