"""predict copies a Parquet file's columns and metadata unchanged."""

import datetime
import decimal
import json
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SAMPLE

import lexarray as lx
from lexarray.cli.arguments import Reading
from lexarray.cli.predict import predict
from lexarray.files.writing import parquet_append

TEXTS = ["wonderful, I loved it", "너무 지루해", None, "awful"]
LAST_SECOND = 253_402_300_799  # of the year 9999, in UTC
SCALAR_TYPES = [
    (pa.int8(), [-128, 0]),
    (pa.int64(), [2**53 + 1, -(2**63)]),
    (pa.uint64(), [2**64 - 1]),
    (pa.float32(), [0.1, float("inf")]),
    (pa.float64(), [-0.0, 5e-324]),
    (pa.bool_(), [True, False]),
    (pa.decimal128(38, 9), [decimal.Decimal("12345678901234567890.123456789")]),
    (pa.string(), ["", "=1+1", "한글"]),
    (pa.large_string(), ["a"]),
    (pa.binary(), [b"\xff\0"]),
    (pa.binary(2), [b"ab"]),
    (pa.date32(), [-(10**6), 10**7]),
    (pa.time64("ns"), [1]),
    (pa.duration("ns"), [1, 2**62]),
    (pa.timestamp("ns"), [1, 2**62 + 1]),
    (pa.timestamp("us", "Asia/Seoul"), [LAST_SECOND * 10**6, 1]),
    (pa.null(), [None]),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    lx.Classifier().fit(lx.read(SAMPLE)).save(path := tmp_path_factory.mktemp("model") / "m")
    return path


@pytest.fixture
def run(model, tmp_path):
    """Call it with input files to get the output's path."""

    def run(*inputs, name="out.parquet", **options):
        predict(model, Reading(text=["text"], **options), list(map(str, inputs)), output=tmp_path / name)
        return tmp_path / name

    return run


def random_type(rng, depth=0):
    """A type, and a function that draws a value of it."""
    shape = rng.choice(["leaf"] * 4 + ["list", "struct", "map"] * (depth < 2))
    if shape == "leaf":
        arrow_type, values = rng.choice(SCALAR_TYPES)
        return arrow_type, lambda: rng.choice([*values, None])
    arrow_type, value = random_type(rng, depth + 1)
    if shape == "list":
        return pa.list_(arrow_type), lambda: rng.choice([None, [], [value(), value()]])
    if shape == "struct":
        return pa.struct([("a", arrow_type), ("b", pa.int8())]), lambda: rng.choice([None, {"a": value(), "b": 1}])
    return pa.map_(pa.string(), arrow_type), lambda: [("key", value())]


def random_table(rng):
    size = rng.choice([0, 1, 7, 40])
    columns = {"text": pa.array(rng.choices(TEXTS, k=size), pa.string())}
    for index in range(rng.randint(1, 5)):
        arrow_type, value = random_type(rng)
        columns[rng.choice(["label", "한 글", "a.b", f"c{index}"])] = pa.array(
            [value() for _ in range(size)], arrow_type
        )
    grades = pa.array(rng.choices([0, 2, None], k=size), pa.int8())
    columns["grade"] = pa.DictionaryArray.from_arrays(grades, ["low", "unused", "high"], ordered=True)
    table = pa.table(dict(rng.sample(sorted(columns.items()), len(columns))))
    schema = pa.schema([field.with_metadata({"unit": field.name}) for field in table.schema], {"owner": "me"})
    return pa.Table.from_arrays(table.columns, schema=schema)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_every_column_and_the_metadata_are_preserved(run, model, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(parquet_append, "_BATCH_ROWS", rng.choice([3, 1000]))
    pq.write_table(random_table(rng), path := tmp_path / "in.parquet", row_group_size=rng.choice([5, 1000]))
    given, written = pq.read_table(path), pq.read_table(run(path))
    assert written.select(range(given.num_columns)).equals(given, check_metadata=True)
    assert written.column(given.num_columns).to_pylist() == lx.load(model).predict(given["text"]).tolist()
    assert len(run(path, name="out.jsonl").read_text("utf-8").splitlines()) == len(given)


def test_a_pandas_frame_round_trips(run, tmp_path):
    frame = pd.DataFrame(
        {
            "text": ["fine", "dull"],
            "id": pd.array([2**53 + 1, None], "Int64"),
            "size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True),
            "at": pd.to_datetime([1, 2], unit="ns"),
        },
        pd.Index(["x", "y"], name="key"),
    )
    frame.to_parquet(path := tmp_path / "in.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(run(path)).iloc[:, :4], frame)


@pytest.mark.parametrize(("unit", "value"), [("ns", 1), ("us", LAST_SECOND * 10**6)])
def test_sparks_timestamps_keep_their_nanoseconds_or_their_year(run, tmp_path, unit, value):
    table = pa.table({"text": ["fine"], "at": pa.array([[value]], pa.list_(pa.timestamp(unit)))})
    with pq.ParquetWriter(path := tmp_path / "in.parquet", table.schema, flavor="spark", store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"job": "7"})
    written = pq.ParquetFile(run(path), coerce_int96_timestamp_unit=unit)
    assert written.read()["at"].combine_chunks().flatten().cast("int64").to_pylist() == [value]
    assert written.metadata.metadata[b"job"] == b"7"


@pytest.mark.filterwarnings("ignore:.*skipped")
def test_files_with_other_columns_and_bad_rows_are_joined(run, tmp_path):
    at = pa.array([1, 2, 3], pa.timestamp("ns"))
    pq.write_table(pa.table({"text": [b"fine", b"\xff", b"dull"], "at": at}), first := tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [2**53 + 1], "text": [b"ok"]}), second := tmp_path / "b.parquet")
    written = pq.read_table(run(first, second, bad_rows="skip"))
    assert (written["at"].cast("int64").to_pylist(), written["id"][2].as_py()) == ([1, 3, None], 2**53 + 1)


def test_times_that_python_cannot_represent_are_written_as_text(run, tmp_path):
    last = pa.array([LAST_SECOND * 10**6], pa.timestamp("us", "Asia/Seoul"))
    columns = {"text": ["fine"], "at": last, "time": pa.array([1], pa.time64("ns")), "day": [datetime.date(2020, 1, 2)]}
    pq.write_table(pa.table(columns), path := tmp_path / "in.parquet")
    row = json.loads(run(path, name="out.jsonl").read_text())
    assert (row["at"][:16], row["time"], row["day"]) == ("10000-01-01 08:5", "00:00:00.000000001", "2020-01-02")


@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
def test_a_wide_table_is_not_split_into_many_row_groups(run, tmp_path, name):
    frame = pd.DataFrame(np.ones((200, 500), int)).add_prefix("c").assign(text="fine")
    (frame.to_parquet if name == "in.parquet" else frame.to_csv)(tmp_path / name)
    assert pq.ParquetFile(run(tmp_path / name)).num_row_groups == 1
