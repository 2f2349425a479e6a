"""lx.duplicates against exact Jaccard similarities."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import any_text, noisy_topics, zipf_texts

import lexarray as lx

WORDS = lx.Analyzer("space")


def shingles(text, n=5):
    text = " ".join(WORDS(text))
    return {text[start : start + n] for start in range(max(len(text) - n, 0) + 1)}


def jaccard(one, other, n=5):
    one, other = shingles(one, n), shingles(other, n)
    return len(one & other) / len(one | other)


def edited_to(text, threshold, random):
    """Changes letters for as long as the copy stays similar enough."""
    copy = text
    for _ in range(20):
        at = random.integers(len(text))
        if jaccard(text, changed := copy[:at] + "ж" * (at % 3) + copy[at + 1 + at % 7 :]) >= threshold:
            copy = changed
    return copy


@given(st.lists(any_text, min_size=1, max_size=4), st.data(), st.sampled_from([0.3, 0.8, 1]), st.integers(1, 6))
def test_every_match_is_true_and_clear_ones_are_found(parts, data, threshold, n):
    texts = data.draw(st.lists(st.lists(st.sampled_from(parts), max_size=4).map("".join), max_size=8))
    found = lx.duplicates(texts, threshold=threshold, ngram=n)
    assert found.dtype == np.int64
    for row, match in enumerate(found.tolist()):
        similarities = [jaccard(texts[row], text, n) for text in texts[:row]]
        assert match == -1 or similarities[match] >= threshold
        skipped = similarities if match == -1 else similarities[:match]
        assert max(skipped, default=0) < min(threshold + 0.15, 1)


@pytest.mark.slow
@pytest.mark.parametrize(("threshold", "length"), [(0.8, 3), (0.8, 12), (0.5, 12), (0.3, 5), (0.9, 12)])
def test_99_percent_of_pairs_at_the_threshold_are_found(threshold, length):
    random = np.random.default_rng(0)
    texts = ["".join(row) for row in random.choice(list("abcdefghijklmnopqrstuvwxyz  "), (800, 6 * length))]
    copies = [edited_to(text, threshold, random) for text in texts]
    assert np.mean(lx.duplicates(copies, texts, threshold=threshold) == np.arange(800)) >= 0.99
    assert np.mean(lx.duplicates(texts + copies, threshold=threshold)[800:] == np.arange(800)) >= 0.99


@pytest.mark.slow
@pytest.mark.parametrize("against_others", [False, True])
def test_texts_from_one_template_do_not_hide_each_others_matches(against_others):
    random, template = np.random.default_rng(0), " ".join(noisy_topics(3, 2, 0)[0])
    texts = [f"{template} {''.join(row)}" for row in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (5000, 40))]
    assert 0.65 < jaccard(*texts[:2]) < 0.75
    copies = [edited_to(text, 0.8, random) for text in texts[-300:]]
    found = lx.duplicates(copies, texts) if against_others else lx.duplicates(texts + copies)[5000:]
    assert np.mean(found == np.arange(4700, 5000)) >= 0.99


@pytest.mark.parametrize("suffix", ["", " {}"], ids=["exact", "near"])
def test_many_copies_all_match_the_first(suffix):
    text = noisy_topics(1, 2, 0)[0][0] + suffix
    assert lx.duplicates([text.format(row) for row in range(20_000)]).tolist() == [-1] + [0] * 19_999


def test_short_and_repetitive_texts_are_compared_exactly():
    codes = [f"{number:05}" for number in range(100_000)]
    assert (lx.duplicates(codes) == -1).all()
    assert lx.duplicates(["", "a", "\0a", " ", None, "A", "ㅋ" * 5000, "ㅋ" * 6]).tolist() == [
        -1,
        -1,
        -1,
        0,
        0,
        1,
        -1,
        6,
    ]


def test_texts_are_not_compared_with_each_other_if_others_are_given():
    assert lx.duplicates(["warm soup", "warm soup", "tea"], ["rice", "TEA", "tea"]).tolist() == [-1, -1, 1]
    assert lx.duplicates(["tea", "tea"], []).tolist() == [-1, -1]
    assert lx.duplicates([], ["tea"]).tolist() == lx.duplicates([]).tolist() == []


def test_the_result_does_not_depend_on_threads():
    texts = zipf_texts(6000, length=12)
    found = lx.duplicates(texts, threads=1, threshold=0.5)
    assert found.max() > 0
    np.testing.assert_array_equal(lx.duplicates(texts, threads=4, threshold=0.5), found)


def test_every_kind_of_texts_is_accepted():
    others = pd.Series(["cold tea", "warm soup"], index=[7, 3])
    assert lx.duplicates(iter([["Warm", "soup"], ["rice"]]), others).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": 80}, "from 0.3 to 1"),
        ({"ngram": 0}, "ngram must be"),
        ({"others": "tea"}, "Wrap it in a list"),
        ({"others": [("a title", "and its body")] * 2}, "Join each row"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(lx.LexarrayError, match=message):
        lx.duplicates(["tea"], **arguments)
