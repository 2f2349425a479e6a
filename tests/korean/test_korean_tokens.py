"""The tokens that both engines must give."""

import pytest

import lexarray as lx
from lexarray.korean import kiwi

both_engines = pytest.mark.parametrize("engine", ["kiwi", "native"])


def tokens(text, engine, stop_words=(), **options):
    return lx.Analyzer(lx.Korean(engine=engine, **options), stop_words=stop_words)(text)


@both_engines
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("불친절하고 지루하다", ["불친절하다", "지루하다"]),
        ("불만족", ["불만족"]),
        ("비정규직", ["비정규직"]),
        ("무의미한 재개발", ["무의미하다", "재개발"]),
        ("깨끗한 화면", ["깨끗하다", "화면"]),
        ("사랑스러운 배우", ["사랑스럽다", "배우"]),
        ("열심히 공부했다", ["공부"]),
        ("LG전자 주가", ["lg전자", "주가"]),
    ],
)
def test_nouns_and_adjectives_keep_their_meaning(engine, text, expected):
    assert tokens(text, engine, tags=["NN", "VA"]) == expected


@both_engines
def test_the_finer_split_is_an_option(engine):
    assert tokens("깨끗한 비정규직", engine, split_affixes=True, lemmas=False) == ["깨끗", "하", "ㄴ", "비", "정규직"]


@pytest.mark.slow
@both_engines
@pytest.mark.parametrize(
    ("user_words", "text", "expected"),
    [
        (["시간낭비"], "제발 시간낭비하지 마시라", ("시간낭비", "NNP")),
        ([("킹받다", "VV")], "진짜 킹받는다", ("킹받다", "VV")),
        ({"핵노잼": "NNG"}, "완전 핵노잼이다", ("핵노잼", "NNG")),
        ([("뷁듣다", "VV-I")], "노래를 뷁들었다", ("뷁듣다", "VV")),
    ],
    ids=["noun", "verb", "dict", "irregular"],
)
def test_a_user_word_is_not_split(engine, user_words, text, expected):
    assert expected in lx.Korean(user_words=user_words, engine=engine).pos(text)


@pytest.mark.slow
@both_engines
def test_a_user_word_matches_in_any_letter_case(engine):
    assert tokens("렉스ARRAY와 렉스array", engine, user_words=["렉스Array"], tags=["N"]) == ["렉스array"] * 2


@pytest.mark.slow
@both_engines
def test_a_stem_as_stop_word_removes_its_verb_but_not_a_similar_noun(engine):
    assert tokens("바다가 있다", engine, ["있", "바", "가", "다"]) == ["바다"]


@both_engines
def test_morphs_nouns_and_pos_have_konlpys_shapes(engine):
    korean, text = lx.Korean(engine=engine), "나는 NASA 영화를 봤다."
    assert korean.morphs(text) == ["나", "는", "NASA", "영화", "를", "보다", "었", "다", "."]
    assert (korean.nouns(text), korean.pos(text)[3], korean.pos("")) == (["나", "영화"], ("영화", "NNG"), [])
    with pytest.raises(TypeError, match="one text"):
        korean.morphs([text])


@both_engines
def test_the_korean_stop_words_keep_negation(engine):
    found = tokens("이 영화는 안 좋고 못 보겠고 재미가 없고 좋지 않고 명작이 아니다", engine, "korean")
    assert {"안", "못", "없다", "않다", "아니다", "영화"} <= set(found) - {"는", "고", "가"} == set(found)


def test_the_english_stop_words_keep_negation():
    assert (
        lx.Analyzer(stop_words="english")("It is not the film, and I don't, no never")
        == "not film don't no never".split()
    )


@pytest.mark.slow
def test_a_kiwi_that_is_no_longer_used_is_freed():
    for word in "하나둘", "셋넷":
        korean = lx.Korean(user_words=[word], engine="kiwi")
        assert word == lx.Analyzer(korean)(f"{word}이다 LG")[0] == korean.morphs(f"{word}이다")[0]
    assert {words[0][0] for words, _ in kiwi._instances if words} & {"하나둘", "셋넷"} == {"셋넷"}
