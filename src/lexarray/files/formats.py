"""Which reader a file gets."""

import io
import itertools
import re
from collections.abc import Callable, Iterator

from lexarray.files.delimited import delimited_rows, header_delimiter
from lexarray.files.parquet import parquet_rows
from lexarray.files.records import json_rows
from lexarray.files.request import Request, Row
from lexarray.files.source import Source
from lexarray.files.workbook import workbook_rows


def line_rows(source: Source, request: Request) -> Iterator[Row]:
    if request.text not in (None, 0) or request.label is not None:
        raise source.error(
            "with one text a line there are no columns. Leave out --text and --label, or --input-format."
        )
    return ((line.rstrip("\r\n"), None) for line in itertools.islice(source.lines(), 1 if request.header else 0, None))


READERS: dict[str, Callable[[Source, Request], Iterator[Row]]] = {
    "csv": delimited_rows,
    "json": json_rows,
    "parquet": parquet_rows,
    "xlsx": workbook_rows,
    "lines": line_rows,
}
ALIASES = {"tsv": "csv", "tab": "csv", "jsonl": "json", "ndjson": "json"}


def format_of(source: Source, request: Request) -> str:
    with source.binary() as file:
        magic = file.read(8)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise source.error("this is an old .xls workbook, or one with a password. Save it as .xlsx or CSV.")
    if magic.startswith(b"PK\x03\x04") or source.suffix == ".xlsx":
        return "xlsx"
    if magic.startswith(b"PAR1\x15") or source.suffix == ".parquet":
        return "parquet"
    head = source.head()
    if head.count("\0") * 10 > len(head) + 40:
        raise source.error("it is full of NUL bytes, so it is not text, or it is UTF-16: try --encoding utf-16-le.")
    named = ALIASES.get(source.suffix[1:], source.suffix[1:])
    if named in ("csv", "json"):
        return named
    if re.match(r'\s*(\[\s*)?{\s*"[^"\n]*"\s*:|\s*\[\s*"[^\n]*"\s*[,\]]', head):
        return "json"
    if request.text is not None or request.label is not None or request.delimiter is not None:
        return "csv"
    # Read as lines, a table's ids and labels would silently become part of its texts.
    lines = [line.strip("\r\n") for line in itertools.islice(io.StringIO(head, newline=""), 100) if line.strip()]
    tabbed = sum("\t" in line.lstrip() for line in lines)
    delimiter = header_delimiter(head, request)
    is_table = len(lines) > 1 and (
        tabbed >= 0.8 * len(lines) or (delimiter and sum(delimiter in line for line in lines) >= 0.8 * len(lines))
    )
    return "csv" if is_table else "lines"
