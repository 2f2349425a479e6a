"""Random tables written by pandas, Polars and the xlsx libraries give their own rows or an error, never wrong rows."""

import csv
import os
import random

import pandas as pd
import polars as pl
import pytest

import lexarray as lx
from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES

LIKE_HEADERS = ["text", "label", "review", "sms", "category", "id", "0", "1", "Text", "리뷰", "utterance"]
LIKE_HEADERS += ["a,text", "label;text", "x|text", "a\ttext", "sep=;"]
AWKWARD = ['"', '"quoted"', 'a 5" disk', "two\nlines", "a\tb\nc", "so, so", "a;b"]
AWKWARD += ["=) nice", "_x1080_", "[1]", "NA", "007", ""]
PLAIN = ["warm soup", "the tea was cold", "정말 재미있어요", "does it float?", "great phone", "ok"]
WRITERS = {
    "pandas.csv": lambda frame, path, sep, index: frame.to_csv(path, sep=sep, index=index),
    "pandas-excel.csv": lambda frame, path, sep, index: frame.to_csv(
        path, sep=sep, index=index, encoding="utf-8-sig", lineterminator="\r\n", quoting=csv.QUOTE_ALL
    ),
    "polars.csv": lambda frame, path, sep, index: polars(frame).write_csv(path, separator=sep),
    "pandas.json": lambda frame, path, sep, index: frame.to_json(path, orient="columns" if index else "records"),
    "polars.jsonl": lambda frame, path, sep, index: polars(frame).write_ndjson(path),
    "pandas.parquet": lambda frame, path, sep, index: frame.to_parquet(path, index=index),
    "polars.parquet": lambda frame, path, sep, index: polars(frame).write_parquet(path),
    "openpyxl.xlsx": lambda frame, path, sep, index: frame.to_excel(path, index=index, engine="openpyxl"),
    "xlsxwriter.xlsx": lambda frame, path, sep, index: frame.to_excel(path, index=index, engine="xlsxwriter"),
}


def polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


def random_frame(rng):
    """Returns a data frame, and the names of its text and label columns."""
    text, label = rng.choice(["text", "review", "utterance", "0", "said it"]), rng.choice(["label", "intent", "1"])
    names = [text, *rng.sample([label, "id", "channel"], rng.randint(0, 3))]
    rng.shuffle(names)
    cells = {text: LIKE_HEADERS + AWKWARD + PLAIN * rng.choice([1, 9]), "id": ["1", "22", "3"]}
    rows = [[rng.choice(cells.get(name, LIKE_HEADERS[:11])) for name in names] for _ in range(rng.choice([1, 2, 3, 9]))]
    # A repeat of the header is always skipped, and a sheet cannot end in an empty row.
    rows = [row for row in rows if row != names or len(names) == 1]
    if not rows or not any(rows[-1]):
        rows.append([rng.choice(PLAIN) if name == text else "5" for name in names])
    return pd.DataFrame(rows, columns=names), text, label if label in names else None


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize("writer", WRITERS)
def test_tables_give_their_rows_or_an_error(tmp_path, piped, writer):
    rng, path = random.Random(writer), tmp_path / writer
    n_tables = int(os.environ.get("LEXARRAY_EXAMPLES", "150")) // (1 if writer.endswith("csv") else 5)
    read_by_name = 0
    for _ in range(n_tables):
        (frame, text, label), index = random_frame(rng), rng.random() < 0.4
        WRITERS[writer](frame, path, rng.choice(",,\t;|"), index)
        shift = index and writer.endswith(("csv", "xlsx")) and "polars" not in writer
        by_number = {"text": list(frame).index(text) + shift, "label": label and list(frame).index(label) + shift}
        option_sets = [{"text": text, "label": label}, by_number | {"header": True}]
        if len(frame.columns) > 1 or text in ("text", "review"):
            option_sets.append({})
        for options in option_sets:
            for source in path, piped(path.read_bytes()):
                try:
                    corpus = lx.read(source, **options)
                    texts, labels = list(corpus), corpus.labels
                except lx.ReadError:
                    continue
                assert texts == frame[text].tolist(), (frame.to_csv(), options, path.read_bytes()[:300])
                assert labels == (frame[label].tolist() if label and (options or label == "label") else None)
                read_by_name += options is option_sets[0]
    assert read_by_name > 0.9 * 2 * n_tables


SHORT_CELLS = {
    "english": ["text", "review", "comment", "message", "sms", "body", "label", "category", "ok", "when", "fast ship"],
    "korean": ["텍스트", "리뷰", "댓글", "내용", "문장", "라벨", "분류", "질문", "언제", "굿", "빠른 배송"],
}
HEADERLESS_WRITERS = {
    "t.csv": lambda frame, path, sep: frame.to_csv(path, sep=sep, header=False, index=False),
    "t.txt": lambda frame, path, sep: frame.to_csv(path, sep=sep, header=False, index=False, quoting=csv.QUOTE_ALL),
    "t.json": lambda frame, path, sep: frame.to_json(path, orient="values"),
    "t.xlsx": lambda frame, path, sep: frame.to_excel(path, header=False, index=False),
}


def looks_like_a_table_with_a_header(rows):
    """Such rows are identical to a table with the header text,label, so they can only be read as that table."""
    texts = [row[i] for i, name in enumerate(rows[0]) if name in TEXT_NAMES for row in rows[1:] if row != rows[0]]
    has_both = TEXT_NAMES & set(rows[0]) and LABEL_NAMES & set(rows[0])
    return has_both and (TEXT_NAMES | LABEL_NAMES).isdisjoint(texts)


@pytest.mark.slow
@pytest.mark.parametrize("language", SHORT_CELLS)
@pytest.mark.parametrize("writer", HEADERLESS_WRITERS)
def test_headerless_tables_of_short_cells_give_their_rows_or_an_error(tmp_path, piped, writer, language):
    rng, path, n_errors = random.Random(writer + language), tmp_path / writer, 0
    n_tables = int(os.environ.get("LEXARRAY_EXAMPLES", "150")) // (5 if writer == "t.xlsx" else 1)
    for _ in range(n_tables):
        width, has_ids = rng.choice([2, 2, 3]), rng.random() < 0.3
        rows = [
            ([str(i)] if has_ids else []) + rng.choices(SHORT_CELLS[language], k=width)
            for i in range(rng.choice([1, 2, 3, 9]))
        ]
        if looks_like_a_table_with_a_header(rows) and not (has_ids and len(rows) > 1):
            continue
        HEADERLESS_WRITERS[writer](pd.DataFrame(rows), path, rng.choice(",,\t;|"))
        column = has_ids + rng.randrange(width)
        for options in {}, {"text": column}:
            for source in path, piped(path.read_bytes()):
                try:
                    texts = list(lx.read(source, **options))
                except lx.ReadError:
                    n_errors += 1
                    continue
                # One line in a pipe is one text, as it is for predict.
                is_a_line = not options and len(rows) == 1 and texts == path.read_text("utf-8").splitlines()
                assert is_a_line or texts == [row[column] for row in rows], (rows, options)
        assert list(lx.read(path, text=column, header=False)) == [row[column] for row in rows]
    assert n_errors > n_tables
