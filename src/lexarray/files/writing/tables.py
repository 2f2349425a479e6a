"""Writes rows as CSV, JSON, Parquet or xlsx, such that no spreadsheet or terminal runs a user's text as a command."""

import contextlib
import csv
import datetime
import decimal
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from lexarray.base.archives import COMPRESSORS
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.printable import printable, printable_json
from lexarray.files.arrow import pyarrow
from lexarray.files.cells import as_text, escape_formula

Rows: TypeAlias = list[dict[str, Any]]
Batches: TypeAlias = Iterable[Rows]

TEXT_FORMATS = "csv", "tsv", "jsonl", "json"
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_576, 16_384, 32_767  # Excel's limits
# Characters that XML cannot contain, CR, which it would lose, and text that looks like the escape for one of those.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def format_from_suffix(path: Path) -> tuple[str, str | None]:
    """The format and the compression that a file name implies: ("csv", ".gz") for "out.csv.gz"."""
    compression = path.suffix.lower() if path.suffix.lower() in COMPRESSORS else None
    suffix = (path.with_suffix("") if compression else path).suffix.lower()[1:]
    return {"ndjson": "jsonl", "tab": "tsv", "pq": "parquet"}.get(suffix, suffix), compression


def is_writable(format: str, compression: str | None) -> bool:
    """Whether a table can be written in this way. Parquet files and workbooks are compressed already."""
    return format in TEXT_FORMATS or (format in ("parquet", "xlsx") and not compression)


def table_format(path: Path) -> tuple[str, str | None]:
    """Like `format_from_suffix`, but raises InputError if a table cannot be written in that format."""
    if not is_writable(*format_from_suffix(path)):
        suffixes = ".parquet or .xlsx, or in .csv, .tsv, .jsonl or .json, optionally followed by .gz, .bz2 or .xz"
        raise InputError(f"A table cannot be written to {path}. Give a name that ends in {suffixes}.")
    return format_from_suffix(path)


def write_table(
    batches: Batches,
    names: list[str],
    types: Callable[[], dict[str, Any]],
    path: Path,
    format: str,
    compression: str | None,
    formula_guard: bool,
) -> None:
    """Writes the columns `names`. Only Parquet calls `types` for their Arrow types, where the default is string."""
    if format == "parquet":
        known_types = types()
        _write_parquet(batches, {name: known_types.get(name, "string") for name in names}, path)
    elif format == "xlsx":
        workbook([Sheet(names, batches)]).save(path)
    else:
        with text_file(path, compression, format) as file:
            write_text_rows(batches, names, file, format, formula_guard)


def text_file(path: Path, compression: str | None, format: str) -> IO[str]:
    """Opens a file for `write_text_rows`."""
    # Without a byte-order mark, Excel reads a CSV file in the system's legacy encoding.
    encoding = "utf-8-sig" if format in ("csv", "tsv") else "utf-8"
    file = COMPRESSORS[compression](path, "wb") if compression else path.open("wb")
    return io.TextIOWrapper(file, encoding, "backslashreplace", newline="")


def write_text_rows(batches: Batches, names: list[str], file: IO[str], format: str, formula_guard: bool = True) -> None:
    """Writes one of the TEXT_FORMATS to an open file."""
    if format == "jsonl":
        for rows in batches:
            file.writelines(_json_line(row) + "\n" for row in rows)
            file.flush()
    elif format == "json":
        file.write("[")
        for i, row in enumerate(row for rows in batches for row in rows):
            file.write(f"{',' if i else ''}\n{_json_line(row)}")
        file.write("\n]\n")
    else:
        _write_delimited(batches, names, file, "," if format == "csv" else "\t", formula_guard)


def _json_line(row: dict[str, Any]) -> str:
    return printable_json(json.dumps(as_json(row), ensure_ascii=False))


