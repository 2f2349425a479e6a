import pickle
import unicodedata

import pytest
from sklearn.feature_extraction.text import CountVectorizer

import lexarray as lx


def tokens(text, unit="word", **options):
    return lx.Analyzer(unit, **options).tokens([text])[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("물 한 잔", ["물", "한", "잔"]),
        ("vitamin c", ["vitamin", "c"]),
        ("किताब पानी", ["किताब", "पानी"]),
        ("Дом дом ΟΔΟΣ", ["дом", "дом", "οδος"]),
        ("바다 " + unicodedata.normalize("NFD", "바다"), ["바다", "바다"]),
        ("ㅋㅋ ｆｕｌｌ", ["ㅋㅋ", "full"]),
        ("'it's' rock’n’roll dogs' snake_case", ["it's", "rock'n'roll", "dogs", "snake_case"]),
        ("می\u200cروم\u200c", ["می\u200cروم"]),
        ("東京へカメラ", ["東", "京", "へ", "カメラ"]),
        ("love ❤️ it", ["love", "it"]),
        ("a\0b \ud800 c", ["a", "b", "c"]),
    ],
)
def test_words_end_where_readers_expect(text, expected):
    assert tokens(text) == expected


def test_each_emoji_sequence_is_one_token():
    assert tokens("Wow!! 👩🏽‍💻🇰🇷🇫🇷❤️ it's", symbols=True) == ["wow", "!", "!", "👩🏽‍💻", "🇰🇷", "🇫🇷", "❤️", "it's"]


def test_removing_punctuation_and_digits():
    assert tokens("Call 0800 NOW,  it's free!", "space", remove=["punctuation", "digits"]) == [
        "call",
        "now",
        "its",
        "free",
    ]
    assert tokens("good,bad it's", remove=["punctuation"]) == ["good", "bad", "its"]


def test_ngrams_follow_the_single_tokens():
    assert tokens("the cat sat", ngrams=(1, 2)) == ["the", "cat", "sat", "the cat", "cat sat"]
    assert tokens("cat", "char", ngrams=(2, 2)) == ["ca", "at"]


def test_removing_accents_leaves_hangul_and_kana():
    assert tokens("Café 바다 が किताब", remove=["accents"]) == ["cafe", "바다", "が", "किताब"]


def test_removing_html():
    page = '<p title="a > b">one<br />two</p><!-- no --><script>if (a<b) no()</script> 1 < 2 &amp; caf&eacute; <3'
    assert tokens(page, "space", remove=["html"]) == ["one", "two", "1", "<", "2", "&", "café", "<3"]


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["<a ", "<!--", "<script>", '<a ="', "&#1", "1", "\u0301\u0316"])
def test_repetitive_text_is_cleaned_in_linear_time(piece):
    found = tokens("start &#" + piece * 300_000, remove=["html"])
    assert found[0] == "start"


def test_stop_words_and_ngrams_apply_to_function_units_and_token_lists():
    analyzer = lx.Analyzer(lambda text: text.split("|"), stop_words=["The"], ngrams=(1, 2))
    expected = ["new york", "x", "new york x"]
    rows = [["New York", "the", "X"], "New York|the|X", None, ("New York", "X")]
    assert analyzer.tokens(rows) == [expected, expected, [], expected]


def test_ngrams_with_the_same_text_are_one_token():
    encoder = lx.Encoder(lx.Analyzer(ngrams=(2, 2)), reserved=()).fit([["a b", "c"], ["a", "b c"]])
    assert encoder.vocabulary_.tokens == ["a b c"]


@pytest.mark.parametrize(("function", "message"), [(str.upper, "list of strings"), (lambda text: [1], "row 0")])
def test_a_unit_function_must_return_a_list_of_strings(function, message):
    with pytest.raises(TypeError, match=message):
        tokens("a", function)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "words"}, "Did you mean 'word'"),
        ({"remove": ["emoji"]}, "'accents'"),
        ({"stop_words": "french"}, "a list of words"),
        ({"ngrams": 2}, r"\(1, 2\)"),
        ({"ngrams": (3, 1)}, r"\(1, 3\)"),
        ({"ngrams": (1, 10**9)}, "from 1 to 32"),
        ({"min_length": 0}, "from 1"),
        ({"unit": "char", "min_length": 2}, "ngrams="),
        ({"lower": "no"}, "True or False"),
    ],
)
def test_wrong_options_say_what_to_pass(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lx.Analyzer(**options)


def test_an_analyzer_pickles_and_compares_by_value():
    analyzer = lx.Analyzer("char", ngrams=(1, 2))
    analyzer.tokens(["used"])
    assert pickle.loads(pickle.dumps(analyzer)) == analyzer != analyzer.replace(lower=False)
    assert repr(analyzer) == "Analyzer('char', ngrams=(1, 2))"


def test_short_words_are_dropped_before_ngrams_are_formed():
    analyzer = lx.Analyzer(min_length=2, ngrams=(1, 2))
    assert analyzer.tokens(["물 한 모금 a day", ["", "한", "모금", "day"]]) == [["모금", "day", "모금 day"]] * 2


def test_an_analyzer_serves_as_another_librarys_tokenizer():
    analyzer = lx.Analyzer(stop_words=["the"])
    assert (analyzer("The 물 don’t"), analyzer(None)) == (["물", "don't"], [])
    vectorizer = pickle.loads(pickle.dumps(CountVectorizer(tokenizer=analyzer, token_pattern=None)))
    assert vectorizer.fit(["물 한 잔"]).get_feature_names_out().tolist() == ["물", "잔", "한"]
    with pytest.raises(TypeError, match=r"\.tokens"):
        analyzer(["two", "texts"])
