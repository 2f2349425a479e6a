"""Keywords, against scikit-learn and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from sklearn.feature_extraction.text import TfidfVectorizer
from support import noisy_topics, zipf_texts

import lexarray as lx
from lexarray import _core


def words(found):
    return [word for word, _ in found]


@given(st.lists(st.lists(st.integers(-1, 4), max_size=30), max_size=6), st.integers(1, 9))
def test_the_largest_cells_equal_a_stable_sort(rows, k):
    offsets = np.cumsum([0, *map(len, rows)])
    values = np.array([value for row in rows for value in row], np.float32)
    best, ends = _core.largest(values, offsets, k, 2)
    for index, row in enumerate(rows):
        expected = [column for column in sorted(range(len(row)), key=lambda column: -row[column]) if row[column] > 0]
        assert (best[ends[index] : ends[index + 1]] - offsets[index]).tolist() == expected[:k]


def test_a_texts_weights_are_its_sublinear_tf_idf():
    texts, peer = noisy_topics(60, 3, 0)[0], TfidfVectorizer(sublinear_tf=True)
    for found, cells in zip(lx.keywords(texts, k=4), peer.fit_transform(texts).toarray(), strict=True):
        assert [weight for _, weight in found] == pytest.approx(sorted(cells)[::-1][:4])
        assert [weight for _, weight in found] == pytest.approx(
            [cells[peer.vocabulary_[word]] for word in words(found)]
        )


def test_a_labels_weights_are_the_root_of_the_likelihood_ratio():
    texts, labels = noisy_topics(300, 3, 0)
    found = lx.keywords(iter(texts), labels, k=8)
    assert list(found) == [0, 1, 2]
    assert found == lx.keywords(texts, np.eye(3)[labels], k=8, threads=1)
    for label, pairs in found.items():
        for word, weight in pairs:
            table = np.bincount([2 * (word in text) for text in texts] + (labels == label)).reshape(2, 2)
            assert weight**2 == pytest.approx(chi2_contingency(table, False, "log-likelihood")[0], rel=1e-5)
            assert table[1, 1] / table[:, 1].sum() > table[1, 0] / table[:, 0].sum()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It wasn't the <b>soup</b> that she didn't like in 1999, but all of the other soup", ["soup", "like"]),
        ("배우들의 연기가 정말 좋았고 연기는 5G 시대였다", ["연기", "5g", "배우", "시대"]),
        ("Le chat est dans la maison avec le chat", ["chat", "maison"]),
        ("Der Hund ist nicht in dem Haus", ["haus", "hund"]),
        ("北京<br />\n北京。", ["北京"]),
    ],
)
def test_function_words_are_not_keywords(text, expected):
    assert [words(found) for found in lx.keywords([text, "", None])] == [expected, [], []]


def test_an_explicit_analyzer_disables_the_default_filters():
    assert words(lx.keywords(["the 1 the 1"], k=3, analyzer=lx.Analyzer(ngrams=(1, 2)))[0]) == ["1", "the", "the 1"]


def test_a_text_may_have_several_labels_or_none():
    found = lx.keywords(["rain wind", "rain sun", "sun", "snow", "fog"], [["wet"], ["wet", "hot"], ["hot"], None, ""])
    assert {label: words(pairs) for label, pairs in found.items()} == {"hot": ["sun"], "wet": ["rain", "wind"]}


@pytest.mark.parametrize(("labels", "message"), [(["a", "a"], "two labels or more"), (["a"], "2 texts and 1 labels")])
def test_too_few_or_mismatched_labels_are_an_error(labels, message):
    with pytest.raises(ValueError, match=message):
        lx.keywords(["rain", "sun"], labels)


def test_no_texts_and_no_words_give_nothing():
    assert (lx.keywords([]), lx.keywords(["the"]), lx.keywords(["", "the"], [0, 1])) == ([], [[]], {0: [], 1: []})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Soup at https://www.a.com/x?y=1, www.b.org, (shop.co.kr/hot) or me@mail.net", "soup"),
        ('<a href="http://a.com">Soup</a> 맛집http://a.kr/x에서', "soup 맛집"),
        ("IL-6, C++ and C# on an RTX-4090 or GPT-3.5", "il-6 c++ c# rtx-4090 gpt-3.5"),
        ("AT&amp;T sent an X-ray by e-mail to well-known soup.Tea", "at&t sent x-ray e-mail well known soup tea"),
        ("IL-6가 C++과 ＲＴＸ4090을", "il-6 c++ rtx4090"),
        ("It'll be what'd've ain't there're y'all mustn't dog's", "dog's"),
        ("zqxbxqz", "zqxbxqz"),
    ],
)
def test_links_and_contractions_go_and_codes_stay_whole(text, expected):
    assert set(words(lx.keywords([text], k=20)[0])) == set(expected.split())


@pytest.mark.parametrize(
    ("text", "stop_words", "expected"),
    [
        ("New  York, new yorkers", ["new york"], ["new", "new yorkers", "yorkers"]),
        ("Terms of Service; good service", ["terms of service"], ["good", "good service", "service"]),
        ("고객 센터가 최고. 고객센터의 응대", ["고객 센터", "고객센터"], ["응대", "최고"]),
        ("C++ code", ["C++"], ["code"]),
    ],
)
def test_a_stop_phrase_is_left_out_with_its_words(text, stop_words, expected):
    assert sorted(words(lx.keywords([text], analyzer={"stop_words": stop_words, "ngrams": (1, 2)})[0])) == expected


@pytest.mark.parametrize("analyzer", [{"ngrams": (2, 3)}, lx.Analyzer(ngrams=(2, 3), stop_words="english")])
def test_phrases_cross_no_punctuation_and_no_dropped_word(analyzer):
    texts = ["Hot green tea. Cold soup, bread and butter\nrice", "", "cake", "Well-known of shops", None]
    assert [sorted(words(found)) for found in lx.keywords(texts, analyzer=analyzer)] == [
        ["cold soup", "green tea", "hot green", "hot green tea"], [], [], ["well known"], [],
    ]  # fmt: skip
    assert words(lx.keywords([["red", "tea"]], analyzer=analyzer)[0]) == ["red tea"]
    assert lx.keywords([], analyzer=analyzer) == []


def test_korean_phrases_are_adjacent_nouns():
    assert words(lx.keywords(["배송이 빠르고 포장 상태도 최고"], analyzer={"ngrams": (2, 2)})[0]) == ["포장 상태"]


def test_with_random_labels_no_word_reaches_three():
    texts = zipf_texts(4000)
    for seed in range(3):
        found = lx.keywords(texts, np.random.default_rng(seed).integers(5, size=len(texts)), analyzer=lx.Analyzer())
        assert 1.5 < max(weight for pairs in found.values() for _, weight in pairs) < 3


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["a-", "-a", "a.", "a1", "a@", "a+", "1,", "a1\n", "www."])
def test_a_long_run_of_code_characters_finishes(piece):
    assert "soup" in words(lx.keywords([f"{piece * 200_000}é soup"])[0])