def as_json(cell: Any) -> Any:
    """Converts a cell to types that JSON can represent."""
    if isinstance(cell, dict):
        return {str(key): as_json(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return list(map(as_json, cell))
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    return cell if isinstance(cell, str | int | None) else _as_string(cell)


def _as_string(cell: Any) -> str:
    """Converts a cell to a string. Lists and dicts become JSON."""
    if isinstance(cell, dict | list | tuple):
        return json.dumps(as_json(cell), ensure_ascii=False)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return as_text(cell) if isinstance(cell, float | bool | datetime.datetime | None) else str(cell)


def _escape_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _write_delimited(batches: Batches, names: list[str], file: IO[str], delimiter: str, formula_guard: bool) -> None:
    on_terminal = file.isatty()

    def escape(cell: Any) -> Any:
        if type(cell) is int or (type(cell) is float and math.isfinite(cell)):
            return cell
        text = escape_formula(_as_string(cell)) if formula_guard else _as_string(cell)
        return printable(text) if on_terminal else text

    # Quoting every text keeps it in one cell, even if the spreadsheet splits on semicolons or tabs.
    writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    if all(re.fullmatch(r"\w+", name) for name in names):
        file.write(delimiter.join(names) + "\n")
    else:
        writer.writerow(map(escape, names))
    for rows in batches:
        writer.writerows([escape(row.get(name)) for name in names] for row in rows)
        file.flush()


def arrow_types(batches: Batches) -> dict[str, Any]:
    """For each column, an Arrow type that can represent all its cells. String is the fallback."""
    pa = pyarrow()
    types: dict[str, Any] = {}
    for rows in batches:
        for name in dict.fromkeys(name for row in rows for name in row):
            try:
                kinds = pa.array([row.get(name) for row in rows]).type, types.get(name, pa.null())
                schemas = [pa.schema([("", kind)]) for kind in kinds]
                types[name] = pa.unify_schemas(schemas, promote_options="permissive")[0].type
            except (pa.ArrowException, OverflowError, UnicodeError):
                types[name] = pa.string()
    # Parquet cannot store a struct without fields.
    return {name: pa.string() if "struct<>" in str(kind) else kind for name, kind in types.items()}


def _write_parquet(batches: Batches, types: dict[str, Any], path: Path) -> None:
    pa = pyarrow()

    def as_array(cells: list[Any], kind: Any) -> Any:
        if kind == pa.string():
            cells = [None if cell is None else _escape_surrogates(_as_string(cell)) for cell in cells]
        elif kind == pa.list_(pa.string()):
            cells = [cell and [item and _escape_surrogates(item) for item in cell] for cell in cells]
        return pa.array(cells, kind)

    schema = pa.schema([(_escape_surrogates(name), kind) for name, kind in types.items()])
    with path.open("wb") as file, pa.parquet.ParquetWriter(file, schema) as writer:
        for rows in batches:
            arrays = [as_array([row.get(name) for row in rows], kind) for name, kind in types.items()]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _excel_limit_error(problem: str) -> InputError:
    return InputError(f"{problem}, which is Excel's limit. Write to .csv or .parquet instead.")


def check_sheet_rows(count: int) -> None:
    if count >= SHEET_ROWS:
        raise _excel_limit_error(f"With the header there are more than {SHEET_ROWS:,} rows")


def _check_sheet_cell(text: str) -> None:
    """Excel counts UTF-16 code units, so an emoji counts as two characters."""
    if 2 * len(text) > SHEET_CELL and len(text.encode("utf-16-le", "surrogatepass")) > 2 * SHEET_CELL:
        raise _excel_limit_error(f"The cell {short_repr(text)} is longer than {SHEET_CELL:,} characters")


def within_sheet_limits(batches: Batches) -> Iterator[Rows]:
    """Yields the batches after checking Excel's limits, so that an error comes before the slow writing pass."""
    count = 0
    for rows in batches:
        check_sheet_rows(count := count + len(rows))
        for text in (cell for row in rows for cell in row.values() if isinstance(cell, str)):
            _check_sheet_cell(text)
        yield rows


def _fits_excel_number(value: Any) -> bool:
    """Excel keeps 15 digits. A float may be rounded to those, but an id or an exact decimal must not be."""
    if isinstance(value, decimal.Decimal):
        return value.is_finite() and abs(value) < 10**15 and decimal.Decimal(f"{value:.15g}") == value
    return isinstance(value, int | float) and abs(value) < 10**15


class Sheet(NamedTuple):
    names: list[str]
    batches: Batches
    title: str | None = None
    widths: dict[str, int] | None = None  # of some columns, in characters. With them, the header also stays in view.


def workbook(sheets: list[Sheet]) -> Any:
    """An openpyxl workbook that is ready to save. The caller must have checked the number of rows."""
    import openpyxl

    def as_cell(value: Any) -> Any:
        is_date = isinstance(value, datetime.date | datetime.time) and getattr(value, "tzinfo", None) is None
        if value is None or _fits_excel_number(value) or (is_date and getattr(value, "year", 1900) >= 1900):
            return value
        _check_sheet_cell(text := _escape_surrogates(_as_string(value)))
        cell = openpyxl.cell.WriteOnlyCell(sheet)
        # The `value` setter would truncate the escaped text, and treat one that starts with = as a formula.
        cell._value, cell.data_type = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text), "s"
        return cell

    book = openpyxl.Workbook(write_only=True)
    for names, batches, title, widths in sheets:
        if len(names) > SHEET_COLUMNS:
            raise _excel_limit_error(f"There are more than {SHEET_COLUMNS:,} columns")
        with contextlib.closing(book.create_sheet(title)) as sheet:
            for name, width in (widths or {}).items():
                sheet.column_dimensions[openpyxl.utils.get_column_letter(names.index(name) + 1)].width = width
                sheet.freeze_panes = "A2"
            sheet.append(list(map(as_cell, names)))
            for row in (row for rows in batches for row in rows):
                sheet.append([as_cell(row.get(name)) for name in names])
    return book
