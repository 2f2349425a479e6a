"""Random tables from the libraries that people write them with give their rows or an error, never other rows."""

import csv
import os
import random

import pandas as pd
import polars as pl
import pytest

import lexarray as lx
from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES

LIKE_HEADERS = "text label review sms category id 0 1 Text 리뷰 utterance a,text label;text x|text a\ttext sep=;".split(
    " "
)
ODD = [
    '"',
    '"quoted"',
    'a 5" disk',
    "two\nlines",
    "a\tb\nc",
    "so, so",
    "a;b",
    "=) nice",
    "_x1080_",
    "[1]",
    "NA",
    "007",
    "",
]
PLAIN = ["warm soup", "the tea was cold", "정말 재미있어요", "does it float?", "great phone", "ok"]
WRITERS = {
    "pandas.csv": lambda frame, path, mark, index: frame.to_csv(path, sep=mark, index=index),
    "pandas-excel.csv": lambda frame, path, mark, index: frame.to_csv(
        path, sep=mark, index=index, encoding="utf-8-sig", lineterminator="\r\n", quoting=csv.QUOTE_ALL
    ),
    "polars.csv": lambda frame, path, mark, index: polars(frame).write_csv(path, separator=mark),
    "pandas.json": lambda frame, path, mark, index: frame.to_json(path, orient="columns" if index else "records"),
    "polars.jsonl": lambda frame, path, mark, index: polars(frame).write_ndjson(path),
    "pandas.parquet": lambda frame, path, mark, index: frame.to_parquet(path, index=index),
    "polars.parquet": lambda frame, path, mark, index: polars(frame).write_parquet(path),
    "openpyxl.xlsx": lambda frame, path, mark, index: frame.to_excel(path, index=index, engine="openpyxl"),
    "xlsxwriter.xlsx": lambda frame, path, mark, index: frame.to_excel(path, index=index, engine="xlsxwriter"),
}


def polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


def random_frame(draw):
    """The frame, and the names of its texts and labels."""
    text, label = draw.choice(["text", "review", "utterance", "0", "said it"]), draw.choice(["label", "intent", "1"])
    names = [text, *draw.sample([label, "id", "channel"], draw.randint(0, 3))]
    draw.shuffle(names)
    cells = {text: LIKE_HEADERS + ODD + PLAIN * draw.choice([1, 9]), "id": ["1", "22", "3"]}
    rows = [
        [draw.choice(cells.get(name, LIKE_HEADERS[:11])) for name in names] for _ in range(draw.choice([1, 2, 3, 9]))
    ]
    # A repeat of the header is skipped by rule, and a sheet cannot end in an empty row.
    rows = [row for row in rows if row != names or len(names) == 1]
    rows += [[draw.choice(PLAIN) if name == text else "5" for name in names]] * (not rows or not any(rows[-1]))
    return pd.DataFrame(rows, columns=names), text, label if label in names else None


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize("writer", WRITERS)
def test_rows_come_back_or_there_is_an_error(tmp_path, piped, writer):
    draw, path = random.Random(writer), tmp_path / writer
    tables = int(os.environ.get("LEXARRAY_EXAMPLES", "150")) // (1 if writer.endswith("csv") else 5)
    read_by_name = 0
    for _ in range(tables):
        (frame, text, label), index = random_frame(draw), draw.random() < 0.4
        WRITERS[writer](frame, path, draw.choice(",,\t;|"), index)
        shift = index and writer.endswith(("csv", "xlsx")) and "polars" not in writer
        by_number = {"text": list(frame).index(text) + shift, "label": label and list(frame).index(label) + shift}
        requests = [
            {"text": text, "label": label},
            by_number | {"header": True},
            *[{}] * (len(frame.columns) > 1 or text in ("text", "review")),
        ]
        for options in requests:
            for place in path, piped(path.read_bytes()):
                try:
                    corpus = lx.read(place, **options)
                    texts, labels = list(corpus), corpus.labels
                except ValueError:
                    continue
                assert texts == frame[text].tolist(), (frame.to_csv(), options, path.read_bytes()[:300])
                assert labels == (frame[label].tolist() if label and (options or label == "label") else None)
                read_by_name += options is requests[0]
    assert read_by_name > 0.9 * 2 * tables


SHORT_CELLS = {
    "english": ["text", "review", "comment", "message", "sms", "body", "label", "category", "ok", "when", "fast ship"],
    "korean": ["텍스트", "리뷰", "댓글", "내용", "문장", "라벨", "분류", "질문", "언제", "굿", "빠른 배송"],
}
HEADERLESS_WRITERS = {
    "t.csv": lambda frame, path, mark: frame.to_csv(path, sep=mark, header=False, index=False),
    "t.txt": lambda frame, path, mark: frame.to_csv(path, sep=mark, header=False, index=False, quoting=csv.QUOTE_ALL),
    "t.json": lambda frame, path, mark: frame.to_json(path, orient="values"),
    "t.xlsx": lambda frame, path, mark: frame.to_excel(path, header=False, index=False),
}


def is_a_usual_table(rows):
    """Such rows have the very bytes of a table with the header text,label, and so can only be read as one."""
    texts = [row[at] for at, name in enumerate(rows[0]) if name in TEXT_NAMES for row in rows[1:] if row != rows[0]]
    has_both = TEXT_NAMES & set(rows[0]) and LABEL_NAMES & set(rows[0])
    return has_both and (TEXT_NAMES | LABEL_NAMES).isdisjoint(texts)


@pytest.mark.parametrize("language", SHORT_CELLS)
@pytest.mark.parametrize("writer", HEADERLESS_WRITERS)
def test_headerless_tables_of_short_cells_give_their_rows_or_an_error(tmp_path, piped, writer, language):
    draw, path, asked = random.Random(writer + language), tmp_path / writer, 0
    tables = int(os.environ.get("LEXARRAY_EXAMPLES", "150")) // (5 if writer == "t.xlsx" else 1)
    for _ in range(tables):
        width, has_ids = draw.choice([2, 2, 3]), draw.random() < 0.3
        rows = [
            [str(at)] * has_ids + draw.choices(SHORT_CELLS[language], k=width)
            for at in range(draw.choice([1, 2, 3, 9]))
        ]
        if is_a_usual_table(rows) and not (has_ids and len(rows) > 1):
            continue
        HEADERLESS_WRITERS[writer](pd.DataFrame(rows), path, draw.choice(",,\t;|"))
        column = has_ids + draw.randrange(width)
        for options in {}, {"text": column}:
            for place in path, piped(path.read_bytes()):
                try:
                    texts = list(lx.read(place, **options))
                except ValueError:
                    asked += 1
                    continue
                # One line in a pipe is one text, as it is for predict.
                is_a_line = not options and len(rows) == 1 and texts == path.read_text("utf-8").splitlines()
                assert is_a_line or texts == [row[column] for row in rows], (rows, options)
        assert list(lx.read(path, text=column, header=False)) == [row[column] for row in rows]
    assert asked > tables
