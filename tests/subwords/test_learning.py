"""Encoder(subwords="bpe")"""

import pickle

import pytest
import twin_subwords
from hypothesis import given
from hypothesis import strategies as st
from support import any_texts, zipf_texts

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of

TEXTS = zipf_texts(400)
SPACED = lx.Analyzer("space", lower=False, unify=())
FIXED = 2 + 256


def learned(texts=TEXTS, analyzer=None, **options):
    return lx.Encoder(analyzer, subwords="bpe", **{"max_tokens": 600} | options).fit(texts)


@pytest.mark.filterwarnings("ignore:No pieces")
@given(
    st.lists(st.lists(st.text("aab#한é", min_size=1, max_size=9), min_size=1, max_size=3).map(tuple), min_size=1),
    st.integers(1, 60),
    st.sampled_from([None, 1, 2, 3]),
    st.integers(0, 9),
)
def test_the_pieces_equal_the_twin(texts, room, min_count, cut):
    encoder = lx.Encoder(SPACED, subwords="bpe", max_tokens=FIXED + room, min_count=min_count)
    texts += texts[:1]
    encoder = pickle.loads(pickle.dumps(encoder.partial_fit(texts[:cut]))).partial_fit(iter(texts[cut:]))
    tokens, merges = twin_subwords.learned_tokens(texts, room, min_count)
    words = [word for text in texts for word in text]
    assert encoder.vocabulary_.tokens[FIXED:] == tokens
    for word in *words, "".join(words), "b글a":
        assert [encoder.vocabulary_.tokens[at] for at in encoder.encode(word)] == twin_subwords.learned_pieces(
            word, tokens, merges
        )


@given(any_texts, st.sampled_from([lx.Analyzer(), lx.Analyzer(symbols=True), SPACED, lx.Analyzer("char")]))
def test_no_text_has_unknown_tokens_and_decoding_gives_its_words(texts, analyzer):
    texts = [text.encode(errors="ignore").decode() for text in texts] + ["## #é ###<0x41> <unk>"]
    encoder = learned(["## ##a ##a <0x41> <unk> <unk> 한글 ab"] * 2, analyzer, min_count=1)
    ids = encoder.transform(texts)
    assert ids.values.min() >= 2
    assert encoder.decode(ids) == list(map(scheme_of(analyzer).glue.join, analyzer.tokens(texts)))


def test_it_learns_max_tokens_pieces_and_common_words_are_whole():
    encoder = learned()
    assert len(encoder.vocabulary_) == 600
    assert all(len(encoder.encode(word)) == 1 for word, _ in lx.Counts.of(TEXTS).most_common(10))


def test_the_pieces_do_not_depend_on_threads_batches_or_shards(batch_size):
    expected = learned(threads=1)
    batch_size(300)
    streamed = lx.Encoder(subwords="bpe", max_tokens=600).partial_fit(TEXTS[250:]).partial_fit(iter(TEXTS[:250]))
    at_once = lx.Encoder(subwords="bpe", max_tokens=600, threads=4)
    assert at_once.fit_transform(TEXTS) == expected.transform(TEXTS) == streamed.transform(TEXTS)
    assert at_once.vocabulary_ == expected.vocabulary_ == streamed.vocabulary_


@pytest.mark.parametrize(
    "analyzer",
    [lx.Analyzer(lx.Korean(engine="native")), lx.Analyzer(stem="english", ngrams=(1, 2)), lx.Analyzer(str.split)],
)
def test_it_splits_the_tokens_of_any_analyzer(analyzer):
    texts = ["영화가 정말 재미있었다 running dogs", "배우들이 좋았다 dogs run"]
    encoder = learned(texts[:1], analyzer, min_count=1)
    assert encoder.decode(encoder.transform(texts)) == list(map(" ".join, analyzer.tokens(texts)))


def test_reserved_tokens_frame_rows_and_stand_in_lists():
    encoder = learned(start="<s>", end=["<sep>", "</s>"])
    word = encoder.encode("zzz")[1:-2]
    assert len(word) > 1
    assert encoder.transform([["zzz", "<sep>", "zzz"], []]).tolist() == [[2, *word, 3, *word, 3, 4], [2, 3, 4]]
    assert encoder.decode(encoder.transform(["zzz"]).pad(20)) == ["<s> zzz <sep> </s>"]


def test_it_saves_and_pickles_without_the_words_that_it_counted(tmp_path):
    encoder = learned([*TEXTS, "qxjqzvkwq"], min_count=2)
    encoder.save(tmp_path / "saved")
    assert b"qxjqzvkwq" not in pickle.dumps(encoder) + (tmp_path / "saved").read_bytes()
    for again in lx.load(tmp_path / "saved"), pickle.loads(pickle.dumps(encoder)):
        assert (again.subwords, again.transform(TEXTS)) == ("bpe", encoder.transform(TEXTS))


def test_a_word_of_a_megabyte_is_learned_from_and_split():
    word = "ab" * (1 << 19)
    encoder = learned([word], min_count=1)
    assert max(map(len, encoder.vocabulary_)) < 100
    assert encoder.decode(encoder.transform([word])) == [word]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subwords": "unigram"}, "must be one of 'bpe'"),
        ({"max_tokens": 200}, "a token for each byte"),
        ({"buckets": 999, "max_tokens": None}, "subwords cannot be combined with buckets"),
        ({"vocabulary": ["a"]}, "subwords cannot be combined with vocabulary"),
        ({"order": "first-seen"}, "subwords cannot be combined with order"),
        ({"reserved": ["#"]}, "Reserve another"),
    ],
)
def test_options_that_do_not_go_with_subwords_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lx.Encoder(**{"subwords": "bpe"} | options)


def test_there_is_nothing_to_extend():
    with pytest.raises(ValueError, match="nothing to extend"):
        learned().extend(["new"])
