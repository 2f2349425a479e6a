"""Reads Excel workbooks, with each cell as Excel displays it."""

import contextlib
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from lexarray.base.csv_parser import NumberedRows
from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.files.cells import FormattedNumber, UncomputedFormula, as_text
from lexarray.files.detection.heuristics import Sample, has_wanted_names, sample_rows
from lexarray.files.formats.tabular import table_layout
from lexarray.files.layout import Layout, Records, Scan
from lexarray.files.read_options import ReadOptions, fold_name
from lexarray.files.source import Source

MAX_UNPACKED = 2**31  # bytes in one member of the zip archive

_Cell = tuple[Any, str, Any]  # openpyxl's value, data type and, for a number, its format

# Writers escape only what XML cannot contain. Not all of them also escape a text that looks like an escape.
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_MERGED = re.compile(rb'mergeCell\s+ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_REAL_FORMULA = re.compile(r"=[-+(\s]*(?:[A-Za-z_][\w.]*[(!]|'.+'!|.*?\b\$?[A-Z]{1,3}\$?\d+\b(?:$|[-+*/&:),=<>]))")


def xlsx_layout(source: Source, options: ReadOptions) -> Layout:
    with _open_workbook(source) as book:
        title, sample = _choose_sheet(book, source, options)

    def parse(scan: Scan) -> Iterator[NumberedRows]:
        with _open_workbook(scan.source) as book:
            rows = _rows(scan.source, book[title], options.skip or 0)
            yield from iter(lambda: list(itertools.islice(rows, 1000)), [])

    layout = table_layout("xlsx", parse, sample, options, source)

    def records(scan: Scan) -> Iterator[Records]:
        """Converts texts and labels to strings, as they would be in CSV. Other cells keep their types."""
        for numbers, rows in layout.records(scan):
            for cells, (i,) in itertools.product(rows, [*layout.columns.text, *layout.columns.label.values()]):
                if not isinstance(cells[i], UncomputedFormula):
                    cells[i] = str(cells[i]).upper() if isinstance(cells[i], bool) else as_text(cells[i])
            yield numbers, rows

    return layout._replace(records=records)


@contextlib.contextmanager
def _openpyxl_errors(source: Source) -> Iterator[None]:
    """Wrap only calls to openpyxl in this. On a damaged file, its zip and XML readers raise errors of any type."""
    try:
        yield
    except (ReadError, MemoryError, Warning):
        raise
    except Exception as error:
        raise source.error(f"this is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV.") from None


@contextlib.contextmanager
def _open_workbook(source: Source, formula_results: bool = False) -> Iterator[Any]:
    from openpyxl import xml
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader

    class Reader(ExcelReader):  # type: ignore[misc]
        def read_strings(self) -> None:
            """openpyxl's version drops the escape that distinguishes the text _x000D_ from a carriage return."""
            if (part := self.package.find(xml.constants.SHARED_STRINGS)) is not None:
                for _, node in xml.functions.iterparse(self.archive.open(part.PartName[1:])):
                    if node.tag.endswith("}si"):
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    with source.open() as (file, _):
        with _openpyxl_errors(source), warnings.catch_warnings(action="ignore"):  # it warns about styles
            if max(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                raise source.error(f"it unpacks to more than the limit of {MAX_UNPACKED:,} bytes. Save it as CSV.")
            reader = Reader(file, read_only=True, data_only=formula_results, keep_links=False)
            reader.read()
        with contextlib.closing(reader.wb) as book:
            yield book


def _choose_sheet(book: Any, source: Source, options: ReadOptions) -> tuple[str, Sample]:
    """The title and the first rows of the requested sheet, or of the only one that could be meant."""
    sheets = book.worksheets
    if options.sheet is None:
        candidates = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        candidates = [sheet for sheet in sheets if fold_name(sheet.title) == fold_name(str(options.sheet))]
        if not candidates and str(options.sheet).isdecimal():
            candidates = sheets[int(options.sheet) :][:1]
    samples = [(sheet.title, sample_rows(_rows(source, sheet, options.skip or 0))) for sheet in candidates]
    filled = [(title, sample) for title, sample in samples if sample.rows]

    def is_meant(sample: Sample) -> bool:
        # A common column name on one sheet does not rule out a longer table on another.
        others = [other.rows for _, other in filled if other is not sample]
        is_longest = all(len(rows) <= len(sample.rows) for rows in others)
        is_preferred = bool(options.names) or is_longest or all(max(map(len, rows)) == 1 for rows in others)
        return is_preferred and any(has_wanted_names(cells, options) for cells in sample.rows)

    chosen = [(title, sample) for title, sample in filled if is_meant(sample)] or filled or samples[:1]
    if len(chosen) != 1:
        titles = [short_repr(sheet.title) + ("" if sheet.sheet_state == "visible" else " (hidden)") for sheet in sheets]
        raise source.error(f"its sheets are {', '.join(titles)}. Choose one with --sheet NAME (in Python, sheet=...).")
    return chosen[0]


def _rows(source: Source, sheet: Any, skip: int) -> Iterator[tuple[int, list[Any]]]:
    """Yields each row's number and displayed values. A merged cell is repeated in each of its rows."""
    merges = _vertical_merges(source, sheet)
    carried: dict[int, tuple[int, Any]] = {}  # for a column, the last row of a merged cell and its value
    with contextlib.ExitStack() as stack:
        result_rows = None  # openpyxl gives either formulas or their results, so those need a second reader
        for number, cells in _raw_rows(source, sheet):
            values = list(map(_displayed, cells))
            if formulas := [i for i, (_, data_type, _) in enumerate(cells) if data_type == "f"]:
                if result_rows is None:
                    result_rows = _raw_rows(source, stack.enter_context(_open_workbook(source, True))[sheet.title])
                results = next(row for row_number, row in result_rows if row_number == number)
                for i in formulas:
                    values[i] = _formula_value(cells[i][0], results[i], sheet.parent, source)
            carried = {i: (last, value) for i, (last, value) in carried.items() if last >= number}
            if values:
                for i, (_, value) in carried.items():
                    values += [None] * (i + 1 - len(values))
                    values[i] = value
            carried |= {i: (last, values[i]) for i, last in merges.get(number, ()) if i < len(values)}
            while values and values[-1] is None:
                values.pop()
            if number > skip:
                yield number, values


def _raw_rows(source: Source, sheet: Any) -> Iterator[tuple[int, list[_Cell]]]:
    sheet.reset_dimensions()  # some writers understate them, which would drop rows
    with _openpyxl_errors(source):
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, [(c.value, c.data_type, type(c.value) in (int, float) and c.number_format) for c in row]


def _vertical_merges(source: Source, sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """The column and last row of each merged cell, by its first row. The file lists these only after all rows."""
    from openpyxl.utils import column_index_from_string

    merges: dict[int, list[tuple[int, int]]] = {}
    tail = b""
    with _openpyxl_errors(source), sheet._get_source() as xml:
        while block := xml.read(1 << 20):
            for letters, first, last in _MERGED.findall(tail + block):
                merges.setdefault(int(first), []).append((column_index_from_string(letters.decode()) - 1, int(last)))
            tail = block[-100:]
    return merges


def _formula_value(formula: Any, result: _Cell, book: Any, source: Source) -> Any:
    """A formula's stored result. Python writers store none or 0, and write any text starting with = as a formula."""
    formula = str(getattr(formula, "text", formula))
    value, data_type, _ = result
    if value is None:
        if data_type == "str" or ('""' in formula and book.properties.creator != "openpyxl"):
            return ""
    elif not (value == 0 and data_type == "n" and _is_from_library(book, source)):
        return _displayed(result)
    return UncomputedFormula(formula) if _REAL_FORMULA.match(formula[:1000]) else _unescape(formula)


def _is_from_library(book: Any, source: Source) -> bool:
    """XlsxWriter and openpyxl write this calcId, and ask Excel to compute everything when it opens the file."""
    has_library_id = book.calculation is not None and book.calculation.calcId == 124519
    with _openpyxl_errors(source):
        return has_library_id and b"fullCalcOnLoad" in book._archive.read("xl/workbook.xml")


def _displayed(cell: _Cell) -> Any:
    """A cell's value, with the leading zeros or the percent sign that Excel shows. An error cell becomes None."""
    value, data_type, number_format = cell
    if data_type == "e":
        return None
    if isinstance(value, str):
        return _unescape(value)
    if number_format and abs(value) < 1e300 and (match := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", number_format)):
        digits, decimals = len(match[1]), len(match[2] or "")
        if match[3]:
            return FormattedNumber.of(f"{value * 100:0{digits}.{decimals}f}%", value)
        if digits > 1:
            return f"{value:0{digits}.{decimals}f}"
    return FormattedNumber.of(f"{value:.15g}", value) if isinstance(value, float) else value  # Excel shows 15 digits


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text
