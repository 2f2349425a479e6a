"""Index against brute force on the BM25 matrix, and against bm25s."""

import copy
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from embedding_models import Synonyms, transformer, unit
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import zipf_texts

import lexarray as lx
from lexarray.base import storage
from lexarray.base.errors import LoadError
from lexarray.base.state import State
from lexarray.search import index_model

WORDS = lx.Analyzer()
few_words = st.lists(st.sampled_from("abcdefg"), max_size=12).map(" ".join)


def all_scores(texts, queries, analyzer=WORDS, **options):
    vectorizer = lx.Vectorizer(analyzer, weighting=lx.Weighting("bm25", "bm25", **options))
    matrix = vectorizer.fit_transform(texts).astype(np.float64)
    counts = lx.Vectorizer(analyzer, weighting="count", vocabulary=vectorizer.vocabulary_).fit([]).transform(queries)
    return (counts.astype(np.float64) @ matrix.T).toarray().astype(np.float32)


def best_of(scores, k):
    scores = np.pad(scores, ((0, 0), (0, k)))
    rows = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(scores, rows, axis=1)
    return np.where(best > 0, rows, -1), best


def assert_same(found, expected):
    assert [array.dtype for array in found] == [np.int64, np.float32]
    assert_array_equal(found[0], expected[0])
    assert_allclose(found[1], expected[1], rtol=1e-6)


def add_in_batches(index, texts, splits):
    splits = sorted(splits)
    for start, end in zip([0, *splits], [*splits, len(texts)], strict=True):
        index.add(texts[start:end])
    return index


@given(
    st.lists(few_words, min_size=1, max_size=40).filter(any),
    st.lists(few_words, min_size=1, max_size=5),
    st.lists(st.integers(0, 40), max_size=5),
    st.integers(1, 12),
    st.sampled_from([{}, {"k1": 0}, {"b": 0}, {"k1": 9, "b": 1}]),
    st.integers(1, 4),
)
def test_search_equals_brute_force_after_any_adds(texts, queries, splits, k, options, threads):
    index = add_in_batches(lx.Index(WORDS, threads=threads, **options), texts, splits)
    assert_same(index.search(queries, k), best_of(all_scores(texts, queries, **options), k))


@pytest.fixture(scope="module")
def large():
    """Several windows of rows, with ties between them, and queries from one word to very many."""
    texts = zipf_texts(14_000, length=20) * 3
    texts[::97] = [f"{text} " * (1 + row % 30) for row, text in enumerate(texts[::97])]  # counts above four bits
    queries = [*zipf_texts(120, length=8), *texts[:40], " ".join(texts[:300])]
    return texts, queries, all_scores(texts, queries)


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "splits", "k"), [(1, [], 10), (3, [], 1), (2, [30_000, 41_000, 41_990], 300)])
def test_skipping_rows_never_changes_the_best(large, threads, splits, k):
    texts, queries, scores = large
    assert_same(add_in_batches(lx.Index(WORDS, threads=threads), texts, splits).search(queries, k), best_of(scores, k))


def test_scores_are_those_of_bm25s():
    import bm25s

    tokens = [row for row in WORDS.tokens(zipf_texts(500)) if row]
    peer = bm25s.BM25(k1=1.2, method="lucene")
    peer.index(tokens, show_progress=False)
    scores = lx.Index(WORDS).fit(tokens).search(tokens[:50], 10)[1]
    assert_allclose(scores, peer.retrieve(tokens[:50], k=10, show_progress=False)[1], rtol=1e-5)


def test_texts_without_tokens_change_no_score_here_or_in_a_matrix():
    texts = zipf_texts(50)
    texts, blank = [text for text in texts if text], ["", "?!", None] * 9
    assert_same(lx.Index().fit(texts + blank).search(texts), lx.Index().fit(texts).search(texts))
    expected = lx.Vectorizer(weighting="bm25").fit_transform(texts).toarray()
    in_steps = pickle.loads(pickle.dumps(lx.Vectorizer(weighting="bm25").partial_fit([*blank, *texts[:9]])))
    assert_array_equal(in_steps.partial_fit(texts[9:] + blank).transform(texts).toarray(), expected)


def test_small_adds_do_not_copy_the_large_segment_and_segments_stay_few():
    index = lx.Index(WORDS).fit(zipf_texts(5000))
    first = index._model.segments[0]
    for text in zipf_texts(300, seed=1):
        index.add([text])
    assert index._model.segments[0] is first
    assert len(index._model.segments) < 10
    assert len(index) == 5300


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["It is an end", "She was running to the shops"], "the runs"),
        (["날씨가 좋다", "삼성전자가 새 반도체를 만들었다"], "반도체는"),
        (["今天天气很好", "我的猫喜欢睡觉"], "猫"),
        (["これは本です", "東京タワーマンションに住む"], "タワー"),
        (["อากาศดี", "ฉันชอบกินข้าวผัด"], "ข้าว"),
        (["Das ist so in Ordnung", "Er will also an die See"], "die See"),
    ],
)
def test_the_default_analyzer_suits_each_script(texts, query):
    assert lx.Index().fit(iter(texts)).search(query, 2)[0].tolist() == [[1, -1]]


def test_it_takes_every_kind_of_texts_and_queries():
    import polars as pl  # which crashes under ThreadSanitizer, and so is not imported with this file

    texts = ["red tea", None, "green tea", "tea tea"]
    expected = lx.Index().fit(texts).search(texts)
    for kind in iter, tuple, pd.Series, pl.Series, lambda rows: [(text or "").split() for text in rows]:
        assert_same(lx.Index().fit(kind(texts)).search(kind(texts)), expected)
    assert lx.Index().fit(texts).search([])[0].shape == (0, 10)
    assert lx.Index().fit([]).search(["tea", "\ud800"], 1)[0].tolist() == [[-1], [-1]]


