import functools
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import any_text, zipf_texts

import lexarray as lx

TRAINING = [*zipf_texts(200), "The cat sat. It left!\n\n배송이 빨라요"] * 2
ENCODERS = {
    "words": lambda: lx.Encoder(start="<s>", end="</s>"),
    "dropped": lambda: lx.Encoder(unknown=None),
    "ngrams": lambda: lx.Encoder(lx.Analyzer(ngrams=(1, 2))),
    "morphemes": lambda: lx.Encoder(lx.Analyzer(lx.Korean(engine="native"))),
    "bpe": lambda: lx.Encoder(subwords="bpe", max_tokens=500),
    "byte-bpe": lambda: lx.Encoder(subwords="byte-bpe", max_tokens=500, end="</s>"),
}
WORDS = lx.Encoder(buckets=100)
PIECES = ["The cat sat. ", "It left! ", "\n\n", "배송이 빨라요 ", "eat ", "tea", "x" * 40, "一二三。", "  "]
prose = st.lists(st.sampled_from(PIECES) | any_text, max_size=40).map("".join)


@functools.cache
def fitted(name):
    return ENCODERS[name]().fit(TRAINING)


def check(texts, encoder, length, overlap=0):
    parts = lx.passages(texts, encoder, length, overlap)
    assert encoder.transform(parts).lengths.max(initial=0) <= length
    shared = []
    for row, text in enumerate(texts):
        own, last_start, done = parts[parts.rows == row], -1, 0
        for part, (start, end) in zip(own, own.spans.tolist(), strict=True):
            assert part == text[start:end] == part.strip()
            assert (start > last_start, end > done, text[done:start].strip()) == (True, True, "")
            shared.append(text[start:done])
            last_start, done = start, end
        assert not text[done:].strip()
    assert overlap or not any(shared)
    assert encoder.transform(shared).lengths.max(initial=0) <= overlap + len(encoder.encode(""))
    return parts


@pytest.mark.slow
@pytest.mark.parametrize("name", ENCODERS)
@given(st.lists(prose, max_size=4), st.integers(14, 40), st.sampled_from([0, 0, 3, 10]))
def test_passages_cover_the_text_within_the_budget(name, texts, length, overlap):
    check(texts, fitted(name), length, overlap)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["google-bert/bert-base-uncased", "openai-community/gpt2", "FacebookAI/xlm-roberta-base"]
)
def test_reviews_fit_a_pretrained_tokenizer(model, hub, data):
    encoder = lx.read_tokenizer(hub(model, "tokenizer.json"))
    names = "imdb-test.jsonl.gz", "nsmc-test.jsonl.gz"
    texts = [text for name in names for text in itertools.islice(lx.read(data / name), 60)]
    for length, overlap in (8, 0), (64, 0), (64, 16):
        check(texts, encoder, length, overlap)


def test_a_passage_ends_at_a_sentence_or_else_at_a_word():
    text = "Aa bb. Cc dd. Ee. Ff gg hh ii jj kk ll. Mm nn. Oo pp."
    assert check([text], WORDS, 4) == ["Aa bb. Cc dd.", "Ee.", "Ff gg hh ii", "jj kk ll.", "Mm nn. Oo pp."]
    assert check([text], WORDS, 5) == ["Aa bb. Cc dd. Ee.", "Ff gg hh ii jj", "kk ll. Mm nn.", "Oo pp."]


def test_length_counts_the_special_tokens():
    assert check(["Aa bb. Cc dd."], fitted("words"), 6) == ["Aa bb. Cc dd."]
    assert check(["Aa bb. Cc dd."], fitted("words"), 5) == ["Aa bb.", "Cc dd."]


def test_a_long_word_is_split_but_not_before_a_combining_mark():
    assert check(["q\u0301" * 5], fitted("byte-bpe"), 8) == ["q\u0301" * 2, "q\u0301" * 2, "q\u0301"]


def test_the_overlap_repeats_words_and_prefers_a_whole_sentence():
    assert check(["a b c d e f g h"], WORDS, 4, 2) == ["a b c d", "c d e f", "e f g h"]
    assert check(["Aa bb cc. Dd ee ff. Gg hh."], WORDS, 7, 4) == ["Aa bb cc. Dd ee ff.", "Dd ee ff. Gg hh."]
    assert check(["Aa bb cc. Dd ee ff gg."], WORDS, 5, 3) == ["Aa bb cc.", "cc. Dd ee ff gg."]


@pytest.mark.slow
@pytest.mark.parametrize("unit", [".", "ab", "ab ", "一", " "])
def test_a_long_text_without_sentences_is_split(unit):
    check(["a" + unit * 100_000 + "z"], fitted("byte-bpe"), 256, 32)


def test_missing_and_blank_texts_have_no_passage():
    assert lx.passages(iter([None, "Hi.", " \n"]), WORDS, 4, 1).rows.tolist() == [1]
    assert lx.passages([None], WORDS, 4, 1) == lx.passages([], WORDS, 4) == []


def test_a_character_that_cannot_fit_is_named():
    with pytest.raises(ValueError, match=r"'😀' in row 1.* at least 5"):
        lx.passages(["a", "a 😀"], fitted("byte-bpe"), 4)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((2,), ValueError, "2 special tokens"),
        ((10, 8), ValueError, "overlap=8 must be less than the 8"),
        ((10, -1), ValueError, "overlap"),
        ((10, 0.2), TypeError, "overlap"),
        ((None,), TypeError, "length"),
    ],
)
def test_a_budget_without_room_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        lx.passages(["a"], fitted("words"), *arguments)


def test_the_encoder_must_be_a_fitted_encoder():
    with pytest.raises(TypeError, match="read_tokenizer"):
        lx.passages(["a"], "gpt2", 10)
    with pytest.raises(lx.NotFittedError):
        lx.passages(["a"], lx.Encoder(), 10)
