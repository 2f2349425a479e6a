import csv
import gzip
import io
import json
import pickle

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexarray as lx

TEXTS = ['He said "no", twice; really', "두 줄\n짜리", "", "NA", "null", "007", "1e5", "=1+1", "a\x85b\u2028c | d"]
LABELS = ["a", "b", "a", "b", "a", "b", "a", "b", "a"]
ROWS = [list(row) for row in zip(LABELS, TEXTS, strict=True)]
HEADER = ["label", "text"]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return write


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(**columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


RECORDS = [{"label": label, "text": text or None} for label, text in ROWS]
FILES = {
    "plain.csv": table([HEADER, *ROWS]),
    "UPPER.CSV.gz": table([["LABEL", " Text "], *ROWS], lineterminator="\n"),
    "semicolons.csv": "\ufeffsep=;\n" + table([HEADER, *ROWS], delimiter=";", quoting=csv.QUOTE_ALL),
    "pipes.txt": table([HEADER, *ROWS], delimiter="|"),
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "titles.csv": table([["Text"], [], ["Exported in May", ""], HEADER, *ROWS[:3], [], ["", ""], *ROWS[3:], []]),
    "trailing.csv": table([[*row, "", ""] for row in [HEADER, *ROWS]]),
    "joined.csv": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "lines.jsonl": "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
    "lines.json.gz": "\n".join(json.dumps({key.title(): value for key, value in record.items()}) for record in RECORDS),
    "array.json": json.dumps(RECORDS, indent=1),
    "no-suffix": json.dumps(RECORDS),
    "book.xlsx": workbook(notes=[["Read me"]], data=[["Title"], [], [None, *HEADER], *([None, *row] for row in ROWS)]),
    "columns.parquet": parquet(label=LABELS, Text=[text or None for text in TEXTS]),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("columns", [{}, {"text": "TEXT", "label": "label "}], ids=["obvious", "named"])
def test_every_form_gives_the_clean_result(write, name, columns):
    corpus = lx.read(write(name, FILES[name]), **columns)
    assert list(corpus) == list(pickle.loads(pickle.dumps(corpus))) == TEXTS
    assert corpus.labels == LABELS


@given(st.lists(st.text("ab ,;|\t\"'\n\r한", max_size=8), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_comes_back(write, texts, delimiter):
    rows = [["id", "text"], *enumerate(texts)]
    assert list(lx.read(write("t.csv", table(rows, delimiter=delimiter)))) == texts


@given(st.lists(st.text(max_size=3).map(lambda text: text * 9000), max_size=12), st.sampled_from([None, 1]))
def test_json_arrays_stream_across_buffer_ends(write, texts, indent):
    assert (
        list(lx.read(write("t.json", json.dumps([{"text": text, "n": 12345} for text in texts], indent=indent))))
        == texts
    )


def test_numbered_columns_have_no_header_unless_told(write):
    path = write("t.csv", table([HEADER, *ROWS]))
    assert list(lx.read(path, text=1)) == ["text", *TEXTS]
    assert (
        lx.read(write("titled.csv", table([["Title"], ["v1", "v2"], *ROWS])), text=1, label=0, header=True).labels
        == LABELS
    )


def test_quotes_in_raw_tab_files_are_text(write):
    texts = ["plain"] * 300 + ['"opens', "between", 'closes"']
    assert list(lx.read(write("raw", "".join(f"ham\t{text}\n" for text in texts)), text=1)) == texts


def test_lines_keep_empty_rows_and_odd_characters(write):
    assert list(lx.read(write("t.txt", 'one, "two\r\n\r\na\x85b\nlast'))) == ['one, "two', "", "a\x85b", "last"]


def test_a_lone_column(write):
    assert list(lx.read(write("t.csv", 'review\nso good\n\n"a, b"\n""\n\n'))) == ["so good", "", "a, b", ""]
    with pytest.warns(UserWarning, match="'utterance', as the header"):
        assert list(lx.read(write("t.csv", "utterance\nso good\n"))) == ["so good"]
    with pytest.warns(UserWarning, match="as a text"):
        assert list(lx.read(write("t.csv", "so bad\nso good\n"))) == ["so bad", "so good"]


def test_json_numbers_stay_as_typed_in_texts_and_are_numbers_in_labels(write):
    corpus = lx.read(write("t.jsonl", '{"text": 1e5, "label": 1}\n{"text": 1.50, "label": null}'))
    assert (list(corpus), corpus.labels) == (["1e5", "1.50"], [1, None])


def test_folders_and_several_files(write, tmp_path):
    for name in "train/pos/1.txt", "train/neg/2.txt", "train/urls.txt", "train/pos/.DS_Store":
        write(name, f"text of\r\n{name}\n")
    corpus = lx.read(tmp_path / "train")
    assert (list(corpus), corpus.labels) == (["text of\ntrain/neg/2.txt", "text of\ntrain/pos/1.txt"], ["neg", "pos"])
    assert "1 file(s) beside" in corpus.notes[0]
    assert lx.read([tmp_path / "train/pos", write("t.csv", FILES["plain.csv"])]).labels == ["pos", *LABELS]
    with pytest.raises(ValueError, match="subfolders of its own"):
        lx.read(tmp_path)


def test_decoding_errors_name_the_line_and_the_usual_encodings(write):
    path = write("t.csv", ("text,n\n" + "fine,1\n" * 20_000 + "한글,2\n").encode("cp949"))
    with pytest.raises(ValueError, match=r"line 20002.*--encoding cp949.*--encoding cp1252"):
        list(lx.read(path))
    assert list(lx.read(path, encoding="cp949"))[-1] == "한글"


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", "v1,v2\nham,hello\n", {}, r"(?s)'ham' \| 'hello'.*--text NAME"),
        ("t.txt", "ham\thello\nspam\twin\n", {}, "not clear which column"),
        ("t.csv", "a,one\nreview,two\nb,three\n", {}, "not clear which column"),
        ("t.csv", "review,comment\na,b\n", {}, "not clear which column"),
        ("t.csv", "Text,TEXT\na,b\n", {"text": "text"}, "several columns"),
        ("t.csv", "label,text\na,b\n", {"text": "body"}, "no column is named 'body'"),
        ("t.csv", "label,text\na,b\n", {"text": 2}, "no column 2"),
        ("t.csv", "label,text\na,b\na,so, so\n", {}, "line 3: it has 3 cell"),
        ("t.csv", "label,text\na,b\nstray\n", {}, "line 3: it has 1 cell"),
        ("t.csv", 'label,text\na,"open\nb,c\n', {}, "line 2: a quoted cell"),
        ("t.csv", "text\na\n", {"encoding": "nope"}, "no encoding"),
        ("t.csv", "text\nhello world\n".encode("utf-16-le"), {}, "UTF-16"),
        ("t.jsonl", '{"text": "a"}\n{"text": \n', {}, "line 2: this is not valid JSON"),
        ("t.jsonl", '{"text": "a"}\n{"other": "b"}\n', {}, "line 2.*has no 'text'"),
        ("t.jsonl", '{"text": ' + "[" * 100_000, {}, "nested too deeply"),
        ("t.json", '[{"text": "a"},\n{"text": "b"}', {}, "cut off"),
        ("t.txt", gzip.compress(b"some text\n" * 999)[:-9], {}, "gzip data is cut off"),
        ("t.xlsx", FILES["book.xlsx"][:999], {}, "not a readable .xlsx"),
        ("t.xlsx", workbook(a=[HEADER], b=[HEADER]), {}, "--sheet"),
        ("t.parquet", FILES["columns.parquet"][:-9], {}, "not a readable Parquet"),
    ],
    ids=range(20),
)
def test_what_is_ambiguous_or_malformed_is_named(write, name, content, options, message):
    with pytest.raises(ValueError, match=message):
        list(lx.read(write(name, content), **options))


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("SMSSpamCollection", {"text": 1, "label": 0}, 5574),
        ("spam.csv", {"text": "v2", "label": "v1", "encoding": "cp1252"}, 5572),
        ("nsmc-ratings_test.txt", {}, 50_000),
        ("korean-reviews-cp949.csv", {"encoding": "cp949"}, 161),
    ],
)
def test_public_files(data, name, options, rows):
    corpus = lx.read(data / name, **options)
    assert (len(list(corpus)), len(corpus.labels), len(set(corpus.labels))) == (rows, rows, 2)
