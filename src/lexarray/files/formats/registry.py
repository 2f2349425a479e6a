"""Decides how a file is read: its format, separator, header and columns. A pipe or an archive is no different."""

import re

from lexarray.base.archives import peek
from lexarray.files.formats.delimited import delimited_layout
from lexarray.files.formats.json_records import json_layout
from lexarray.files.formats.lines import fasttext_layout, has_fasttext_labels, lines_layout
from lexarray.files.formats.parquet import parquet_layout
from lexarray.files.formats.xlsx import xlsx_layout
from lexarray.files.layout import Layout
from lexarray.files.request import ReadOptions
from lexarray.files.source import Source

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF file. Extract its text first",
    b"ARROW1\0": "an Arrow or Feather file. Write it as Parquet",
    b"SQLite format 3\0": "an SQLite database. Export the table as CSV",
    b"\x93NUMPY": "a NumPy array. Write the texts as CSV or Parquet",
    b"\x80\x04\x95": "a pickle, which is never opened. Write the texts as CSV or Parquet",
    b"\x80\x05\x95": "a pickle, which is never opened. Write the texts as CSV or Parquet",
}
_JSON = re.compile(
    r"""\s*(?: (?:\[\s*)?(?:{\s*}\s*,?\s*)* {\s*"[^"\n]*"\s*:
             | (?:\[\s*){1,2} (?:(?:[-\d.eE+]+|null|true|false)\s*,\s*)* "(?:[^"\\\n]|\\.)*+"\s*[,\]]
             | \[\s*\]\s*\Z )""",
    re.VERBOSE,
)


def detect_layout(source: Source, request: ReadOptions) -> Layout:
    with source.binary() as (file, suffix):
        magic = peek(file, 16)
    for signature, what in _UNREAD.items():
        if magic.startswith(signature):
            raise source.error(f"this is {what}.")
    format = request.format
    if format == "xlsx" or (not format and (magic.startswith(b"PK\x03\x04") or suffix == ".xlsx")):
        return xlsx_layout(source, request)
    if format == "parquet" or (not format and (magic.startswith(b"PAR1\x15") or suffix == ".parquet")):
        return parquet_layout(source, request)
    start = source.start(1)
    if not format and start.count("\0") * 10 > len(start) + 40:
        raise source.error("it is full of NUL bytes, so it is not text, or it is UTF-16: try --encoding utf-16-le.")
    if format == "json" or (not format and (suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(start))):
        return json_layout(source, request)
    if format == "lines":
        return lines_layout(source, request)
    head = source.head(request.skip or 0)
    is_open = not (format or request.delimiter or any(isinstance(column, int) for column in request.columns))
    if format == "fasttext" or (is_open and has_fasttext_labels(head)):
        return fasttext_layout(source, request, head)
    return delimited_layout(source, request, head, suffix) or lines_layout(source, request)
