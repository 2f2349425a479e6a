"""The `unify=` rules: words that look the same give the same token."""

import numpy as np
import pytest

import lexarray as lx

VARIANTS = [
    ("apostrophes", "don’t", "don't"),
    ("apostrophes", "don‘t", "don't"),
    ("apostrophes", "мʼясо", "м'ясо"),
    ("apostrophes", "it´s", "it's"),
    *(("invisibles", f"won{mark}der", "wonder") for mark in "\xad\u2060\u200e\ufeff\u202c\u200b\u200c\u200d"),
    ("invisibles", "재미\u200b있다", "재미있다"),
    ("invisibles", "\ufeff좋다\ufe0f", "좋다"),
    ("dotted-i", "İstanbul", "istanbul"),
    ("dotted-i", "İstanbul".lower(), "istanbul"),
    ("widths", "ＡＢＣ１", "abc1"),
    ("widths", "ｶﾞｲﾄﾞ", "ガイド"),
    ("widths", "ﾻﾻ", "ㅋㅋ"),
    ("ligatures", "oﬃce", "office"),
]


@pytest.mark.parametrize(("rule", "variant", "plain"), VARIANTS)
def test_variants_are_one_token_for_every_unit_unless_their_rule_is_off(rule, variant, plain):
    for unit in "word", "space", str.split:
        assert lx.Analyzer(unit).tokens([variant, plain, [variant]]) == [[plain]] * 3
    assert lx.Analyzer("char").tokens([variant]) == [list(plain)]
    assert (
        lx.Analyzer(stop_words=[variant]).tokens([plain]) == lx.Analyzer(stop_words=[plain]).tokens([variant]) == [[]]
    )
    assert lx.Analyzer(unify=set(lx.Analyzer().unify) - {rule}).tokens([variant]) != [[plain]]


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["word", "space", "korean"])
def test_invisible_characters_around_a_hangul_word_are_removed(unit):
    analyzer = lx.Analyzer(unit)
    assert analyzer.tokens(["\u200b정말\u200b 바\u200b다\u3164하늘\u200b"]) == [["정말", "바다", "하늘"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("می\u200cروم क्\u200dष", ["می\u200cروم", "क्\u200dष"]),
        ("ภาษา\u200bไทย ភាសា\u200bខ្មែរ ok\u200bไทย", ["ภาษา", "ไทย", "ភាសា", "ខ្មែរ", "ok", "ไทย"]),
        ("👩\u200d💻 ❤\ufe0f\u200d🔥 ©\ufe0f", ["👩\u200d💻", "❤\ufe0f\u200d🔥", "©\ufe0f"]),
        ("ㅋㅋ x² ①", ["ㅋㅋ", "x²", "①"]),
    ],
)
def test_meaningful_characters_are_kept(text, expected):
    assert lx.Analyzer(symbols=True).tokens([text]) == [expected]


@pytest.mark.parametrize("unit", ["word", "space"])
def test_a_keycap_is_an_emoji_like_any_other(unit):
    expected = ["top", "1️⃣", "2️⃣", "nd", "go", "#️⃣", "see", "ℹ️"]
    assert lx.Analyzer(unit, symbols=True).tokens(["top1️⃣2️⃣nd go#️⃣ seeℹ️"]) == [expected]
    assert lx.Analyzer(unit, symbols=True, unify=()).tokens(["top1️⃣"]) == [["top1️⃣"]]
    assert lx.Analyzer().tokens(["top1️⃣ top😀"]) == [["top", "top"]]


@pytest.mark.parametrize(("rule", "variant", "plain"), VARIANTS)
def test_the_tokens_of_an_external_vocabulary_stay_reachable(rule, variant, plain, tmp_path):
    (listed,) = lx.Analyzer(unify=()).tokens([[variant]])
    lx.Encoder(vocabulary=["<pad>", "<unk>", plain, *listed]).save(tmp_path / "m")
    assert lx.load(tmp_path / "m").transform([[plain, variant]]).tolist() == [[2, 3]]
    vectors = lx.WordVectors([plain, *listed], np.eye(2))
    vectors.write(tmp_path / "v")
    for candidate in vectors, lx.read_vectors(tmp_path / "v"):
        assert candidate.embed([[variant]]).tolist() == [[0, 1]]
        assert set(lx.Analyzer().unify) - set(candidate.analyzer.unify) == {rule}


@pytest.mark.parametrize("analyzer", [lx.Analyzer(symbols=True), lx.Analyzer("char")])
def test_a_learned_vocabulary_disables_no_rule(analyzer):
    texts = ["top1️⃣ 👩\u200d💻 ภาษา\u200bไทย می\u200cروم", *(variant for _, variant, _ in VARIANTS)]
    learned = lx.Encoder(analyzer).fit(texts)
    assert lx.Encoder(analyzer, vocabulary=learned.vocabulary_.tokens).transform(texts) == learned.transform(texts)


def test_a_no_break_space_is_a_space_among_characters():
    assert lx.Analyzer("char")("a\xa0b\u202fc") == list("a b c") != lx.Analyzer("char", unify=())("a\xa0b\u202fc")
