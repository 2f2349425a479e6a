import functools
import pickle
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE, TRICKY, assert_same_matrix, run_python
from twin_korean import Twin

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.korean import model
from lexarray.words import passes

NATIVE = lx.Analyzer(lx.Korean(engine="native"))
REVIEWS = list(lx.read(SAMPLE))
USER_WORDS = (
    ("시간낭비", "NNG"),
    ("렉스array", "NNP"),
    ("킹받", "VV"),
    ("쩌리", "VV"),
    ("은행", "NNG"),
    ("낭비하", "NNP"),
)
PARTS = [
    *"영화 가 는 을 재밌 었 다 예쁜 불 친절 깨끗 한 하고 했 쩌렸 킹받 네".split(),
    *"시간낭비 은행 나무 ㅋㅋ ㅠ 뷁 퀧 LG 전자 렉스Array 3.5 1,000 원 漢字".split(),
    *["www.a.kr", "http://", " ", " ", "...", "👩\u200d🔬"],
    *["빨라요", " 들어 ", " 나는 ", " 보고 ", "a.b@c-d.kr", "@", "#", "010-", "1234", "-", "_", "+"],
]
korean_text = st.lists(st.sampled_from(PARTS) | st.sampled_from(PARTS) | st.sampled_from(TRICKY), max_size=14).map(
    "".join
)
reference = functools.cache(Twin)


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, model.VERSION])
@given(korean_text | st.sampled_from(REVIEWS), st.sampled_from([(), USER_WORDS]), st.booleans(), st.booleans())
def test_the_kernel_matches_the_reference(
    monkeypatch, instruction_set, version, text, user_words, symbols, split_affixes
):
    monkeypatch.setattr(model, "VERSION", version)
    korean = lx.Korean(lemmas=False, user_words=user_words, split_affixes=split_affixes)
    cleaned, analyzer = unicodedata.normalize("NFC", text), lx.Analyzer(korean, lower=False, unify=(), symbols=symbols)
    expected = reference(user_words, version).morphemes(cleaned, symbols, split_affixes)
    assert scheme_of(analyzer).tagged(text) == expected
    assert analyzer(text) == [form for form, _ in expected]


def test_tokens_depend_on_no_thread_batch_or_instruction_set(instruction_set, batch_size, monkeypatch):
    texts = [f"{text}{i % 97}의 {REVIEWS[i % 7][i % 5 :]}가{i}" for i, text in enumerate(REVIEWS * 60)]
    expected = [NATIVE.tokens([text], threads=1)[0] for text in texts[::50]]
    batch_size(3000)
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", 4000)
    bigrams = NATIVE.replace(ngrams=(1, 2))
    assert NATIVE.tokens(texts, threads=4)[::50] == expected
    assert bigrams.tokens(texts, threads=4) == bigrams.tokens(NATIVE.tokens(texts, threads=1), threads=1)


@pytest.mark.parametrize("unit", ["하늘바다", "ㅋ", "a1가漢!", "\u0301", "1.", "a-", "1-", "#1", "a@"])
def test_long_text_without_spaces_loses_nothing(unit):
    tokens = lx.Analyzer(lx.Korean(lemmas=False, engine="native"), symbols=True)(unit * 100_000)
    assert "".join(tokens).count(unit[0]) == 100_000


@pytest.mark.parametrize("unit", ["korean", "auto"])
def test_every_path_chooses_the_same_analyses(batch_size, unit):
    """Ids from a cold and a warm cache, stems, n-grams and spans each reach the choice in their own way."""
    analyzer, texts = (
        lx.Analyzer(unit),
        [text for text in REVIEWS if not text.isascii()] + ["노래를 들어 봐", "가방을 들어 줘"],
    )
    expected = [analyzer(text) for text in texts]
    batch_size(500)
    encoder = lx.Encoder(analyzer, threads=3).fit(texts)
    for ids in encoder.transform(texts), encoder.transform(iter(texts)), encoder.transform(texts, spans=True):
        assert encoder.decode(ids) == list(map(" ".join, expected))
    assert analyzer.replace(stem="french").tokens(texts[-2:]) == expected[-2:]
    assert [
        row[: len(own)] for row, own in zip(analyzer.replace(ngrams=(1, 2)).tokens(texts), expected, strict=True)
    ] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("환불 문의 드립니다", ["환불", "문의", "드리다"]),
        ("재입고 문의", ["재입고", "문의"]),
        ("배송이 빨라요", ["배송", "빠르다"]),
        ("과자가 달아요", ["과자", "달다"]),
        ("빨래를 빨아요", ["빨래", "빨다"]),
        ("끈적임 없이 순해요", ["끈적이다", "순하다"]),
        ("하늘을 나는 새", ["하늘", "날다", "새"]),
        ("눈이 따가워요", ["눈", "따갑다"]),
        ("라네즈도 뷁퀧랑을 좋아해요", ["라네즈", "뷁퀧랑", "좋아하다"]),
    ],
)
def test_everyday_words_are_analyzed(text, expected):
    assert lx.Analyzer(lx.Korean(tags=["NN", "VV", "VA"]))(text) == expected


