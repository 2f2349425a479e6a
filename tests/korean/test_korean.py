import multiprocessing
import os
import pickle

import pytest
from support import assert_same_matrix, lexarray, run_python

import lexarray as lx
from lexarray.korean import kiwi
from lexarray.migrations import pickles_2

KIWI = lx.Korean(engine="kiwi")
KOREAN = lx.Analyzer(KIWI)


@pytest.mark.slow
def test_morphemes_are_dictionary_forms():
    first, second = KOREAN.tokens(["자연어 처리는 정말 즐거워", "즐거운 자연어 처리"])
    assert first[:5] == ["자연어", "처리", "는", "정말", "즐겁다"]
    assert second[0] == "즐겁다"
    assert second[-2:] == ["자연어", "처리"]


def test_latin_words_numbers_and_negations_are_kept():
    tokens = KOREAN.tokens(["iPhone 15는 안 좋고 못 쓰겠다 ㅋㅋㅋ!!"])[0]
    assert {"iphone", "15", "안", "못", "ㅋㅋㅋ"} <= set(tokens)
    assert not any("!" in token for token in tokens)
    assert KOREAN.replace(symbols=True).tokens(["최고!!😀"]) == [["최고", "!", "!", "😀"]]


def test_tags_and_stems():
    analyzer = lx.Analyzer(lx.Korean(lemmas=False, tags=["NN", "va"], engine="kiwi"), ngrams=(1, 2))
    assert analyzer.tokens(["처리는 정말 즐거워"]) == [["처리", "즐겁", "처리 즐겁"]]
    with pytest.raises(ValueError, match="NNG"):
        lx.Korean(tags=["Noun"])


@pytest.mark.parametrize("typed", ["ㄴ", "\u11ab"])
def test_a_stop_word_matches_however_the_consonant_is_typed(typed):
    assert KOREAN.tokens(["예쁜 꽃"]) == [["예쁘다", "ㄴ", "꽃"]]
    assert KOREAN.replace(stop_words=[typed]).tokens(["예쁜 꽃"]) == [["예쁘다", "꽃"]]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["ㅎ" * 40, "하늘" * 50_000, "\x02", "\ud800", "가\0나"], ids=range(5))
def test_unusual_texts_lose_no_letters_and_no_rows(text):
    tokens, after = KOREAN.tokens([text, "바다"])
    assert "".join(tokens).replace("하다", "하").count("하") == text.count("하")
    assert bool(tokens) == any(map(str.isalpha, text))
    assert after == ["바다"]


def test_one_thread_equals_many_and_rows_stay_aligned():
    texts = ["영화가 정말 좋았다", None, ["이미", "잘린"], "", "배우들의 연기. " * 900]
    tokens = KOREAN.tokens(texts, threads=1)
    assert tokens == KOREAN.tokens(iter(texts), threads=2)
    assert tokens[1:4] == [[], ["이미", "잘린"], []]
    assert tokens[4].count("연기") == 900
    with pytest.raises(TypeError, match="Row 1"):
        KOREAN.tokens(["가", 5], threads=2)


def test_fit_transform_analyzes_each_text_once(monkeypatch):
    real, seen = kiwi.shared_kiwi().get(), []

    class Spy:
        def tokenize(self, text, **options):
            seen.append(text)
            return real.tokenize(text, **options)

    monkeypatch.setattr(kiwi.SharedKiwi, "get", lambda self: Spy())
    lx.Vectorizer(KOREAN, threads=1).fit_transform(["하나", "둘"])
    assert seen == ["하나", "둘"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_user_words_reach_worker_processes(method):
    analyzer, texts = lx.Analyzer(lx.Korean(user_words=["렉스Array"], engine="kiwi")), ["렉스Array가 좋다"] * 3
    expected = analyzer.tokens(texts)
    assert expected[0][0] == "렉스array"
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(analyzer.tokens, [texts]).get(120) == expected


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_exits():
    code = """
        import os, lexarray as lx
        lx.Analyzer(lx.Korean(engine="kiwi")).tokens(["바다"])
        if os.fork():
            print(os.wait()[1])
    """
    assert run_python(code) == "0"


@pytest.mark.parametrize("unit", [KIWI, lx.Korean(tags=["N", "V"], engine="kiwi")])
def test_settings_are_saved_and_another_kiwi_version_is_rejected(unit, tmp_path, monkeypatch):
    texts = ["정말 즐거운 처리", "지루한 영화"]
    vectorizer = lx.Vectorizer(lx.Analyzer(unit)).fit(texts)
    vectorizer.save(tmp_path / "m")
    pickled = pickle.dumps(vectorizer)
    assert lx.load(tmp_path / "m").analyzer == vectorizer.analyzer
    monkeypatch.setattr(kiwi, "model_version", lambda: "9.9")
    for reopen in lambda: lx.load(tmp_path / "m"), lambda: pickle.loads(pickled):
        with pytest.raises(ValueError, match=r"9\.9 is installed"):
            reopen()
    assert_same_matrix(lx.load(tmp_path / "m", any_kiwi=True).transform(texts), vectorizer.transform(texts))
    monkeypatch.setenv("LEXARRAY_ANY_KIWI", "1")
    assert_same_matrix(pickle.loads(pickled).transform(texts), vectorizer.transform(texts))


@pytest.mark.slow
def test_a_command_can_accept_another_kiwi(tmp_path, monkeypatch):
    monkeypatch.setattr(kiwi, "model_version", lambda: "0.1")
    lx.Index(lx.Analyzer(lx.Korean(engine="kiwi"))).fit(["즐거운 영화"]).save(tmp_path / "m")
    assert "--any-kiwi" in lexarray("search", tmp_path / "m", "영화", fails=True)
    assert '"row": 0' in lexarray("search", tmp_path / "m", "영화", "--json", "--any-kiwi")


def test_the_name_korean_in_a_pickle_of_the_last_release_still_means_kiwi():
    old = {"attributes": {"analyzer": ["korean", "char"]}, "model": None}
    assert pickles_2.upgrade_pickle(lx.Vectorizer(), old)["attributes"]["analyzer"] == [KIWI, "char"]
