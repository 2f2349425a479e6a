"""How `lx.read` normalizes labels, and parses lists of labels and class numbers."""

import json
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import parquet, table, workbook

import lexarray as lx

NFD = unicodedata.normalize("NFD", "긍정")


def records(labels):
    return "\n".join(json.dumps({"text": "a b", "label": label}) for label in labels)


def with_types(labels):
    return [(type(label), label) for label in labels]


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("t.csv", "text,label\na,1\nb,1.0\nc,2 \nd,2\ne,007\nf,1.10\n", ["1", "1", "2", "2", "007", "1.10"]),
        ("t.csv", f"text,label\na,긍정\nb,{NFD}\nc,\xa0긍정\n", ["긍정"] * 3),
        ("t.csv", "text,label\na,nan\nb,NaN\nc,\nd,#N/A\ne,NA\n", [None, None, None, None, "NA"]),
        ("t.jsonl", records([1, "1", "2 ", "1.0"]), [1, 1, 2, 1]),
        ("t.jsonl", records([1, 1.0, "other", "1"]), ["1", "1", "other", "1"]),
        (
            "t.jsonl",
            records([0.12345678901234568, -1.2345678901234567e-05, float("nan")]),
            [0.12345678901234568, -1.2345678901234567e-05, None],
        ),
        ("t.parquet", parquet(text=["a", "b"], label=[1.5, float("nan")]), [1.5, None]),
        ("t.xlsx", workbook(a=[["text", "label"], ["a", 1], ["b", 1.0], ["c", "1 "]]), ["1"] * 3),
    ],
    ids=range(8),
)
def test_variants_of_a_label_are_normalized(write, name, content, labels):
    assert with_types(lx.read(write(name, content)).labels) == with_types(labels)


def test_labels_get_one_type_across_files(write):
    assert lx.read([write("a.csv", "text,label\na,1\n"), write("b.jsonl", records([1, 2]))]).labels == [1, 1, 2]


LISTS = [["tea", "green"], ["tea"], []]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("t.jsonl", records(LISTS), {}),
        ("t.jsonl", records([["tea", "green", "tea"], "tea ", []]), {}),
        ("t.parquet", parquet(text=list("abc"), label=LISTS), {}),
        ("t.csv", "text,label\na,tea | green\nb,tea\nc,\n", {"label_separator": "|"}),
        ("t.csv", table([["text", "label"], *zip("abc", LISTS, strict=True)]), {"label_separator": ","}),
        ("t.csv", "text,tea,green\na,1,1.0\nb,TRUE,0\nc,0,\n", {"label": ["tea", "green"]}),
        *(
            ("t.csv", table([["text", "label"], *zip("abc", map(printer, LISTS), strict=True)]), {})
            for printer in (str, json.dumps, tuple, np.array, lambda row: list(np.array(row)))
        ),
        ("t.xlsx", workbook(a=[["text", "label"], *zip("abc", map(str, LISTS), strict=True)]), {}),
        ("t.txt", "__label__tea __label__green a\nb __label__tea\nc\n", {}),
    ],
    ids=range(13),
)
def test_lists_of_labels(write, name, content, options):
    assert lx.read(write(name, content), **options).labels == LISTS


def test_several_label_columns_must_contain_0_or_1(write):
    with pytest.raises(lx.ReadError, match=r"line 2.*'green' has 'maybe'"):
        list(lx.read(write("t.csv", "text,tea,green\na,1,maybe\n"), label=["tea", "green"]).rows())


@pytest.mark.parametrize(
    "content",
    [
        "__label__tea green leaves\n__label__soup warm, thick\n",
        "\ufeff__label__tea\tgreen leaves\r\n\r\n__label__soup\twarm, thick\r\n",
        "green leaves __label__tea\nwarm, thick __label__soup",
    ],
)
@pytest.mark.filterwarnings("ignore:.*skipped")
def test_fasttext_lines_give_texts_and_labels(piped, content):
    assert list(map(tuple, lx.read(piped(content)).rows())) == [("green leaves", "tea"), ("warm, thick", "soup")]


def test_a_table_of_fasttext_labels_is_a_table(write):
    assert list(lx.read(write("t", "label\ttext\n__label__a\tone\n__label__b\ttwo\n"))) == ["one", "two"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.csv", "text,label,category\na,x,y\n"), ("t.jsonl", '{"text": "a", "label": "x", "Sentiment": "y"}')],
)
def test_two_possible_label_columns_raise_only_when_labels_are_read(write, name, content):
    path = write(name, content)
    with pytest.raises(lx.ReadError, match=r"(?s)--label NAME.*--no-label"):
        lx.Classifier().fit(lx.read(path))
    assert list(lx.read(path)) == ["a"]
    assert (lx.read(path, label="label").labels, lx.read(path, label=False).labels) == (["x"], None)


@given(
    st.lists(st.text("ab'\",[]\\한😀", min_size=1, max_size=5), unique=True, max_size=20)
    | st.lists(st.integers(-3, 200), unique=True, max_size=40),
    st.sampled_from([str, json.dumps, np.array]),
)
def test_a_printed_list_is_parsed(write, labels, printer):
    assert lx.read(write("t.csv", table([["text", "label"], ["a", printer(labels)]]))).labels == [labels]


@pytest.mark.parametrize("label", ["[urgent]", "(0, 5]", "(1)", "[1] first", "['a'] or ['b']", "[1-2]", "'tis", "'-1"])
def test_a_label_that_is_not_a_printed_list_is_unchanged(write, label):
    assert lx.read(write("t.csv", table([["text", "label"], ["a", label]]))).labels == [label]


@pytest.mark.parametrize("content", [records([[0, 1, 0]]), 'text,label\na,"[0, 1, 0]"\n', "text,label\na,[0. 1. 0.]\n"])
def test_a_multi_hot_list_is_not_mistaken_for_the_labels_0_and_1(write, content):
    with pytest.raises(lx.ReadError, match="marks labels with 0 and 1"):
        lx.read(write("t", content)).labels  # noqa: B018


CLASSES = {"names": ["neg", "pos"], "_type": "ClassLabel"}


def dataset(path, feature, labels):
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    pq.write_table(pa.table({"text": ["a"] * len(labels), "label": labels}, metadata=metadata), path)
    return path


@pytest.mark.parametrize(
    ("feature", "column", "numbers", "labels"),
    [
        (CLASSES, None, [1, -1, 0, None], ["pos", None, "neg", None]),
        ({"feature": CLASSES, "_type": "Sequence"}, None, [[1, 0], []], [["pos", "neg"], []]),
        ([CLASSES], None, [[1]], [["pos"]]),
        ({"gold": CLASSES}, "label.gold", [{"gold": 0}], ["neg"]),
        ({"dtype": "int64", "_type": "Value"}, None, [1, -1], [1, -1]),
        *((malformed, None, [1], [1]) for malformed in (None, 5, "x", [], [[]], {"names": 5, "_type": "ClassLabel"})),
    ],
)
def test_a_hugging_face_dataset_gives_its_class_names(tmp_path, feature, column, numbers, labels):
    assert lx.read(dataset(tmp_path / "t.parquet", feature, numbers), label=column).labels == labels


def test_a_class_number_without_a_name_is_a_bad_row(tmp_path):
    with pytest.raises(lx.ReadError, match="row 2: there is no class 2"):
        list(lx.read(dataset(tmp_path / "t.parquet", CLASSES, [0, 2])).rows())
