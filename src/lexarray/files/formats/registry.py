"""Detects the format of a file, and calls that format's reader to get its Layout.

To add a format:

1. Write a module here with a function `(source, options) -> Layout`. Records that are lists of cells can go through
   `tabular.table_layout`, and records with named fields through `layout.choose_columns`.
2. Add the format's name to `FORMATS`, beside `ReadOptions`.
3. If its first bytes or its suffix identify it, add it to `_BINARY_FORMATS`. Otherwise add a test to `detect_layout`.
"""

import re

from lexarray.base.archives import peek
from lexarray.files.formats import conll, delimited, folder, json_records, kakaotalk, lines, parquet, xlsx
from lexarray.files.layout import Layout
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Source

# Each format's magic bytes, suffix and reader.
_BINARY_FORMATS = {
    "xlsx": (b"PK\x03\x04", ".xlsx", xlsx.xlsx_layout),
    "parquet": (b"PAR1\x15", ".parquet", parquet.parquet_layout),
}
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as .xlsx or CSV",
    rb"%PDF-": "a PDF file. Extract its text first",
    rb"ARROW1\0": "an Arrow or Feather file. Write it as Parquet",
    rb"SQLite format 3\0": "an SQLite database. Export the table as CSV",
    rb"\x93NUMPY": "a NumPy array. Write the texts as CSV or Parquet",
    rb"\x80[\x04\x05]\x95": "a pickle, which is never opened. Write the texts as CSV or Parquet",
}
# An object with a key, an array that contains a string, or an empty array.
_JSON_START = re.compile(
    r"""\s*(?: (?:\[\s*)?(?:{\s*}\s*,?\s*)* {\s*"[^"\n]*"\s*:
             | (?:\[\s*){1,2} (?:(?:[-\d.eE+]+|null|true|false)\s*,\s*)* "(?:[^"\\\n]|\\.)*+"\s*[,\]]
             | \[\s*\]\s*\Z )""",
    re.VERBOSE,
)


def detect_layout(source: Source, options: ReadOptions) -> Layout:
    """Detects the format, delimiter, header and columns, in the same way for a file, a pipe or an archive."""
    if isinstance(source, folder.Folder):
        return source.layout(options)
    with source.open() as (file, suffix):
        magic = peek(file, 16)
    if unsupported := [description for pattern, description in _UNSUPPORTED.items() if re.match(pattern, magic)]:
        raise source.error(f"this is {unsupported[0]}.")
    format = options.format
    for name, (known_magic, known_suffix, read_layout) in _BINARY_FORMATS.items():
        if format == name or (not format and (magic.startswith(known_magic) or suffix == known_suffix)):
            return read_layout(source, options)
    start = source.start(1)
    if not format and start.count("\0") * 10 > len(start) + 40:
        raise source.error("it is full of NUL bytes, so it is not text, or it is UTF-16: try --encoding utf-16-le.")
    if format == "json" or (not format and (suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start))):
        return json_records.json_layout(source, options)
    if format == "lines":
        return lines.lines_layout(source, options)
    head = source.head(options.skip or 0)
    may_be_chat = not format and options.detects_kakaotalk
    if format == "kakaotalk" or (may_be_chat and kakaotalk.is_kakaotalk(head, options, suffix)):
        return kakaotalk.kakaotalk_layout(source, options, head)
    may_be_conll = not format and options.detects_conll
    if format == "conll" or (may_be_conll and (suffix in conll.SUFFIXES or conll.is_conll(head, options, suffix))):
        return conll.conll_layout(source, options, head)
    is_decided = format or options.delimiter or any(isinstance(column, int) for column in options.columns)
    if format == "fasttext" or (not is_decided and lines.has_fasttext_labels(head)):
        return lines.fasttext_layout(source, options, head)
    return delimited.delimited_layout(source, options, head, suffix) or lines.lines_layout(source, options)
