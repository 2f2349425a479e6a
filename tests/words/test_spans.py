"""Each token's span is the part of the original text that gives that token."""

import itertools
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TRICKY, any_texts, ngram_ranges

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.analysis.spans import tokens_with_spans
from lexarray.words.compatible_schemes import KerasScheme, SklearnScheme

NATIVE = lx.Korean(engine="native")
ENGINES = ["native", pytest.param("kiwi", marks=pytest.mark.slow)]
options = st.fixed_dictionaries(
    {
        "lower": st.booleans(),
        "symbols": st.booleans(),
        "remove": st.sets(st.sampled_from(["punctuation", "digits", "html", "accents"])),
        "unify": st.sampled_from([(), lx.Analyzer().unify]),
    }
)
filters = st.sampled_from([{}, {"stop_words": ["the", "a"]}, {"min_length": 2}, {"stem": "english"}])


def located(analyzer, texts, threads=1):
    """Each text's tokens, with the parts of the text that their spans cover."""
    distinct, ids, found = tokens_with_spans(texts, scheme_of(analyzer), threads)
    rows = [range(start, end) for start, end in zip(found.offsets, found.offsets[1:], strict=False)]
    result = [
        [(distinct[ids[i]], text[slice(*found.spans[i])]) for i in row] for text, row in zip(texts, rows, strict=True)
    ]
    assert [[token for token, _ in row] for row in result] == analyzer.tokens(texts)
    for text, row in zip(texts, rows, strict=True):
        assert all(0 <= found.spans[i, 0] <= found.spans[i, 1] <= len(text) for i in row)
    return result


def assert_parts_give_tokens(analyzer, texts):
    pairs = [pair for row in located(analyzer, texts) for pair in row]
    for (token, part), again in zip(pairs, analyzer.tokens([part for _, part in pairs]), strict=True):
        # A sigma's form depends on the letters around the span.
        assert token.replace("ς", "σ") in [other.replace("ς", "σ") for other in again], part


@given(any_texts, st.sampled_from(["word", "space"]), options, filters, ngram_ranges)
def test_a_words_span_gives_that_word(texts, unit, options, filters, ngrams):
    assert_parts_give_tokens(lx.Analyzer(unit, ngrams=ngrams, **options, **filters), texts)


@given(any_texts, options, ngram_ranges)
def test_a_characters_span_gives_that_character(texts, options, ngrams):
    texts = [re.sub("[Σ\u200b-\u200d\ufe0f]", "", text) for text in texts]  # these depend on their neighbors
    assert_parts_give_tokens(lx.Analyzer("char", ngrams=ngrams, **options), texts)


@given(any_texts, options, filters, st.booleans())
def test_a_span_by_script_gives_its_token(texts, options, filters, bigrams):
    texts = [re.sub("[\u1100-\u11ff\u3130-\u318f\ua960-\ua97f\uac00-\ud7ff\uffa0-\uffdc]", "", text) for text in texts]
    assert_parts_give_tokens(lx.Analyzer("auto", char_bigrams=bigrams, **options, **filters), texts)


@given(any_texts, st.sampled_from([NATIVE, "auto"]), options, filters, ngram_ranges)
def test_finding_spans_changes_no_korean_token(texts, unit, options, filters, ngrams):
    analyzer = lx.Analyzer(unit, ngrams=ngrams, **options, **filters)
    assert all(part for row in located(analyzer, texts) for _, part in row)


@given(
    any_texts, st.sampled_from(["word", "char", "char_wb"]), st.sampled_from([None, "ascii", "unicode"]), ngram_ranges
)
def test_the_drop_ins_rules_have_spans(texts, kind, accents, ngrams):
    texts = [text.replace("Σ", "") for text in texts]
    analyzer = lx.Analyzer(SklearnScheme(analyzer=kind, strip_accents=accents), ngrams=ngrams, unify=())
    strip = scheme_of(analyzer).preprocessor or str.lower
    for token, part in (pair for row in located(analyzer, texts) for pair in row):
        assert all(word in strip(part) for word in token.split())
    assert_parts_give_tokens(lx.Analyzer(KerasScheme(), unify=()), texts)


def test_spans_are_exact_through_html_and_normalization():
    text = "<p class='x'>Cafe\u0301 &amp; cr&egrave;me</p> ﬁne\u00adst İz 1\ufe0f\u20e3 ＡＢ"
    assert located(lx.Analyzer(remove=["html"], symbols=True), [text]) == [
        [
            ("café", "Cafe\u0301"),
            ("&", "&amp;"),
            ("crème", "cr&egrave;me"),
            ("finest", "ﬁne\u00adst"),
            ("iz", "İz"),
            ("1\ufe0f\u20e3", "1\ufe0f\u20e3"),
            ("ab", "ＡＢ"),
        ]
    ]
    assert located(lx.Analyzer(remove=["accents", "digits"]), ["1cafe\u0301 a2b3"]) == [
        [("cafe", "cafe\u0301"), ("ab", "a2b")]
    ]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_morphemes_that_share_a_syllable_share_its_span(engine, form):
    text = unicodedata.normalize(form, "<b>깨끗한</b> 화면을 봤다")
    (row,) = located(lx.Analyzer(lx.Korean(engine=engine), remove=["html"]), [text])
    assert [(token, unicodedata.normalize("NFC", part)) for token, part in row] == [
        ("깨끗하다", "깨끗한"),
        ("ㄴ", "한"),
        ("화면", "화면"),
        ("을", "을"),
        ("보다", "봤"),
        ("었", "봤"),
        ("다", "다"),
    ]


