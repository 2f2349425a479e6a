"""Excel workbooks."""

import contextlib
import datetime
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from lexarray.base.options import shown
from lexarray.files.grid import HEAD_ROWS, Line, filled, grid_rows, named_header
from lexarray.files.request import Request, Row, folded
from lexarray.files.source import ReadError, Source

MAX_UNPACKED = 2**31  # bytes in one part of the archive


def workbook_rows(source: Source, request: Request) -> Iterator[Row]:
    try:
        with _opened(source, cached_values=False) as book:
            yield from grid_rows(_lines(source, _choose_sheet(book, source, request)), source, request, is_sheet=True)
    except (ReadError, MemoryError, Warning):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise source.error(f"this is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV.") from None


@contextlib.contextmanager
def _opened(source: Source, cached_values: bool) -> Iterator[Any]:
    import openpyxl

    with source.binary() as file:
        if max(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
            raise source.error(f"it unpacks to more than the limit of {MAX_UNPACKED:,} bytes. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = openpyxl.load_workbook(file, read_only=True, data_only=cached_values, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers understate them, which would drop rows
        with contextlib.closing(book):
            yield book


def _choose_sheet(book: Any, source: Source, request: Request) -> Any:
    sheets = book.worksheets
    if request.sheet is not None:
        chosen = [sheet for sheet in sheets if folded(sheet.title) == folded(str(request.sheet))]
        if not chosen and str(request.sheet).isdecimal():
            chosen = sheets[int(request.sheet) :][:1]
    elif len(sheets) == 1:
        chosen = sheets
    else:
        heads = [
            list(itertools.islice(filter(filled, (cells for _, cells in _lines(source, sheet))), HEAD_ROWS))
            for sheet in sheets
        ]
        used = [(sheet, head) for sheet, head in zip(sheets, heads, strict=True) if head]
        named = [sheet for sheet, head in used if named_header(head, request) is not None]
        chosen = named or [sheet for sheet, _ in used] or sheets[:1]
    if len(chosen) != 1:
        titles = ", ".join(shown(sheet.title) for sheet in sheets)
        raise source.error(f"its sheets are {titles}. Choose one with --sheet NAME (in Python, sheet=...).")
    return chosen[0]


def _lines(source: Source, sheet: Any) -> Iterator[Line]:
    with contextlib.ExitStack() as stack:
        results: Iterator[tuple[int, Any]] | None = None
        for number, cells in enumerate(sheet.iter_rows(), 1):
            values = [cell.value for cell in cells]
            if any(cell.data_type == "f" for cell in cells):
                # A formula gives its stored result. One with none was never computed, and is just text.
                if results is None:
                    results = enumerate(stack.enter_context(_opened(source, cached_values=True))[sheet.title].values, 1)
                computed = next(row for at, row in results if at == number)
                values = [typed if result is None else result for typed, result in zip(values, computed, strict=True)]
            yield number, list(map(_as_text, values))


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        from openpyxl.utils.escape import unescape

        return str(unescape(value)) if "_x" in value else value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value).removesuffix(".0")
