"""Filters, removal, fields and hits, against a plain Python twin."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from embedding_models import Synonyms, unit
from hypothesis import given
from hypothesis import strategies as st
from support import zipf_texts
from twin_search import TwinIndex

import lexarray as lx
from lexarray.analysis.analyzer import stem_table_of
from lexarray.base import storage
from lexarray.base.state import State

WORDS = lx.Analyzer()
texts = st.lists(st.sampled_from("a A b cats cat-b café cafe 약 약을 예약 WHO".split()), max_size=8).map(" ".join)
steps = st.one_of(
    st.tuples(st.just("add"), st.lists(texts, max_size=8)),
    st.tuples(st.just("remove"), st.lists(st.integers(0, 99), max_size=4)),
    st.tuples(st.just("search"), st.tuples(texts, st.integers(1, 6), st.none() | st.integers(0, 2**32))),
    st.tuples(st.just("pickle"), st.none()),
)


@given(st.lists(texts, min_size=1, max_size=8), st.lists(steps, max_size=12), texts, st.integers(1, 3), st.booleans())
def test_adds_removes_and_filters_equal_the_twin(first, steps, last_query, threads, is_default):
    index = lx.Index(None if is_default else WORDS, keep_texts=True, threads=threads).fit([])
    twin = TwinIndex(index.analyzer_, partial_matches=is_default)
    for step, argument in [("add", first), *steps, ("search", (last_query, 99, None))]:
        if step == "add":
            index.add(argument, {"size": list(map(len, argument))})
            twin.texts += argument
        elif step == "remove":
            index.remove(rows := [row % len(index) for row in argument])
            twin.texts = [None if row in rows else text for row, text in enumerate(twin.texts)]
        elif step == "pickle":
            index = pickle.loads(pickle.dumps(index))
        else:
            query, k, seed = argument
            where = None if seed is None else np.random.default_rng(seed).random(len(index)) < 0.5
            hits = index.hits(query, k, where=where)
            assert [(hit.row, hit.score) for hit in hits] == twin.search(query, k, where)
            assert all((hit.text, hit.fields) == (twin.texts[hit.row], {"size": len(hit.text)}) for hit in hits)
            assert index.search(query, k, where=where)[0][0].tolist() == [hit.row for hit in hits] + [-1] * (
                k - len(hits)
            )


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.0002, 0.01, 0.6])
def test_a_filter_on_a_large_index_equals_filtering_the_whole_ranking(share):
    corpus, queries = zipf_texts(14_000, length=20) * 3, zipf_texts(40, length=8)
    corpus[::7] = [f"{text} " * (1 + row % 30) for row, text in enumerate(corpus[::7])]  # counts above four bits
    index = lx.Index(WORDS).fit(corpus[:35_000]).add(corpus[35_000:])
    where = np.random.default_rng(0).random(len(corpus)) < share
    for found, ranking in zip(
        index.search(queries, where=where)[0], index.search(queries, len(corpus))[0], strict=True
    ):
        assert found[found >= 0].tolist() == ranking[where[ranking] & (ranking >= 0)][:10].tolist()


@pytest.mark.parametrize("embedder", [None, Synonyms()])
def test_after_a_removal_results_are_those_of_an_index_without_the_rows(embedder):
    corpus, kept = zipf_texts(90), np.arange(90) % 3 > 0
    rows, scores = lx.Index(embedder=embedder).fit(corpus[:80]).add(corpus[80:]).remove(~kept).search(corpus)
    others, expected = lx.Index(embedder=embedder).fit(np.array(corpus)[kept]).search(corpus)
    assert rows.tolist() == np.where(others < 0, -1, np.flatnonzero(kept)[others]).tolist()
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_saved_file_has_nothing_of_a_removed_row(tmp_path, is_loaded):
    def saved(secret):
        index = lx.Index(keep_texts=True).fit(["barking dogs", secret], {"owner": ["ann", secret]})
        index = pickle.loads(pickle.dumps(index)) if is_loaded else index
        index.remove(1).save(tmp_path / "saved")
        return (tmp_path / "saved").read_bytes()

    assert saved("whispered secrets, RTX-4090 비밀번호") == saved("")
    loaded = lx.load(tmp_path / "saved")
    assert (loaded.texts_, len(loaded), repr(loaded)[:17]) == (("barking dogs", ""), 2, "<Index of 1 texts")
    stems = [b"", b""]
    stem_table_of(loaded.analyzer_).restore_stems([b"barking", b"dogs"], stems)
    assert stems == [b"bark", b"dog"]


def test_many_removals_copy_the_postings_once(monkeypatch):
    index, copies = lx.Index().fit(zipf_texts(600)), []
    segment = type(index._model.segments[0])
    without = segment.without
    monkeypatch.setattr(segment, "without", lambda *arguments: copies.append(1) or without(*arguments))
    for row in range(599):
        index.remove(row)
    assert {hit.row for text in zipf_texts(600)[-3:] for hit in index.hits(text)} == {599}
    assert len(copies) == 1


def test_hits_have_both_scores_with_an_embedder():
    corpus, model = ["green grass", "", "autumn leaves", "auburn hair"], Synonyms()
    index = lx.Index(embedder=model).fit(corpus)
    hits = index.hits("auburn", where=[True, True, True, False])
    rows, scores = index.search("auburn", 3)
    assert [(hit.row, hit.score) for hit in hits] == list(zip(rows[0, 1:], scores[0, 1:], strict=True))
    cosines = unit(model.encode(corpus)) @ unit(model.encode(["auburn"]))[0]
    assert [(hit.bm25, hit.cosine) for hit in hits] == [(0, pytest.approx(cosines[row], abs=1e-6)) for row in (2, 0)]
    assert index.hits("auburn")[0].bm25 == lx.Index().fit(corpus).hits("auburn")[0].score


def test_fields_are_the_same_before_and_after_saving(tmp_path):
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, None], "Int64"),
            "day": pd.to_datetime(["2024-02-29", None]),
            "price": [1.5, np.nan],
            "tags": [np.array(["a"]), {"b": (1, datetime.date(2020, 1, 2))}],
        }
    )
    index = lx.Index().fit(["tea", "tea"], frame).add(["tea"], {"shop": np.array(["\ud800"])})
    index.save(tmp_path / "saved")
    for own in index, lx.load(tmp_path / "saved"):
        assert [list(hit.fields.values()) for hit in own.hits("tea")] == [
            [2**60 + 1, "2024-02-29T00:00:00", 1.5, ["a"], None],
            [None, None, None, {"b": [1, "2020-01-02"]}, None],
            [None, None, None, None, "\ud800"],
        ]
        assert [hit.row for hit in own.hits("tea", where=own.fields_["price"] == 1.5)] == [0]


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_tables_are_fields_too(library):
    module = pytest.importorskip(library)
    table = (module.table if library == "pyarrow" else module.DataFrame)({"id": [7, None], "tags": [["a"], []]})
    hits = lx.Index().fit(["tea", "tea"], table).hits("tea")
    assert [hit.fields for hit in hits] == [{"id": 7, "tags": ["a"]}, {"id": None, "tags": []}]


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda index: index.texts_[index.search("zebra")[0][0, 0]], IndexError, "-1 means no hit"),
        (lambda index: index.remove([0, -1]), ValueError, "gives -1 where there is no hit"),
        (lambda index: index.remove(2), ValueError, "no row 2"),
        (lambda index: index.remove("tea"), TypeError, "row numbers"),
        (lambda index: index.search("tea", where=[0, 1]), TypeError, "True or False for each row"),
        (lambda index: index.hits("tea", where=[True]), ValueError, "has 2 rows, but where has 1"),
        (lambda index: index.hits(["tea"]), TypeError, "use search"),
        (lambda index: index.add(["tea"], {"id": [1, 2]}), ValueError, "'id' has 2 values"),
        (lambda index: index.add(["tea"], {"id": "a"}), TypeError, "a value for each text"),
        (lambda index: index.add(["tea"], {"id": [b"a"]}), TypeError, "cannot be saved"),
        (lambda index: index.add(["tea"], ["a"]), TypeError, "a dict of columns"),
    ],
)
def test_a_mistake_gives_a_clear_error_and_changes_nothing(use, error, message):
    index = lx.Index(keep_texts=True).fit(["red tea", "tea"])
    with pytest.raises(error, match=message):
        use(index)
    assert [hit.row for hit in index.hits("tea")] == [1, 0]


@pytest.mark.parametrize(("name", "forged"), [("fields", b'{"a":[]}'), ("fields", b"[" * 9999), ("removed", b"\1")])
def test_inconsistent_rows_are_refused(tmp_path, name, forged):
    state = lx.Index(WORDS).fit(["a"])._state()
    arrays = state.arrays | {f"segment0.{name}": np.frombuffer(forged, np.uint8)}
    storage.write(tmp_path / "forged", "Index", State(state.settings, arrays))
    with pytest.raises(lx.LoadError, match="damaged"):
        lx.load(tmp_path / "forged")
