"""CSV, TSV and their kin."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from lexarray.files.grid import HEAD_ROWS, Line, filled, grid_rows, named_header
from lexarray.files.request import Request, Row
from lexarray.files.source import MAX_LINE, Source

DELIMITERS = ",\t;|"
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_EXCEL_HINT = re.compile(r"sep=(.)[\r\n]", re.IGNORECASE)


def delimited_rows(source: Source, request: Request) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = source.head()
    hint = _EXCEL_HINT.match(head)
    delimiter = request.delimiter or (hint[1] if hint else header_delimiter(head, request) or _sniff(head, source))
    quotes = request.quotes if request.quotes is not None else delimiter != "\t" or _tabs_are_quoted(source)
    lines = _parse(source, delimiter, quotes, _is_spaced(head, delimiter))
    yield from grid_rows(itertools.islice(lines, 1 if hint else 0, None), source, request)


def _reader(lines: Iterable[str], delimiter: str, quotes: bool = True, **options: Any) -> Any:
    return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE, **options)


def _head_rows(head: str, delimiter: str) -> list[list[str]]:
    return list(itertools.islice(filter(filled, _reader(io.StringIO(head, newline=""), delimiter)), HEAD_ROWS))


def header_delimiter(head: str, request: Request) -> str | None:
    """The separator under which a header with the wanted names appears. That is evidence, where sniffing is a guess."""
    found = []
    for delimiter in DELIMITERS:
        rows = _head_rows(head, delimiter)
        if (at := named_header(rows, request)) is not None:
            found.append((len(rows[at]), delimiter))
    width, delimiter = max(found, key=lambda pair: pair[0], default=(0, ","))
    return delimiter if width > 1 else None


def _sniff(head: str, source: Source) -> str:
    import clevercsv

    expected = "\t" if source.suffix in (".tsv", ".tab") else ","
    sample = "".join(itertools.islice(io.StringIO(head, newline=""), HEAD_ROWS))[:20_000]
    # A table has its separator in most rows. Asking about the others only invites a wrong answer for a lone column.
    candidates = []
    for delimiter in DELIMITERS:
        widths = [len(cells) for cells in _head_rows(sample, delimiter)]
        if 2 * sum(width > 1 for width in widths) > len(widths) and len(set(widths[len(widths) // 2 : -1])) <= 3:
            candidates.append(delimiter)
    if len(candidates) < 2:
        return candidates[0] if candidates else expected
    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        raise source.error(
            f"its separator could be any of {candidates}. Name it with --delimiter (in Python, delimiter=...)."
        )
    return str(dialect.delimiter)


def _is_spaced(head: str, delimiter: str) -> bool:
    """Whether every separator is followed by a space, as in typed files: a, "b, c"."""
    rows = [cells for cells in _head_rows(head, delimiter) if len(cells) > 1]
    return delimiter != "\t" and bool(rows) and all(cells[1].startswith(" ") or not cells[1] for cells in rows)


def _tabs_are_quoted(source: Source) -> bool:
    """Tab-separated files come both ways. One stray quote anywhere decides, so this reads the whole file."""
    stray_quote = False
    widths: set[int] = set()
    for line in source.lines():
        if '"' in line and not stray_quote:
            cells = line.rstrip("\r\n").split("\t")
            stray_quote = any('"' in cell and not _WHOLLY_QUOTED.fullmatch(cell) for cell in cells)
        if line.strip() and (widths or "\t" in line):
            widths.add(line.count("\t"))
    if not stray_quote:
        return True
    if len(widths) == 1:
        return False  # every line is a whole row, so quotes could only merge rows
    with contextlib.suppress(csv.Error):
        return sum(1 for _ in _reader(source.lines(), "\t", strict=True)) > 0
    return False


def _parse(source: Source, delimiter: str, quotes: bool, spaced: bool) -> Iterator[Line]:
    reader = _reader(source.lines(), delimiter, quotes, strict=True, skipinitialspace=spaced)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise source.error(
            f"a quoted cell in this row is not closed properly ({error}). Close it, and double each quote inside it; "
            "or, if quotes in this file are just text, add --no-quotes (in Python, quotes=False).",
            start,
        ) from None
