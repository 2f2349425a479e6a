"""Learning BPE with Encoder(subwords="bpe")."""

import pickle

import pytest
import twin_subwords
from hypothesis import given
from hypothesis import strategies as st
from support import any_texts, zipf_texts

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.words import passes

TEXTS = zipf_texts(400)
SPACED = lx.Analyzer("space", lower=False, unify=())
N_FIXED = 2 + 256  # the reserved tokens and the byte tokens


def fit_bpe(texts=TEXTS, analyzer=None, **options):
    return lx.Encoder(analyzer, subwords="bpe", **{"max_tokens": 600} | options).fit(texts)


@pytest.mark.filterwarnings("ignore:No pieces")
@given(
    st.lists(st.lists(st.text("aab#한é", min_size=1, max_size=9), min_size=1, max_size=3).map(tuple), min_size=1),
    st.integers(1, 60),
    st.sampled_from([None, 1, 2, 3]),
    st.integers(0, 9),
)
def test_the_pieces_equal_the_reference_implementation(texts, size, min_count, split):
    encoder = lx.Encoder(SPACED, subwords="bpe", max_tokens=N_FIXED + size, min_count=min_count)
    texts += texts[:1]
    encoder = pickle.loads(pickle.dumps(encoder.partial_fit(texts[:split]))).partial_fit(iter(texts[split:]))
    tokens, merges = twin_subwords.learn_bpe(texts, size, min_count)
    words = [word for text in texts for word in text]
    assert encoder.vocabulary_.tokens[N_FIXED:] == tokens
    for word in *words, "".join(words), "b글a":
        assert [encoder.vocabulary_.tokens[i] for i in encoder.encode(word)] == twin_subwords.learned_bpe_encode(
            word, tokens, merges
        )


@given(any_texts, st.sampled_from([lx.Analyzer(), lx.Analyzer(symbols=True), SPACED, lx.Analyzer("char")]))
def test_no_text_has_unknown_tokens_and_decoding_gives_its_words(texts, analyzer):
    texts = [text.encode(errors="ignore").decode() for text in texts] + ["## #é ###<0x41> <unk>"]
    encoder = fit_bpe(["## ##a ##a <0x41> <unk> <unk> 한글 ab"] * 2, analyzer, min_count=1)
    ids = encoder.transform(texts)
    assert ids.values.min() >= 2
    assert encoder.decode(ids) == list(map(scheme_of(analyzer).token_separator.join, analyzer.tokens(texts)))


def test_it_learns_max_tokens_pieces_and_common_words_get_a_single_token():
    encoder = fit_bpe()
    assert len(encoder.vocabulary_) == 600
    assert all(len(encoder.encode(word)) == 1 for word, _ in lx.Counts.of(TEXTS).most_common(10))


def test_the_pieces_do_not_depend_on_threads_batches_or_shards(batch_size):
    expected = fit_bpe(threads=1)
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
    encoder = fit_bpe(texts[:1], analyzer, min_count=1)
    assert encoder.decode(encoder.transform(texts)) == list(map(" ".join, analyzer.tokens(texts)))


ENGLISH = ["running dogs run", "the dogs were running", "", "cats ran, and generous dogs generously run"]
KOREAN = ["영화가 정말 재미있었다", "배우들이 정말 좋았다", "", "영화는 재미없었지만 배우는 좋았다 good"]


@pytest.mark.slow
@pytest.mark.parametrize("start_and_end", [{}, {"start": "<s>", "end": ["<sep>", "</s>"]}], ids=["bare", "start-end"])
@pytest.mark.parametrize(
    ("analyzer", "sentences"),
    [
        (lx.Analyzer(stem="english"), ENGLISH),
        (lx.Analyzer(lx.Korean(engine="native")), KOREAN),
        (lx.Analyzer(ngrams=(1, 2)), ENGLISH),
        (lx.Analyzer(stem="english", ngrams=(2, 3)), ENGLISH),
        (lx.Analyzer(lx.Korean(engine="native"), ngrams=(1, 2)), KOREAN),
    ],
    ids=["stems", "korean", "ngrams", "stems-ngrams", "korean-ngrams"],
)
def test_transform_equals_fit_transform(analyzer, sentences, start_and_end, batch_size, monkeypatch):
    # fit_transform splits each distinct token after counting. transform splits during its pass, with a cache.
    texts = [f"{sentence} {filler}" for sentence, filler in zip(sentences * 15, TEXTS, strict=False)] + sentences
    rows = texts + [["<sep>", *text.split()[:3], "<sep>", "<unk>", *text.split()[3:]] for text in texts] + texts[:9]
    encoder = lx.Encoder(
        analyzer, subwords="bpe", max_tokens=400, reserved=["<pad>", "<unk>", "<sep>"], **start_and_end
    )
    expected = encoder.fit_transform(rows).tolist()
    assert encoder.vocabulary_["<unk>"] in expected[len(texts)]
    assert encoder.transform(rows).tolist() == expected

    batch_size(200)
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", 3)
    for threads in 1, 3:
        assert encoder.set_params(threads=threads).transform(iter(rows)).tolist() == expected
        assert encoder.fit_transform(iter(rows)).tolist() == expected


def test_start_and_end_tokens_and_reserved_tokens_in_lists_get_their_ids():
    encoder = fit_bpe(start="<s>", end=["<sep>", "</s>"])
    word = encoder.encode("zzz")[1:-2]
    assert len(word) > 1
    assert encoder.transform([["zzz", "<sep>", "zzz"], []]).tolist() == [[2, *word, 3, *word, 3, 4], [2, 3, 4]]
    assert encoder.decode(encoder.transform(["zzz"]).pad(20)) == ["<s> zzz <sep> </s>"]


def test_it_saves_and_pickles_without_the_words_that_it_counted(tmp_path):
    encoder = fit_bpe([*TEXTS, "qxjqzvkwq"], min_count=2)
    encoder.save(tmp_path / "saved")
    assert b"qxjqzvkwq" not in pickle.dumps(encoder) + (tmp_path / "saved").read_bytes()
    for restored in lx.load(tmp_path / "saved"), pickle.loads(pickle.dumps(encoder)):
        assert (restored.subwords, restored.transform(TEXTS)) == ("bpe", encoder.transform(TEXTS))


def test_a_word_of_a_megabyte_is_learned_from_and_split():
    word = "ab" * (1 << 19)
    encoder = fit_bpe([word], min_count=1)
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
def test_options_that_conflict_with_subwords_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        lx.Encoder(**{"subwords": "bpe"} | options)


def test_extend_is_rejected():
    with pytest.raises(ValueError, match="nothing to extend"):
        fit_bpe().extend(["new"])


@pytest.mark.slow
def test_pieces_can_be_learned_within_those_of_a_tokenizer_that_was_read(tmp_path):
    lx.Encoder(subwords="bpe", max_tokens=400).fit(TEXTS).write(tmp_path / "tokenizer.json")
    pretrained = lx.read_tokenizer(tmp_path / "tokenizer.json")
    encoder = lx.Encoder(pretrained.analyzer, subwords="bpe", min_count=1)
    assert encoder.fit_transform(TEXTS) == encoder.transform(TEXTS)
    assert encoder.decode(encoder.transform(TEXTS)) == pretrained.decode(pretrained.transform(TEXTS))
