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
]
korean_text = st.lists(st.sampled_from(PARTS) | st.sampled_from(PARTS) | st.sampled_from(TRICKY), max_size=14).map(
    "".join
)
twin = functools.cache(Twin)


@given(korean_text, st.sampled_from([(), USER_WORDS]), st.booleans(), st.booleans())
def test_the_kernel_equals_its_twin(text, user_words, symbols, split_affixes):
    korean = lx.Korean(lemmas=False, user_words=user_words, engine="native", split_affixes=split_affixes)
    cleaned, analyzer = unicodedata.normalize("NFC", text), lx.Analyzer(korean, lower=False, unify=(), symbols=symbols)
    expected = twin(user_words).morphemes(cleaned, symbols, split_affixes)
    assert scheme_of(analyzer).tagged(text) == expected
    assert analyzer(text) == [form for form, _ in expected]


def test_tokens_depend_on_no_thread_batch_or_instruction_set(instruction_set, batch_size, monkeypatch):
    texts = [f"{text}{at % 97}의 {REVIEWS[at % 7][at % 5 :]}가{at}" for at, text in enumerate(REVIEWS * 60)]
    expected = [NATIVE.tokens([text], threads=1)[0] for text in texts[::50]]
    batch_size(3000)
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", 4000)
    bigrams = NATIVE.replace(ngrams=(1, 2))
    assert NATIVE.tokens(texts, threads=4)[::50] == expected
    assert bigrams.tokens(texts, threads=4) == bigrams.tokens(NATIVE.tokens(texts, threads=1), threads=1)


@pytest.mark.parametrize("unit", ["하늘바다", "ㅋ", "a1가漢!", "\u0301", "1."])
def test_long_text_without_spaces_loses_nothing(unit):
    tokens = lx.Analyzer(lx.Korean(lemmas=False, engine="native"), symbols=True)(unit * 100_000)
    assert "".join(tokens).count(unit[0]) == 100_000


def test_a_token_list_is_not_analysed_again():
    analyzer = NATIVE.replace(stop_words=["뺄"], min_length=1)
    assert analyzer.tokens([["영화가", "뺄", "좋았다"], "영화가 \x01좋다"]) == [
        ["영화가", "좋았다"],
        ["영화", "가", "좋다", "다"],
    ]


def test_lengths_and_stems_apply_to_morphemes():
    assert NATIVE.replace(min_length=2, stem="english")("Running을 좋아하는 사람") == ["run", "좋아하다", "사람"]


def test_a_users_verb_merges_with_its_endings():
    assert lx.Korean(user_words=[("뷁꾸리다", "VV")], engine="native").morphs("뷁꾸렸다") == ["뷁꾸리다", "었", "다"]


def test_a_longer_known_word_survives_a_user_word_inside_it():
    assert lx.Korean(user_words=["대학"], engine="native").nouns("대학교에 간다") == ["대학교"]


def test_it_is_saved_with_its_version(tmp_path, monkeypatch):
    vectorizer = lx.Vectorizer(lx.Analyzer(lx.Korean(user_words=[("기다다", "VV")], engine="native"))).fit(REVIEWS)
    vectorizer.save(tmp_path / "m")
    pickled = pickle.dumps(vectorizer)
    with monkeypatch.context() as later:
        later.setattr(model, "VERSION", 2)
        for again in lx.load(tmp_path / "m"), pickle.loads(pickled):
            assert again.analyzer == vectorizer.analyzer
            assert_same_matrix(again.transform(REVIEWS), vectorizer.transform(REVIEWS))
        from_the_future = pickle.dumps(lx.Korean(engine="native"))
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        pickle.loads(from_the_future)


def test_it_needs_no_kiwi_and_is_offered_in_its_place():
    code = """
        import sys
        sys.modules["kiwipiepy"] = None
        import lexarray as lx
        try:
            lx.Analyzer("korean")("바다")
        except ModuleNotFoundError as error:
            print('engine="native"' in str(error), len(lx.Korean(engine="native").morphs("바다가")))
    """
    assert run_python(code) == "True 2"


def test_the_model_is_small():
    assert model.path_of(model.VERSION).stat().st_size <= 10**7


def test_word_vectors_take_morphemes_for_korean_alone():
    korean = [text for text in REVIEWS if not text.isascii()]
    assert lx.train_vectors(iter(korean), min_count=1, epochs=1).analyzer == NATIVE
    for texts in [text for text in REVIEWS if text.isascii()], [text.split() for text in korean]:
        assert lx.train_vectors(texts, min_count=1, epochs=1).analyzer == lx.Analyzer()
