"""`lx.read_batches` on files that `lexarray vectorize` did not write, or that are damaged."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexarray as lx

IDS = json.dumps({"width": 3, "pad_id": 0})
MATRIX = json.dumps({"width": 3})


@pytest.mark.parametrize(
    ("columns", "metadata"),
    [
        *(({"ids": [[1]]}, metadata) for metadata in (None, "{", "[]", "{}", '{"width": "3"}')),
        ({"ids": [[1]]}, '{"width": 3, "pad_id": "x"}'),
        ({"text": ["tea"]}, IDS),
        ({"ids": [1]}, IDS),
        ({"ids": [[7]]}, IDS),
        ({"ids": [["tea"]]}, IDS),
        ({"ids": [[1], None]}, IDS),
        ({"vector": [[1.0, 2.0]]}, MATRIX),
        ({"indices": [[1]]}, MATRIX),
        ({"indices": [[1, 2]], "values": [[1.0]]}, MATRIX),
    ],
)
def test_wrong_columns_or_metadata_raise_read_error(tmp_path, columns, metadata):
    pq.write_table(pa.table(columns, metadata=metadata and {"lexarray": metadata}), tmp_path / "x.parquet")
    with pytest.raises(lx.ReadError, match=r"not written by lexarray vectorize|damaged"):
        list(lx.read_batches(tmp_path / "x.parquet"))


def test_a_file_that_is_not_parquet_raises_read_error(write):
    with pytest.raises(lx.ReadError, match="not a readable Parquet file"):
        list(lx.read_batches(write("x.parquet", "text\ntea\n")))
