from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import zipf_texts

import lexarray as lx

TEXTS = ["Red fox", None, "푸른 바다 and a text too long for a string view", ""]
TOKENS = [["red", "fox"], [], ["푸른", "바다", *"and a text too long for a string view".split()], []]
COLUMNS = {
    "tuple": tuple,
    "generator": iter,
    "numpy object": lambda texts: np.array(texts, object),
    "numpy str": lambda texts: np.array([text or "" for text in texts]),
    "numpy StringDType": lambda texts: np.array(texts, np.dtypes.StringDType(na_object=None)),
    "pandas": lambda texts: pd.Series(texts, index=[3, 2, 1, 0]),
    "pandas object": lambda texts: pd.Series(texts, dtype=object),
    "pandas string": lambda texts: pd.Series(texts, dtype="string[python]"),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "pandas arrow": lambda texts: pd.Series(texts, dtype=pd.ArrowDtype(pa.string())),
    "pandas index": pd.Index,
    "polars": pl.Series,
    "polars category": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "polars lists": lambda texts: pl.Series(texts).str.extract_all(r"\w+"),
    "arrow": pa.array,
    "arrow chunks": lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.large_string()),
    "arrow dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "arrow lists": lambda texts: pa.array([(text or "").split() for text in texts]),
}


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_every_kind_of_column_gives_the_same_tokens(make):
    assert lx.Analyzer().tokens(make(TEXTS)) == TOKENS
    assert lx.Analyzer(remove=["html"]).tokens(make(TEXTS)) == TOKENS
    assert lx.Vectorizer([lx.Analyzer(), lx.Analyzer("char")]).fit_transform(make(TEXTS)).shape[0] == 4


def test_missing_values_keep_their_rows():
    assert lx.Analyzer().tokens(["fine", None, float("nan"), pd.NA]) == [["fine"], [], [], []]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("good soup", r"Wrap it in a list: \['good soup'\]"),
        (pd.DataFrame({"comment": ["a"]}), r"df\['comment'\]"),
        (pl.DataFrame({"comment": ["a"]}), r"df\['comment'\]"),
        (pa.table({"comment": ["a"]}), r"df\['comment'\]"),
        (np.array([["a b"], ["c"]]), r"texts\[:, 0\]"),
        (["a", 7], r"Row 1 is 7.*str\(\)"),
        (pa.array([1, 2]), "Row 0 is 1"),
        (["a", b"b"], "Row 1.*decode"),
        ([["a", 1]], "row 0 contains 1"),
        ({"a": "b"}, "values"),
        (Path("a.csv"), "lx.read"),
        (5, "list or column"),
    ],
)
def test_mistakes_name_the_remedy(texts, message):
    for estimator in lx.Encoder(), lx.Vectorizer([lx.Analyzer(), lx.Analyzer("char")]):
        with pytest.raises(TypeError, match=message):
            estimator.fit(texts)


def test_rows_are_numbered_across_batches(batch_size):
    batch_size(100)
    with pytest.raises(TypeError, match="Row 500 "):
        lx.Encoder().fit([*zipf_texts(500), 1.5])


@pytest.mark.parametrize("bad", [b"\xff", b"a\xe2\x82", b"\xc0\x80", b"\xf8\x88\x80\x80", b"\xe2ab"])
def test_arrow_strings_that_are_not_utf8(bad):
    with pytest.raises(ValueError, match="row 1 is not valid UTF-8"):
        lx.Analyzer().tokens(pa.array([b"ok", bad]).view(pa.string()))


def test_arrow_offsets_outside_their_buffer():
    offsets = np.array([0, 1, 2], np.int32)
    column = pa.Array.from_buffers(pa.string(), 2, [None, pa.py_buffer(offsets), pa.py_buffer(b"ab")])
    offsets[1] = 10**9
    with pytest.raises(ValueError, match="damaged"):
        lx.Analyzer().tokens(column)


@pytest.mark.slow
def test_huge_texts_and_tokens():
    counts = lx.Counts.of(["word " * 20_000_000, "x" * 1_000_000])
    assert counts.most_common() == [("word", 20_000_000), ("x" * 1_000_000, 1)]