def test_a_failed_add_and_an_add_to_a_copy_change_nothing():
    index = lx.Index().fit(["red tea"])
    with pytest.raises(TypeError, match="Row 1 is 3"):
        index.add(["green tea", 3])
    assert len(copy.copy(index).add(["tea"])) == 2
    assert index.search("tea", 2)[0].tolist() == [[0, -1]]


def test_threads_may_add_and_search_at_once():
    index, texts, found = lx.Index(WORDS).fit(["tea"]), zipf_texts(40), []

    def work():
        found.extend(index.add([text]).search("tea", 1)[0].item() for text in texts)

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert (len(index), found) == (161, [0] * 160)


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda: lx.Index().search("a"), lx.NotFittedError, "not fitted"),
        (lambda: lx.Index().fit("a text"), TypeError, "Wrap it in a list"),
        (lambda: lx.Index().fit(["a"]).search("a", 0), ValueError, "k must be"),
        (lambda: lx.Index().fit(["a"]).search(["a"] * 10_000, 2**31 - 1), MemoryError, "Lower k"),
        (lambda: lx.Index().fit(["a"]).texts_, AttributeError, "keep_texts=True"),
        (lambda: lx.Index(mix=2), ValueError, "mix must be"),
    ],
)
def test_a_mistake_gives_a_clear_error(use, error, message):
    with pytest.raises(error, match=message):
        use()


@pytest.mark.parametrize("keep_texts", [False, True])
def test_a_loaded_index_searches_and_adds_like_the_original(tmp_path, keep_texts):
    texts = [*zipf_texts(300), "a secret sentence \ud800", "tea " * 300]
    index = add_in_batches(lx.Index(k1=2, keep_texts=keep_texts), texts, [290])
    index.save(tmp_path / "saved")
    assert (b"secret sentence" in (tmp_path / "saved").read_bytes()) == keep_texts
    for other in lx.load(tmp_path / "saved"), pickle.loads(pickle.dumps(index)):
        assert_same(other.add(texts[:9]).search(texts), copy.copy(index).add(texts[:9]).search(texts))
        assert not keep_texts or other.texts_ == (*texts, *texts[:9])
    assert pickle.loads(pickle.dumps(lx.Index(b=0.5))).b == 0.5


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("rows", [0, 0, 1]),
        ("rows", [1, 1, 0]),
        ("rows", [0, 1, 2]),
        ("rows", [0, -1, 1]),
        ("counts", [1, 0, 1]),
        ("holding", [3, -1]),
        ("holding", [2, 2]),
        ("filled", [1, 0]),
        ("tokens", list(b"a\xffa\xff")),
        ("texts", list(b"a\xff")),
    ],
)
def test_inconsistent_postings_are_refused(tmp_path, name, values):
    state = lx.Index(WORDS, keep_texts=True, threads=1).fit(["a", "a b"])._state()
    assert state.arrays["segment0.holding"].tolist() == [2, 1]
    forged = {f"segment0.{name}": np.array(values, state.arrays[f"segment0.{name}"].dtype)}
    storage.write(tmp_path / "forged", "Index", State(state.settings, state.arrays | forged))
    with pytest.raises(LoadError, match="damaged"):
        lx.load(tmp_path / "forged")


def test_with_an_embedder_the_two_scaled_scores_are_added(monkeypatch):
    monkeypatch.setattr(index_model, "_MAX_FUSED_SCORES", 500)
    texts, model = list(dict.fromkeys(filter(None, zipf_texts(120)))), Synonyms()
    queries = [text[:30] for text in texts[:20]]
    words, cosines = all_scores(texts, queries), unit(model.encode(queries)) @ unit(model.encode(texts)).T
    cosines -= cosines.min(axis=1, keepdims=True)
    fused = 0.7 * words / words.max(axis=1, keepdims=True) + 0.3 * cosines / cosines.max(axis=1, keepdims=True)
    rows, scores = add_in_batches(lx.Index(WORDS, embedder=model, mix=0.3), texts, [90, 92]).search(queries, 5)
    assert_allclose(scores, best_of(fused, 5)[1], atol=1e-3)
    assert_allclose(scores, np.take_along_axis(fused, rows, axis=1), atol=1e-3)


def test_embeddings_find_a_text_that_shares_no_word_but_never_a_blank_one():
    index = lx.Index(embedder=Synonyms()).fit(["", "green grass", "autumn leaves"])
    assert index.search(["auburn", "", " "], 3)[0].tolist() == [[2, 1, -1], [-1] * 3, [-1] * 3]


def test_queries_and_texts_get_their_own_prompts():
    model = Synonyms()
    lx.Index(embedder=lx.Embedder(model, prompts={"query": "q: ", "document": "d: "})).fit(["a"]).search("b")
    assert model.seen == ["d: a", "q: b"]


def test_an_index_with_an_embedder_is_saved_whole(tmp_path):
    folder = transformer(tmp_path / "model")
    index = lx.Index(embedder=folder).fit(["good soup", "bad tea", "the cat"])
    index.save(tmp_path / "saved", whole=True)
    folder.rename(tmp_path / "gone")
    assert_same(lx.load(tmp_path / "saved").search("dogs"), index.search("dogs"))


@pytest.mark.parametrize(
    ("texts", "tokens"),
    [
        (["red tea"], "English stems"),
        (["배송이", "北京"], "Korean morphemes; characters and their bigrams"),
        (["Москва"], "plain words"),
    ],
)
def test_the_repr_names_the_kinds_of_tokens_in_the_index(texts, tokens):
    assert repr(lx.Index().fit(texts)).endswith(f"by {tokens}>")
