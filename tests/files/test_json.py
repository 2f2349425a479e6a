"""Reading JSON and JSON Lines, with nested fields and nested tables."""

import json

import pandas as pd
import pytest
from tables import parquet

import lexarray as lx

RECORDS = [{"text": "warm soup", "label": "a"}, {"text": "cold tea", "label": "b"}]
PAIRS = [("warm soup", "a"), ("cold tea", "b")]


def pairs(path, **options):
    return list(map(tuple, lx.read(path, **options).rows()))


@pytest.mark.parametrize(
    "content",
    [
        *(pd.DataFrame(RECORDS).to_json(orient=orient) for orient in ("columns", "index", "split", "table", "records")),
        json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
        json.dumps({"version": "1.0", "data": RECORDS}),
        json.dumps({"result": {"rows": RECORDS}}, indent=2),
        '{"count": 2, "data": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "\n]}",
        '{"text": "warm soup",\n "label": "a"}\n{"text": "cold tea",\n "label": "b"}',
        "\n".join(json.dumps([record]) for record in RECORDS),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("columns", [{}, {"text": "text", "label": "label"}], ids=["detected", "named"])
def test_a_table_nested_in_a_document_is_found(piped, content, columns):
    assert pairs(piped(content), **columns) == PAIRS


@pytest.mark.parametrize(
    "content", ['["a b", "c d"]', '["a b",\n"c d"]', '[["a b", 1], ["c d", 0]]', '["a b", 1]\n["c d", 0]']
)
def test_column_zero_of_an_array_gives_every_text(write, content):
    assert list(lx.read(write("t.json", content), text=0)) == ["a b", "c d"]


def test_dotted_names_reach_nested_fields(write):
    talks = [{"talk": {"first": text, "turns": [{"said": text}]}, "meta": {"kind": label}} for text, label in PAIRS]
    lines = write("t.jsonl", "\n".join(map(json.dumps, talks)))
    columns = write("t.parquet", parquet(**{name: [talk[name] for talk in talks] for name in talks[0]}))
    for path, text in (lines, "talk.first"), (lines, "Talk.turns.0.said"), (columns, "talk.first"):
        assert pairs(path, text=text, label="meta.kind") == PAIRS
    assert list(lx.read(write("t.json", '{"talk.first": "a", "talk": {"first": "b"}}'), text="talk.first")) == ["a"]


def test_items_of_a_nested_list_inherit_the_label_of_their_parent(write):
    threads = [{"label": label, "posts": [{"text": text}, {"text": "more"}]} for text, label in PAIRS]
    path = write("t.jsonl", "\n".join(map(json.dumps, threads)))
    assert pairs(path, text="posts.text") == [PAIRS[0], ("more", "a"), PAIRS[1], ("more", "b")]


def test_a_stray_value_after_a_document_is_a_bad_row(write):
    with pytest.raises(lx.ReadError, match="line 2: True is not a record"):
        list(lx.read(write("t.json", '{"text": ["a", "b"]}\ntrue')))


def test_a_list_inside_a_record_is_not_mistaken_for_the_table(write):
    annotated = [record | {"entities": [{"text": "soup"}]} for record in RECORDS]
    assert pairs(write("t.jsonl", "\n".join(map(json.dumps, annotated)))) == PAIRS
    with pytest.raises(lx.ReadError, match="not clear which column"):
        lx.read(write("t.jsonl", '{"said": "warm soup", "entities": [{"text": "soup"}]}'))


@pytest.mark.parametrize("before", [0, 300])
def test_a_record_without_the_field_is_an_empty_text(write, before):
    path = write("t.jsonl", '{"id": 1}\n' * before + '{"text": "a"}\n{"id": 2}\n')
    with pytest.warns(UserWarning, match=f"{before + 1} record.s. without the text field"):
        assert list(lx.read(path, text="text")) == [""] * before + ["a", ""]
