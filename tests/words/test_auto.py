"""Analyzer("auto"), and the models and commands that use it by default."""

import pickle
import re
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TRICKY, lexarray, run_python, zipf_texts

import lexarray as lx

AUTO, MORPHEMES = lx.Analyzer("auto"), lx.Analyzer(lx.Korean(engine="native"))
HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\ua960-\ua97f\uac00-\ud7ff]")
SPACED = [piece for piece in TRICKY if not re.search("[一漢々ひがカーไｶﾞ\0\ud800-\udfff\u3099\u3164]", piece)]
mixed_texts = st.lists(
    st.lists(st.sampled_from([*SPACED, " ", " ", "배송이", "좋았다"]), max_size=20).map("".join), max_size=5
)


@pytest.mark.slow
@given(
    mixed_texts, st.booleans(), st.sampled_from([(), ["digits"], ["punctuation"]]), st.sampled_from([None, "english"])
)
def test_each_word_gets_morphemes_or_words_by_its_own_script(texts, symbols, remove, stem):
    options = {"symbols": symbols, "remove": remove, "stem": stem}
    words, morphemes = lx.Analyzer(**options), MORPHEMES.replace(**options)
    clean = lx.analysis.analyzer.scheme_of(morphemes).clean

    def reference(text):
        return [token for word in clean(text).split() for token in (morphemes if HANGUL.search(word) else words)(word)]

    assert AUTO.replace(**options).tokens(texts) == list(map(reference, texts))


@pytest.mark.parametrize(
    ("text", "tokens", "with_bigrams"),
    [
        ("我用Python写。", "我 用 python 写", "我 我用 用 python 写"),
        ("タワー", "タ ワ ー", "タ タワ ワ ワー ー"),
        ("กินข้าว ก", "กิ น ข้ า ว ก", "กิน นข้ ข้า าว ก"),
        ("美國대통령은 Москва", "美 國 대통령 은 москва", "美 美國 國 대통령 은 москва"),
    ],
)
def test_scripts_without_spaces_give_characters(text, tokens, with_bigrams):
    assert (AUTO(text), AUTO.replace(char_bigrams=True)(text)) == (tokens.split(), with_bigrams.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"ngrams": (1, 2)}, {"stem": "english"}, {"min_length": 2, "stop_words": ["eat"]}]
)
@pytest.mark.parametrize("container", [list, iter, pa.array])
def test_tokens_depend_on_neither_the_batches_nor_the_other_texts(options, container, batch_size):
    english = [HANGUL.sub("", text) + "’" * (i % 2) for i, text in enumerate(zipf_texts(150))]
    texts, analyzer = [*english, *zipf_texts(40, 1), *english, "x " * 99 + "환불을", *english], AUTO.replace(**options)
    batch_size(256)
    assert analyzer.tokens(container(texts), threads=3) == list(map(analyzer, texts))


@pytest.mark.slow
def test_english_does_not_load_the_korean_model():
    code = """
        import lexarray as lx
        lx.Index().fit(["Running “shoes”", "我的猫"]).search("run"), lx.keywords(["red shoes"])
        print(lx.korean.model.read_model.cache_info().currsize)
    """
    assert run_python(code) == "0"


def test_its_options_are_checked_saved_and_pickled(tmp_path):
    nouns = AUTO.replace(korean=lx.Korean(engine="native", tags=["NN"]), char_bigrams=True)
    lx.Encoder(nouns).fit(["배송이 빠르다 fast 北京"]).save(tmp_path / "m")
    assert lx.load(tmp_path / "m").vocabulary_.tokens[2:] == ["fast", "京", "北", "北京", "배송"]
    assert lx.load(tmp_path / "m").analyzer == pickle.loads(pickle.dumps(nouns)) == nouns != AUTO
    with pytest.raises(ValueError, match='only to the unit "auto"'):
        lx.Analyzer(char_bigrams=True)
    with pytest.raises(TypeError, match='engine="native"'):
        AUTO.replace(korean=lx.Korean(engine="kiwi"))
    with pytest.raises(ValueError, match="cannot express unit='auto'"):
        lx.Encoder(AUTO).fit(["a"]).write(tmp_path / "tokenizer.json")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("환불을 요청합니다", "환불"),
        (unicodedata.normalize("NFD", "배송이 빨랐다"), "배송"),
        ("어제 Москва 여행을 갔다", "москва"),
        ("어제 Москва에 갔다", "москва"),
        ("我用Python写代码", "python"),
        ("Red running shoes", "run shoe"),
    ],
)
@pytest.mark.parametrize("others", ["Blue leather jacket", "오늘은 날씨가 좋다", "今天天气很好"])
def test_a_text_is_found_whatever_the_language_of_the_others(text, query, others):
    assert lx.Index().fit([others] * 30 + [text]).search(query, 2)[0].tolist() == [[30, -1]]


FLAGS = [
    ["--remove", "html"],
    ["--stop-words", "정말"],
    ["--min-length", "2"],
    ["--ngrams", "1-2"],
    ["--user-words", "존맛"],
]


@pytest.mark.slow
@pytest.mark.parametrize("flag", FLAGS, ids=lambda flag: flag[0])
def test_a_flag_adjusts_the_default_analyzer_of_an_index(flag, write, tmp_path):
    lexarray("index", write("in.txt", "색상은 예쁘다\n배송이 정말 빠르다\n"), "-o", tmp_path / "i.lexarray", *flag)
    index = lx.load(tmp_path / "i.lexarray")
    assert index.search(["배송", "빠른"], 2)[0].tolist() == [[1, -1], [1, -1]]
    assert "이" not in index.analyzer_("배송이")
    assert index.analyzer_ != lx.Index().fit([]).analyzer_


@pytest.mark.slow
def test_the_stop_words_flag_extends_the_default_list_for_keywords(write):
    assert lexarray("keywords", write("in.txt", "배송이 늦은 the 택배\n"), "--stop-words", "택배") == "0: 배송\n"


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "mlp", "embedding"])
def test_changing_one_option_keeps_the_rest_of_a_classifiers_default(model):
    texts, labels = ["배송이 <b>좋다</b>", "배송은 <b>싫다</b>"] * 3, [1, 0] * 3

    def analyzers(**changes):
        given = lx.Classifier(model).set_params(**changes).fit(texts, labels).front_.analyzer
        return given if isinstance(given, list) else [given]

    assert analyzers(analyzer__remove=["html"]) == [analyzer.replace(remove=["html"]) for analyzer in analyzers()]
    assert [analyzer("배송이") for analyzer in analyzers(analyzer__stop_words=["이"])] == [["배송"]]