@pytest.mark.parametrize("engine", ENGINES)
def test_morphemes_have_the_number_of_their_word_in_a_long_text(engine):
    encoder = lx.Encoder(lx.Analyzer(lx.Korean(engine=engine, tags=["NNG"]))).fit(["화면 소리"])
    text = "화면이 좋고 소리도 좋다. " * 700
    ids = encoder.transform([text], spans=True)
    assert [text[start:end] for start, end in ids.spans] == ["화면", "소리"] * 700
    assert ids.word_ids.tolist() == list(range(0, 2800, 2))


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "count"), [("native", 10_000), ("kiwi", 500)])
def test_on_nsmc_morphemes_lie_in_their_word_in_order_and_cover_it(data, engine, count):
    texts = list(itertools.islice(lx.read(data / "nsmc-test.jsonl.gz", label=False), count))
    analyzer = lx.Analyzer(lx.Korean(engine=engine), symbols=True, unify=())
    distinct, ids, found = tokens_with_spans(texts, scheme_of(analyzer), 1)
    for text, row in zip(texts, itertools.starmap(slice, itertools.pairwise(found.offsets)), strict=True):
        words, spans = [word.span() for word in re.finditer(r"\S+", text)], found.spans[row]
        assert (np.diff(spans, axis=0) >= 0).all(), text
        for token, (start, end), word in zip(ids[row], spans, found.word_ids[row], strict=True):
            is_long_name = engine == "kiwi" and " " in distinct[token]
            assert words[word][0] <= start < end <= (len(text) if is_long_name else words[word][1]), text
        covered = {at for start, end in spans for at in range(start, end)}
        assert covered >= {at for start, end in words for at in range(start, end)}, text


def test_rows_with_resized_and_with_combining_characters_are_aligned_together():
    texts = ["1ﬁ2 ﬄ3", "e\u0301 4ﬁ x", "plain", "56 7ﬂy"]
    parts = [[part for _, part in row] for row in located(lx.Analyzer(remove=["digits"]), texts)]
    assert parts == [["ﬁ", "ﬄ"], ["e\u0301", "ﬁ", "x"], ["plain"], ["ﬂy"]]


def test_a_keycap_without_its_digit_keeps_its_selector():
    assert located(lx.Analyzer("space", remove=["digits"]), [" 1\ufe0f\u20e3"]) == [[("\ufe0f\u20e3", "\ufe0f\u20e3")]]


def test_ngrams_within_words_ignore_stop_words_with_spans_too():
    analyzer = lx.Analyzer(SklearnScheme(analyzer="char_wb"), ngrams=(3, 3), stop_words=["a"], unify=())
    assert located(analyzer, ["A be"]) == [[(" a ", "A"), (" be", "be"), ("be ", "be")]]


def test_a_list_of_phrases_after_a_text_is_accepted_with_spans_too():
    encoder, rows = lx.Encoder().fit(["a b"]), ["a b", ["new york"]]
    assert encoder.transform(rows, spans=True).spans.tolist() == [[0, 1], [2, 3], [0, 8]]


def test_a_functions_tokens_are_found_in_the_text():
    assert located(lx.Analyzer(str.split, stop_words=["the"]), ["The ﬁne  HE"]) == [[("fine", "ﬁne"), ("he", "HE")]]
    lemmas = lx.Analyzer(lambda text: [{"is": "be"}.get(word, word) for word in text.split()])
    assert located(lemmas, ["It is before"]) == [[("it", "It"), ("be", "is"), ("before", "before")]]


def test_a_run_of_marks_of_any_length_is_aligned():
    text = "x a" + "\u0316\u0301" * 50_000 + " end"
    assert [part for _, part in located(lx.Analyzer(), [text])[0]] == ["x", text[2:-4], "end"]


@pytest.mark.parametrize("unit", ["word", "char", "auto"])
def test_spans_do_not_depend_on_threads_batches_or_the_kind_of_column(batch_size, unit):
    chars = [char for char in TRICKY if not "\ud800" <= char[0] <= "\udfff"]
    texts = ["".join(row) for row in np.random.default_rng(0).choice(np.array(chars, object), (400, 12))]
    encoder = lx.Encoder(lx.Analyzer(unit, remove=["html"]), start="<s>").fit(texts[:100])
    expected = np.concatenate([encoder.transform([text], spans=True).spans for text in texts])
    batch_size(500)
    for threads, column in (1, iter(texts)), (4, pa.array(texts)):
        ids = encoder.set_params(threads=threads).transform(column, spans=True)
        assert ids == encoder.transform(texts)
        assert np.array_equal(ids.spans, expected)


def test_learned_pieces_divide_their_tokens_span():
    encoder = lx.Encoder(subwords="bpe", max_tokens=275, end="</s>").fit(
        ["low lower lowest", "slow lower", "newest low"]
    )
    text = "LOWEST, né"
    ids = encoder.transform([text], spans=True)
    parts = [text[start:end] for start, end in ids.spans]
    assert parts[:3] == ["LOWE", "ST", "n"]
    assert set(parts[3:-1]) == {"é"}
    assert ids.word_ids.tolist() == [0, 0, *[1] * (len(parts) - 3), -1]


def test_dropped_tokens_take_their_spans_with_them():
    ids = lx.Encoder(unknown=None, start="<s>").fit(["a b"]).transform(["a x b"], ["x b"], spans=True)
    assert ids.spans.tolist() == [[0, 0], [0, 1], [4, 5], [2, 3]]
    assert ids.word_ids.tolist() == [-1, 0, 2, 1]


def test_spans_must_be_asked_for():
    ids = lx.Encoder().fit_transform(["a b"])
    with pytest.raises(lx.LexarrayError, match="spans=True"):
        _ = ids.spans
    with pytest.raises(lx.LexarrayError, match="lists of words, or pass spans=True"):
        _ = ids.word_ids
