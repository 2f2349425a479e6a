"""If a reader can see the query in a text, that text is found, and exact matches rank first."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import zipf_texts
from twin_search import partial_tokens

import lexarray as lx
from lexarray.search.index_model import DEFAULT_ANALYZER
from lexarray.search.partial_scheme import partial_scheme
from lexarray.words import passes

PIECES = [
    *"aAiIsSzZ09-_./&',+#(@ ",
    *"éÉßŒЙжΣ가나힣ㅋ北の€😀—’…，Ａﬁ\u0301\u200d\u064e\x01\x03\xa0",
    "the",
    "WHO",
    "ing",
    "  ",
]
odd_texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
WORDS = """
    the WHO a I it's running dogs Café hôpital Straße C++ C# RTX-4090 max_retry_count 3.5 (see) :) & 😀 € Москва λόγος
    삼성전자가 약 을 그 것 수도 있다 ㅋㅋ LG전자 3월에 #맛집 010-1234-5678 a@b.co 北京 我 これは タワー ข้าว मुझे كِتَاب
""".split()
FILLER = ["Nothing to see", "날씨가 좋다", "Green tea and coffee"]


@given(st.lists(odd_texts, max_size=4), st.booleans(), st.sampled_from([{}, {"min_length": 3, "stem": None}]))
def test_the_tokens_equal_the_twin(texts, is_query, changes):
    analyzer = DEFAULT_ANALYZER.replace(**changes)
    scheme, expected = partial_scheme(analyzer, is_query), [partial_tokens(text, analyzer, is_query) for text in texts]
    # The fast path leaves out a word before a full stop or comma, which the analyzer has as a word anyway.
    for rows in texts, pd.Series(texts, dtype="string[pyarrow]"):
        for text, found, own in zip(texts, passes.tokens(rows, scheme, 1), expected, strict=True):
            words = analyzer(text)
            assert [token for token in found if token not in words] == [token for token in own if token not in words]


@given(
    st.lists(
        st.lists(st.sampled_from(WORDS) | odd_texts, min_size=1, max_size=8).map(" ".join), min_size=1, max_size=6
    ),
    st.data(),
)
def test_any_word_of_a_text_finds_it(texts, data):
    index, row = lx.Index().fit(texts), data.draw(st.integers(0, len(texts) - 1))
    for word in texts[row].split():
        if any(unicodedata.category(char)[0] in "LNPS" for char in word):
            assert row in index.search(word, len(texts))[0], word


@given(st.lists(st.text("가나다약을수도 ", min_size=1, max_size=12), min_size=1, max_size=6), st.data())
def test_any_run_of_syllables_finds_its_text_with_or_without_spaces(texts, data):
    start = data.draw(st.integers(0, len(texts[0]) - 1))
    if (query := texts[0][start : start + data.draw(st.integers(1, 6))]).strip():
        assert (lx.Index().fit(texts).search([query, query.replace(" ", "")], 6)[0] == 0).any(axis=1).all()


@pytest.mark.parametrize(
    ("query", "ranked"),
    [
        ("삼성", ["삼성이 실적을 발표했다", "삼성전자가 실적을 발표했다"]),
        ("LG", ["LG 냉장고", "LG전자 냉장고"]),
        ("크림", ["크림 추천", "시카크림 추천"]),
        ("돼지고기", ["돼지고기를 구웠다", "돼지 고기를 구웠다"]),
        ("수분앰플", ["수분 앰플 추천", "수분 크림 추천"]),
        ("약", ["식후에 약을 먹었다", "식당을 예약했다"]),
        ("수도", ["한국의 수도는 서울", "그럴 수도 있다"]),
        ("달러", ["환율은 100달러"]),
        ("WHO", ["The WHO issued a warning", "The man who issued a warning"]),
        ("who", ["The WHO issued a warning", "The man who issued a warning"]),
        ("AS", ["AS 접수", "As good as new"]),
        ("a/s", ["AS 접수"]),
        ("vitamin A", ["Take vitamin A daily", "Vitamin C is a vitamin"]),
        ("to be or not to be", ["To be, or not to be"]),
        ("C++", ["Learn C++ in a week", "C for C programmers"]),
        ("C#", ["C#으로 만든 게임", "C++ or C"]),
        ("RTX-4090", ["RTX-4090 card", "RTX4090 card", "RTX-4080 card"]),
        ("rtx4090", ["RTX4090 card", "RTX-4090 card", "RTX-4080 card"]),
        ("SM-G991N", ["SM-G991N을 샀다", "SM-N991G를 샀다"]),
        ("01012345678", ["연락처 010-1234-5678"]),
        ("retry", ["retry limit", "max_retry_count limit"]),
        ("server", ["the HTTPServer class"]),
        ("email", ["email me", "e-mail me"]),
        ("cafe", ["cafe society", "café society"]),
        ("cafés", ["café society", "cafe society"]),
        ("hôpital", ["L'hôpital est loin"]),
        ("lodz strasse", ["Łódź Straße"]),
        ("كتاب", ["كِتَاب"]),
        ("👍", ["Nice👍🏽"]),
    ],
)
def test_a_visible_query_is_found_and_exact_matches_rank_first(query, ranked):
    index = lx.Index(keep_texts=True).fit([*reversed(ranked), *FILLER])
    assert [hit.text for hit in index.hits(query)][: len(ranked)] == ranked


def test_an_index_of_only_function_words_finds_them():
    assert lx.Index().fit(["the", "who", "who"]).search("who", 3)[0].tolist() == [[1, 2, -1]]


def test_partial_matches_follow_the_default_analyzer_unless_chosen():
    def finds(*arguments, **options):
        return bool(lx.Index(*arguments, **options).fit(["max_retry"]).hits("retry"))

    assert [finds(), finds({"stem": "german"}), finds("word", partial_matches=True)] == [True] * 3
    assert [finds(partial_matches=False), finds("word")] == [False] * 2
    with pytest.raises(ValueError, match="needs words or morphemes"):
        lx.Index("char", partial_matches=True)


@pytest.mark.slow
def test_threads_and_segments_change_no_result_or_byte(tmp_path):
    rng = np.random.default_rng(0)
    texts = [f"{text} {' '.join(rng.choice(WORDS, 5))}" for text in zipf_texts(9000)] + ["가나-a " * 9000]
    one, three = (lx.Index(threads=threads).fit(texts) for threads in (1, 3))
    one.save(tmp_path / "one"), three.save(tmp_path / "three")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()
    queries, parts = [*WORDS, *texts[:50]], lx.Index().fit(texts[:8000]).add(texts[8000:])
    everything = one.search(queries, len(texts))
    for index in one, parts, lx.load(tmp_path / "one"):
        assert all(map(np.array_equal, index.search(queries), (array[:, :10] for array in everything)))
