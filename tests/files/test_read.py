"""`lx.read` on each format, dialect and compression, and on malformed files."""

import bz2
import csv
import gzip
import io
import itertools
import json
import lzma
import pickle
import sys
import tarfile
import warnings
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_python
from tables import parquet, table, workbook, zipped

import lexarray as lx

pytestmark = pytest.mark.filterwarnings("ignore:.*skipped")

TEXTS = ['He said "no", twice; really', "두 줄\n짜리", "", "NA", "null", "007", "1e5", "=1+1", "a\x85b\u2028c | d"]
LABELS = ["a", "b", "a", "b", "a", "b", "a", "b", "a"]
ROWS = [list(row) for row in zip(LABELS, TEXTS, strict=True)]
HEADER = ["label", "text"]


RECORDS = [{"label": label, "text": text or None} for label, text in ROWS]
FILES = {
    "plain.csv": table([HEADER, *ROWS]),
    "UPPER.CSV.gz": table([["LABEL", " Text "], *ROWS], lineterminator="\n"),
    "semicolons.csv": "\ufeffsep=;\n" + table([HEADER, *ROWS], delimiter=";", quoting=csv.QUOTE_ALL),
    "pipes.txt": table([HEADER, *ROWS], delimiter="|"),
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "titles.csv": table([["Text"], [], ["Exported in May", ""], HEADER, *ROWS[:3], [], ["", ""], *ROWS[3:], []]),
    "trailing.csv": table([[*row, "", ""] for row in [HEADER, *ROWS]]),
    "concatenated.csv": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "boms.csv": "\ufeff" + table([HEADER, *ROWS[:2]]) + "\ufeff" + table([HEADER, *ROWS[2:]]),
    "quoted-boms.csv": "".join("\ufeff" + table([HEADER, row], quoting=csv.QUOTE_ALL) for row in ROWS),
    "mac.csv": table([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "windows.csv": table([HEADER, *ROWS], lineterminator="\r\r\n"),
    "indexed.csv": table([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "preamble.csv": table([["Exported", "in May"], [], HEADER, *ROWS]),
    "csv.txt": table([HEADER, *ROWS]),
    "one.zip": zipped({"data/t.csv": table([HEADER, *ROWS]), "__MACOSX/._t.csv": "", "README.md": "About"}),
    "book.zip": zipped({"t.xlsx": workbook(data=[HEADER, *ROWS])}),
    "t.csv.bz2": bz2.compress(table([HEADER, *ROWS]).encode()),
    "t.parquet.xz": lzma.compress(parquet(label=LABELS, text=TEXTS)),
    "lists.json": json.dumps([HEADER, *ROWS]),
    "lines.jsonl": "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
    "lines.json.gz": "\n".join(json.dumps({key.title(): value for key, value in record.items()}) for record in RECORDS),
    "array.json": json.dumps(RECORDS, indent=1),
    "no-suffix": json.dumps(RECORDS),
    "book.xlsx": workbook(notes=[["Read me"]], data=[["Title"], [], [None, *HEADER], *([None, *row] for row in ROWS)]),
    "columns.parquet": parquet(label=LABELS, Text=[text or None for text in TEXTS]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("columns", [{}, {"text": "TEXT", "label": "label "}], ids=["detected", "named"])
def test_every_format_gives_the_same_texts_and_labels(write, piped, name, columns):
    path = write(name, FILES[name])
    for corpus in lx.read(path, **columns), lx.read(piped(path.read_bytes()), **columns):
        assert list(corpus) == list(pickle.loads(pickle.dumps(corpus))) == TEXTS
        assert corpus.labels == LABELS


@pytest.mark.slow
@given(st.lists(st.text("ab ,;|\t\"'\n\r한", max_size=8), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_round_trip_with_the_csv_module(write, texts, delimiter):
    rows = [["id", "text"], *enumerate(texts)]
    assert list(lx.read(write("t.csv", table(rows, delimiter=delimiter)))) == texts


@given(st.lists(st.text(max_size=3).map(lambda text: text * 9000), max_size=12), st.sampled_from([None, 1]))
def test_json_arrays_stream_across_buffer_boundaries(write, texts, indent):
    path = write("t.json", json.dumps([{"text": text, "n": 12345} for text in texts], indent=indent))
    assert list(lx.read(path)) == texts


def test_numbered_columns_imply_no_header_unless_header_is_true(write):
    path = write("t.csv", table([HEADER, *ROWS]))
    assert list(lx.read(path, text=1, header=False)) == ["text", *TEXTS]
    titled = write("titled.csv", table([["Title"], ["v1", "v2"], *ROWS]))
    assert lx.read(titled, text=1, label=0, header=True).labels == LABELS


def test_quotes_in_raw_tab_files_are_text(write):
    texts = ["plain"] * 300 + ['"opens', "between", 'closes"', 'a 5" disk']
    assert list(lx.read(write("raw", "".join(f"ham\t{text}\n" for text in texts)), text=1)) == texts


def test_lines_keep_empty_rows_and_odd_characters(write):
    assert list(lx.read(write("t.txt", 'one, "two\r\n\r\na\x85b\nlast'))) == ['one, "two', "", "a\x85b", "last"]


def test_a_single_column(write):
    assert list(lx.read(write("t.csv", 'review\nso good\n\n"a, b"\n""\n\n'))) == ["so good", "", "a, b", ""]
    assert list(lx.read(write("t.csv", "so bad\nso good\n"))) == ["so bad", "so good"]
    assert list(lx.read(write("t.csv", "\ufefftext\ntext\n\ufefftext\nso good\n"))) == ["text", "so good"]


def test_json_numbers_keep_their_notation_in_texts_and_are_numbers_in_labels(write):
    corpus = lx.read(write("t.jsonl", '{"text": 1e5, "label": 1}\n{"text": 1.50, "label": null}'))
    assert (list(corpus), corpus.labels) == (["1e5", "1.50"], [1, None])


def test_folders_and_several_files(write, tmp_path):
    for name in "train/pos/1.txt", "train/neg/2.txt", "train/urls.txt", "train/pos/.DS_Store":
        write(name, f"text of\r\n{name}\n")
    corpus = lx.read(tmp_path / "train")
    assert (list(corpus), corpus.labels) == (["text of\ntrain/neg/2.txt", "text of\ntrain/pos/1.txt"], ["neg", "pos"])
    assert "1 file(s) beside" in corpus.notes[0]
    assert lx.read([tmp_path / "train/pos", write("t.csv", FILES["plain.csv"])]).labels == ["pos", *LABELS]
    with pytest.raises(lx.ReadError, match="subfolders of its own"):
        lx.read(tmp_path)


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ("a\rb\nc\n", {}, ["a\rb", "c"]),
        ("a\r\nb\rc\r\n", {}, ["a", "b\rc"]),
        ("a\rb\r", {}, ["a", "b"]),
        ("text,n\nso\rgood,1\nbad,2\n", {}, ["so\rgood", "bad"]),
        ("text\tn\nso\rgood\t1\n", {}, ["so\rgood"]),
    ],
)
def test_a_lone_carriage_return_is_text_unless_it_ends_every_line(write, content, options, texts):
    assert list(lx.read(write("t", content), **options)) == texts


def test_rows_have_their_line_numbers_and_other_cells(write):
    path = write("t.csv", 'Title\n,id,text,label,id\n0,007,"two\nlines",a,x\n\n1,8,next,b,y\n')
    first, second = lx.read(path).rows()
    assert (first.source, first.number, second.number, tuple(second)) == (str(path), 3, 6, ("next", "b"))
    assert first.cells == {"": "0", "id": "007", "text": "two\nlines", "label": "a", "id 4": "x"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "body,title\nwarm soup,Lunch\ntea,\n"),
        ("t.jsonl", '{"title": "Lunch", "body": "warm soup"}\n{"body": "tea"}'),
        ("t.parquet", parquet(title=["Lunch", None], body=["warm soup", "tea"])),
    ],
)
def test_several_text_columns_are_joined(write, name, content):
    assert list(lx.read(write(name, content), text=["title", "body"])) == ["Lunch warm soup", "tea"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('id,text\n1,"say \\"hi\\", twice"\n2,"C:\\\\"\n', {"escape": "\\"}),
        ('"text","n"\n"1","say ""hi"", twice",5\n"2","C:\\",6\n', {"row_names": True}),
        ('"text"\n"1" "say \\"hi\\", twice"\n"2" "C:\\\\"\n', {"row_names": True, "escape": "\\", "delimiter": " "}),
    ],
    ids=["spark", "r-row-names", "r-defaults"],
)
def test_the_error_for_a_spark_or_r_file_names_the_option_that_reads_it(write, content, options):
    with pytest.raises(lx.ReadError, match=f"--{next(iter(options))[:3]}|--escape"):
        list(lx.read(write("t.csv", content)))
    assert list(lx.read(write("t.csv", content), **options)) == ['say "hi", twice', "C:\\"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("t.csv", b'"so good, really",a\n', b"one, too many,a\n"),
        ("t.csv", b'"so good, really",a\n', b'"never closed,a\n'),
        ("t.csv", b"so good,a\n", b'"never closed,a\n'),
        ("t.csv", b"so good,a\n", b"caf\xe9,a\n"),
        ("t.tsv", b'"so ""good"""\ta\n', b'"so" bad\ta\n'),
        ("t.jsonl", b'{"text": "so good", "label": "a"}\n', b'{"text": "cut\n'),
        ("t.jsonl", b'{"text": "so good", "label": "a"}\n', b'{"text": "x", "label": {"odd": 1}}\n'),
    ],
)
@pytest.mark.parametrize("above", [0, 5000])
def test_bad_rows_are_skipped_and_listed_only_on_request(write, name, good, bad, above):
    header = {"t.csv": b"text,label\n", "t.tsv": b"text\tlabel\n", "t.jsonl": b""}[name]
    path, line = write(name, header + good * above + bad + good * (9999 - above)), above + 1 + bool(header)
    with pytest.raises(lx.ReadError, match=f"line {line}:"):
        list(lx.read(path).rows())
    corpus = lx.read(path, bad_rows="skip")
    with pytest.warns(UserWarning, match=f"1 bad row.*line {line}$"):
        assert len(list(corpus)) == len(corpus.labels) == 9999
    assert len(set(corpus)) == len(corpus.bad_rows) == 1


def test_skipping_every_row_is_an_error(write):
    with pytest.raises(lx.ReadError, match=r"Every row is bad.*--row-names"):
        list(lx.read(write("t.csv", "text,n\n1,a b,5\n2,c d,6\n"), bad_rows="skip"))


def test_skipped_rows_give_one_warning(write):
    corpus = lx.read([write(name, FILES["titles.csv"]) for name in ("a.csv", "b.csv")])
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert list(corpus) == list(corpus) == TEXTS * 2
        assert list(lx.read(write("clean.csv", FILES["plain.csv"] + "\r\n"))) == TEXTS
    assert [str(warning.message).splitlines() for warning in caught] == [corpus.notes]
    assert len(corpus.notes) == 4


def test_a_file_that_changes_has_its_layout_detected_again(write):
    corpus = lx.read(write("t.csv", "text,n\na,1\n"))
    write("t.csv", "n;other;text\n1;x;b\n")
    assert list(corpus) == ["b"]


def test_decoding_errors_name_the_line_and_common_encodings(write):
    path = write("t.csv", ("text,n\n" + "fine,1\n" * 20_000 + "한글,2\n").encode("cp949"))
    with pytest.raises(lx.ReadError, match=r"line 20002.*--encoding cp949.*--encoding cp1252"):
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
        ("t.csv", "label,text\na,b\n", {"text": 2, "header": True}, "no column 2"),
        ("t.csv", "label,text\na,b\na,so, so\n", {}, "line 3: it has 3 cell"),
        ("t.csv", "label,text\na,b\nstray\n", {}, "line 3: it has 1 cell"),
        ("t.csv", 'label,text\na,"open\nb,c\n', {}, "line 2: a quoted cell"),
        ("t.csv", "text\na\n", {"encoding": "nope"}, "no encoding"),
        ("t.csv", "text\nhello world\n".encode("utf-16-le"), {}, "UTF-16"),
        ("t.jsonl", '{"text": "a"}\n{"text": \n', {}, "line 2: this is not valid JSON"),
        ("t.jsonl", '{"text": "a"}\n7\n', {}, "line 2: 7 is not a record"),
        ("t.csv.zst", b"\x28\xb5\x2f\xfd" + bytes(range(99)), {"encoding": "latin-1"}, "Zstandard"),
        ("t", b"7z\xbc\xaf\x27\x1c", {}, "7-Zip"),
        ("t", tarfile.TarInfo("t.csv").tobuf(), {}, "tar archive"),
        ("t", pickle.dumps(TEXTS), {}, "a pickle"),
        ("t.zip", zipped({"train.csv": "", "test.csv": ""}), {}, "'train.csv', 'test.csv'"),
        ("t.ods", zipped({"mimetype": "", "content.xml": ""}), {}, "not an .xlsx"),
        ("t.bz2", bz2.compress(b"some text\n" * 999)[:-9], {}, "bzip2 data is cut off"),
        ("t", gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))), {}, "limit of 3"),
        ("t.jsonl", '{"text": ' + "[" * 100_000, {}, "nested too deeply"),
        ("t.json", '[{"text": "a"},\n{"text": "b"}', {}, "cut off"),
        ("t.txt", gzip.compress(b"some text\n" * 999)[:-9], {}, "gzip data is cut off"),
        ("t.xlsx", FILES["book.xlsx"][:999], {}, "not a readable .xlsx"),
        ("t.xlsx", workbook(a=[HEADER], b=[HEADER]), {}, "--sheet"),
        ("t.parquet", FILES["columns.parquet"][:-9], {}, "not a readable Parquet"),
    ],
    ids=itertools.count(),
)
def test_an_ambiguous_or_malformed_file_raises_read_error(write, name, content, options, message):
    with pytest.raises(lx.ReadError, match=message):
        list(lx.read(write(name, content), **options))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("SMSSpamCollection", {"text": 1, "label": 0}, 5574),
        ("spam.csv", {"text": "v2", "label": "v1", "encoding": "cp1252"}, 5572),
        ("nsmc-ratings_test.txt", {}, 50_000),
        ("korean-reviews-cp949.csv", {"encoding": "cp949"}, 161),
    ],
)
def test_public_files_have_their_known_row_counts(data, name, options, rows):
    corpus = lx.read(data / name, **options)
    assert (len(list(corpus)), len(corpus.labels), len(set(corpus.labels))) == (rows, rows, 2)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/stdin")
def test_dev_stdin_is_copied_even_if_it_is_a_regular_file(write):
    code = """
        import sys, lexarray as lx
        corpus = lx.read("/dev/stdin")
        open(sys.argv[1], "w").close()
        print(list(corpus), list(corpus))
    """
    with (path := write("texts", "red tea\ngreen tea\n")).open() as file:
        assert run_python(code, path, stdin=file) == "['red tea', 'green tea'] ['red tea', 'green tea']"


@pytest.mark.parametrize("encoding", ["undefined", "a\udcff", "a\0"])
def test_an_encoding_that_cannot_decode_is_a_read_error(write, encoding):
    with pytest.raises(lx.ReadError, match="no encoding"):
        lx.read(write("t.txt", "oak"), encoding=encoding)


def test_a_zip_archive_with_any_damaged_byte_is_read_or_is_a_read_error(write):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("글.txt", "oak\nelm\n")
    intact, refused = buffer.getvalue(), 0
    for at in range(4, len(intact)):
        try:
            assert list(lx.read(write("t.zip", intact[:at] + b"\xff" + intact[at + 1 :]))) == ["oak", "elm"]
        except lx.ReadError:
            refused += 1
    assert refused > 40