def test_neighbors_decide_between_analyses():
    content = lx.Analyzer(lx.Korean(tags=["VV"]))
    assert (content("음악을 들어요"), content("마음에 들어요")) == (["듣다"], ["들다"])


@pytest.mark.parametrize(
    ("text", "verb"),
    [
        ("서울에 사는 친구", "살다"),
        ("옷을 사는 사람", "사다"),
        ("물건을 파는 가게", "팔다"),
        ("땅을 파는 일", "파다"),
        ("냄새가 나는 방", "나다"),
        ("길을 걸어 왔다", "걷다"),
        ("전화를 걸어 봤다", "걸다"),
    ],
)
def test_a_form_of_two_verbs_gets_the_one_that_suits_the_word_before(text, verb):
    assert lx.Analyzer(lx.Korean(tags=["VV"]))(text)[0] == verb


def test_an_address_is_one_token():
    assert lx.Korean(tags=["W"]).pos(
        "a.b+c@shop.co.kr로 010-1234-5678이나 1588-1234 #맛집_추천 @mina_k님 C# 3-1 a@b"
    ) == [
        ("a.b+c@shop.co.kr", "W_EMAIL"),
        ("010-1234-5678", "W_SERIAL"),
        ("1588-1234", "W_SERIAL"),
        ("#맛집_추천", "W_HASHTAG"),
        ("@mina_k", "W_MENTION"),
    ]


@pytest.mark.parametrize("unit", ["korean", "auto"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_user_word_may_have_spaces(unit, form):
    korean = lx.Korean(user_words=["갤럭시 Z 플립", "자연어 처리"], tags=["NN"])
    analyzer = lx.Analyzer(korean) if unit == "korean" else lx.Analyzer("auto", korean=korean)
    text = unicodedata.normalize(form, "갤럭시 z 플립으로 자연어 처리를 했고 처리 공부")
    encoder = lx.Encoder(analyzer).fit([text])
    assert analyzer(text) == ["갤럭시 z 플립", "자연어 처리", "처리", "공부"]
    assert korean.nouns(text) == ["갤럭시 Z 플립", "자연어 처리", "처리", "공부"]
    assert [
        unicodedata.normalize("NFC", text[start:end]) for start, end in encoder.transform([text], spans=True).spans
    ] == analyzer(text)


def test_a_token_list_is_not_analyzed_again():
    analyzer = NATIVE.replace(stop_words=["뺄"], min_length=1)
    assert analyzer.tokens([["영화가", "뺄", "좋았다"], "영화가 \x01좋다"]) == [
        ["영화가", "좋았다"],
        ["영화", "가", "좋다", "다"],
    ]


def test_lengths_and_stems_apply_to_morphemes():
    assert NATIVE.replace(min_length=2, stem="english")("Running을 좋아하는 사람") == ["run", "좋아하다", "사람"]


def test_a_user_verb_contracts_with_its_endings():
    assert lx.Korean(user_words=[("뷁꾸리다", "VV")], engine="native").morphs("뷁꾸렸다") == ["뷁꾸리다", "었", "다"]


def test_a_longer_known_word_survives_a_user_word_inside_it():
    assert lx.Korean(user_words=["대학"], engine="native").nouns("대학교에 간다") == ["대학교"]


def test_the_model_version_is_saved(tmp_path, monkeypatch):
    vectorizer = lx.Vectorizer(lx.Analyzer(lx.Korean(user_words=[("기다다", "VV")], engine="native"))).fit(REVIEWS)
    vectorizer.save(tmp_path / "m")
    pickled = pickle.dumps(vectorizer)
    with monkeypatch.context() as later:
        later.setattr(model, "VERSION", 3)
        for restored in lx.load(tmp_path / "m"), pickle.loads(pickled):
            assert restored.analyzer == vectorizer.analyzer
            assert_same_matrix(restored.transform(REVIEWS), vectorizer.transform(REVIEWS))
        from_the_future = pickle.dumps(lx.Korean(engine="native"))
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        pickle.loads(from_the_future)


def test_the_native_engine_needs_no_kiwi_and_is_suggested_if_kiwi_is_missing():
    code = """
        import sys
        sys.modules["kiwipiepy"] = None
        import lexarray as lx
        try:
            lx.Analyzer(lx.Korean(engine="kiwi"))("바다")
        except ModuleNotFoundError as error:
            print("built-in engine" in str(error), len(lx.Analyzer("korean")("바다가")))
    """
    assert run_python(code) == "True 2"


def test_the_model_is_small():
    assert model.path_of(model.VERSION).stat().st_size <= 12_000_000


def test_word_vectors_are_trained_on_morphemes_by_default():
    vectors = lx.train_vectors(iter(["영화가 좋다", "good movie"]), min_count=1, epochs=1)
    assert set(vectors.words) == {"영화", "가", "좋다", "다", "good", "movie"}
