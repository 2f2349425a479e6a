"""The command dedupe."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import lexarray, noisy_topics
from tables import table, workbook

import lexarray as lx

pytestmark = pytest.mark.slow
A, B, C = noisy_topics(3, 3, 1)[0]
ROWS = [[1, A, None], [2, B, "x"], [3, A + "!", "y"], [4, B.upper(), "z"], [5, None, "x"], [6, None, "x"], [7, C, None]]
HEADER = ["id", "text", "label"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def column(name, *arguments, **options):
    return [json.loads(line)[name] for line in lexarray("dedupe", *arguments, "--to", "jsonl", **options).splitlines()]


def test_the_labeled_copy_and_rows_without_text_are_kept(write):
    path = write("t.xlsx", workbook(data=[["May"], HEADER, *ROWS]))
    assert "Removed 2 duplicate(s) among 7 rows" in lexarray("dedupe", path, "-o", "o.xlsx")
    kept = pd.read_excel("o.xlsx")
    assert (list(kept), kept["id"].tolist()) == (HEADER, [2, 3, 5, 6, 7])
    assert "row 4 has 'x', and row 6 has 'z'" in lexarray("dedupe", path, notes=True)
    assert column("duplicate_of", path, "--mark") == [5, None, None, 4, None, None, None]


def test_parquet_columns_keep_their_types():
    columns = {"id": pa.array(range(4), pa.uint8()), "text": [A, A, B, A], "at": pa.array(range(4), pa.timestamp("ns"))}
    pq.write_table(pa.table(columns), "t.parquet", row_group_size=1)
    lexarray("dedupe", "t.parquet", "-o", "o.parquet")
    assert pq.read_table("o.parquet").equals(pq.read_table("t.parquet").take([0, 2]))
    lexarray("dedupe", "t.parquet", "--mark", "-o", "o.parquet")
    assert pq.read_table("o.parquet")["duplicate_of"].to_pylist() == [None, 1, None, 1]


def test_other_files_are_named(write):
    write("a.csv", table([["text"], [A], [B]]))
    write("b.csv", table([["text"], [C], [B], [C]]))
    assert column("text", "b.csv", "--against", "a.csv") == [C]
    assert column("duplicate_of", "b.csv", "--against", "a.csv", "--mark") == [None, "line 3 of a.csv", "line 2"]
    assert column("duplicate_of", "a.csv", "b.csv", "--mark")[3:] == ["line 3 of a.csv", "line 2 of b.csv"]


def test_a_row_is_removed_only_for_one_that_is_kept(write, tmp_path):
    words = " ".join(noisy_topics(200, 200, 1)[0]).split()
    texts = [" ".join(words[start : start + 30]) for start in range(2000)]
    assert (lx.duplicates(texts) < 0).sum() < 5
    lexarray("dedupe", "-", "-o", "o.txt", input="\n".join(texts))
    kept = (tmp_path / "o.txt").read_text().splitlines()
    assert lx.duplicates(texts, kept).min() == 0
    assert lx.duplicates(kept).max() == -1


@pytest.mark.parametrize(
    ("options", "message"),
    [(["-o", "t.csv"], "also an input"), (["-o", "o.txt"], "only the texts"), (["--threshold", 80], "--threshold")],
)
def test_errors_say_what_to_change(write, options, message):
    write("t.csv", table([HEADER, *ROWS]))
    assert message in lexarray("dedupe", "t.csv", *options, fails=True)
