"""Excel workbooks, as a person sees them."""

import contextlib
import dataclasses
import itertools
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lexarray.base.csv_parser import NumberedRows
from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.files.cells import FormattedNumber, UncomputedFormula, as_text
from lexarray.files.detection.heuristics import Sample, has_wanted_names, sample_rows
from lexarray.files.formats.tabular import table_layout
from lexarray.files.layout import Layout, Records, Skipped
from lexarray.files.request import ReadOptions, folded
from lexarray.files.source import Source

MAX_UNPACKED = 2**31  # bytes in one part of the archive

# Writers escape only what XML cannot hold. Not all of them escape a text that looks like an escape.
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_MERGED = re.compile(rb'mergeCell\s+ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_COMPUTES = re.compile(r"=[-+(\s]*(?:[A-Za-z_][\w.]*[(!]|'.+'!|.*?\b\$?[A-Z]{1,3}\$?\d+\b(?:$|[-+*/&:),=<>]))")


def xlsx_layout(source: Source, request: ReadOptions) -> Layout:
    skip = request.skip or 0
    with _opened(source, results=False) as book:
        title, sample = _chosen_sheet(book, source, request)

    def read(source: Source, skipped: Skipped) -> Iterator[NumberedRows]:
        with _opened(source, results=False) as book:
            rows = _rows(source, book[title], skip)
            yield from iter(lambda: list(itertools.islice(rows, 1000)), [])

    layout = table_layout("xlsx", read, sample, request, source)

    def records(source: Source, skipped: Skipped, with_cells: bool) -> Iterator[Records]:
        """Texts and labels are text, as in CSV. Other cells keep their types."""
        for numbers, rows in layout.records(source, skipped, with_cells):
            for cells, (at,) in itertools.product(rows, [*layout.columns.text, *layout.columns.label.values()]):
                cell = cells[at]
                cells[at] = (
                    cell
                    if isinstance(cell, UncomputedFormula)
                    else str(cell).upper()
                    if isinstance(cell, bool)
                    else as_text(cell)
                )
            yield numbers, rows

    return dataclasses.replace(layout, records=records)


@contextlib.contextmanager
def _opened(source: Source, results: bool) -> Iterator[Any]:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS
    from openpyxl.xml.functions import iterparse

    class Reader(ExcelReader):  # type: ignore[misc]
        def read_strings(self) -> None:
            """openpyxl's own drops the mark that tells the text _x000D_ from a carriage return."""
            if (part := self.package.find(SHARED_STRINGS)) is not None:
                for _, node in iterparse(self.archive.open(part.PartName[1:])):
                    if node.tag.endswith("}si"):
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    with source.binary() as (file, _):
        try:
            if max(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                raise source.error(f"it unpacks to more than the limit of {MAX_UNPACKED:,} bytes. Save it as CSV.")
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
                reader = Reader(file, read_only=True, data_only=results, keep_links=False)
                reader.read()
            for sheet in reader.wb.worksheets:
                sheet.reset_dimensions()  # some writers understate them, which would drop rows
            with contextlib.closing(reader.wb) as book:
                yield book
        except (ReadError, MemoryError, Warning):
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            problem = f"this is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV."
            raise source.error(problem) from None


def _chosen_sheet(book: Any, source: Source, request: ReadOptions) -> tuple[str, Sample]:
    sheets = book.worksheets
    if request.sheet is None:
        chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        chosen = [sheet for sheet in sheets if folded(sheet.title) == folded(str(request.sheet))]
        if not chosen and str(request.sheet).isdecimal():
            chosen = sheets[int(request.sheet) :][:1]
    samples = [(sheet.title, sample_rows(_rows(source, sheet, request.skip or 0))) for sheet in chosen]
    used = [(title, sample) for title, sample in samples if sample.rows]
    # A usual name on one sheet says nothing against a longer table on another.
    named = [
        (title, sample)
        for title, sample in used
        if any(has_wanted_names(cells, request) for cells in sample.rows)
        and (
            request.names
            or len(sample.rows) == max(len(other.rows) for _, other in used)
            or all(max(map(len, other.rows)) == 1 for _, other in used if other is not sample)
        )
    ]
    if len(samples := named or used or samples[:1]) != 1:
        titles = ", ".join(short_repr(sheet.title) + " (hidden)" * (sheet.sheet_state != "visible") for sheet in sheets)
        raise source.error(f"its sheets are {titles}. Choose one with --sheet NAME (in Python, sheet=...).")
    return samples[0]


def _rows(source: Source, sheet: Any, skip: int) -> Iterator[tuple[int, list[Any]]]:
    merges = _merges(sheet)
    carried: dict[int, tuple[int, Any]] = {}  # for a column, the last row of a merged cell and its value
    with contextlib.ExitStack() as stack:
        results: Iterator[tuple[int, Any]] | None = None
        for number, cells in enumerate(sheet.iter_rows(), 1):
            values = list(map(_seen, cells))
            if any(cell.data_type == "f" for cell in cells):
                if results is None:
                    results = enumerate(stack.enter_context(_opened(source, results=True))[sheet.title].iter_rows(), 1)
                stored = next(row for at, row in results if at == number)
                values = [
                    _result(*pair, sheet.parent) if pair[0].data_type == "f" else _seen(pair[0])
                    for pair in zip(cells, stored, strict=True)
                ]
            carried = {at: merged for at, merged in carried.items() if merged[0] >= number}
            for at, (_, value) in carried.items() if values else ():
                values += [None] * (at + 1 - len(values))
                values[at] = value
            carried |= {at: (last, values[at]) for at, last in merges.get(number, ()) if at < len(values)}
            while values and values[-1] is None:
                values.pop()
            if number > skip:
                yield number, values


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """For each row, the columns whose cell runs on downwards, and how far. The file lists these after the rows."""
    from openpyxl.utils import column_index_from_string

    merges, tail = defaultdict(list), b""
    with sheet._get_source() as part:
        while block := part.read(1 << 20):
            for letters, first, last in _MERGED.findall(tail + block):
                merges[int(first)].append((column_index_from_string(letters.decode()) - 1, int(last)))
            tail = block[-100:]
    return merges


def _result(typed: Any, stored: Any, book: Any) -> Any:
    """A formula's stored result. Libraries store none, or 0, and take any text that starts with = for a formula."""
    formula = str(getattr(typed.value, "text", typed.value))
    if stored.value is None:
        if stored.data_type == "str" or ('""' in formula and book.properties.creator != "openpyxl"):
            return ""
    elif not (stored.value == 0 and stored.data_type == "n" and _is_from_library(book)):
        return _seen(stored)
    return UncomputedFormula(formula) if _COMPUTES.match(formula[:1000]) else _unescaped(formula)


def _is_from_library(book: Any) -> bool:
    """XlsxWriter and openpyxl give this number, and ask Excel to compute everything on opening."""
    return (
        book.calculation is not None
        and book.calculation.calcId == 124519
        and b"fullCalcOnLoad" in book._archive.read("xl/workbook.xml")
    )


def _seen(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return None
    if isinstance(value, str):
        return _unescaped(value)
    if type(value) not in (int, float):
        return value
    if shape := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format or ""):
        digits, decimals, percent = len(shape[1]), len(shape[2] or ""), shape[3]
        if digits > 1 or percent:
            spelling = f"{value * 100 ** len(percent):0{digits}.{decimals}f}{percent}"
            return FormattedNumber.of(spelling, value) if percent else spelling
    return FormattedNumber.of(f"{value:.15g}", value) if isinstance(value, float) else value  # Excel shows 15 digits


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
