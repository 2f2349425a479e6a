"""Writes rows of named cells in the format that a file's name says. Users' text stays text."""

import contextlib
import csv
import datetime
import decimal
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

from lexarray.base.archives import COMPRESSORS
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.printable import printable, printable_json
from lexarray.files.arrow import pyarrow
from lexarray.files.cells import as_text, escape_formula

Rows: TypeAlias = list[dict[str, Any]]

TEXT_FORMATS = "csv", "tsv", "jsonl", "json"
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_576, 16_384, 32_767
# What XML cannot hold, a CR, which it would lose, and a text that looks like their escapes.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def format_named(path: Path) -> tuple[str, str | None]:
    """The suffix that gives the format, without its dot, and the one that gives the compression."""
    packing = path.suffix.lower() if path.suffix.lower() in COMPRESSORS else None
    named = (path.with_suffix("") if packing else path).suffix.lower()[1:]
    return {"ndjson": "jsonl", "tab": "tsv", "pq": "parquet"}.get(named, named), packing


@contextlib.contextmanager
def text_file(path: Path, packing: str | None, format: str) -> Iterator[IO[str]]:
    # Without the mark, Excel reads a CSV file in the system's old encoding.
    encoding = "utf-8-sig" if format in ("csv", "tsv") else "utf-8"
    with path.open("wb") as raw:
        packed = COMPRESSORS[packing](raw, "wb") if packing else raw
        with io.TextIOWrapper(packed, encoding, "backslashreplace", newline="") as file:
            yield file


def _plain(cell: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(cell, dict):
        return {str(key): _plain(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    return cell if isinstance(cell, str | int | None) else _flat(cell)


def _flat(cell: Any) -> str:
    """As one cell of a table can hold it."""
    if isinstance(cell, dict | list | tuple):
        return json.dumps(_plain(cell), ensure_ascii=False)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return as_text(cell) if isinstance(cell, float | bool | datetime.datetime | None) else str(cell)


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _write_delimited(delimiter: str, batches: Iterable[Rows], names: list[str], file: IO[str], guards: bool) -> None:
    on_terminal = file.isatty()

    def inert(cell: Any) -> Any:
        if type(cell) is int or (type(cell) is float and math.isfinite(cell)):
            return cell
        text = escape_formula(_flat(cell)) if guards else _flat(cell)
        return printable(text) if on_terminal else text

    # Quoting every text keeps one with a semicolon or a tab in one cell, whatever the spreadsheet splits on.
    writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    if all(re.fullmatch(r"\w+", name) for name in names):
        file.write(delimiter.join(names) + "\n")
    else:
        writer.writerow(map(inert, names))
    for rows in batches:
        writer.writerows([inert(row.get(name)) for name in names] for row in rows)
        file.flush()


def _json_line(row: dict[str, Any]) -> str:
    return printable_json(json.dumps(_plain(row), ensure_ascii=False))


def _write_jsonl(batches: Iterable[Rows], file: IO[str]) -> None:
    for rows in batches:
        file.writelines(_json_line(row) + "\n" for row in rows)
        file.flush()


def _write_json(batches: Iterable[Rows], file: IO[str]) -> None:
    file.write("[")
    for at, row in enumerate(row for rows in batches for row in rows):
        file.write(f"{',' if at else ''}\n{_json_line(row)}")
    file.write("\n]\n")


def write_text_rows(
    batches: Iterable[Rows], names: list[str], file: IO[str], format: str, formula_guard: bool = True
) -> None:
    if format in ("csv", "tsv"):
        _write_delimited("," if format == "csv" else "\t", batches, names, file, formula_guard)
    else:
        (_write_jsonl if format == "jsonl" else _write_json)(batches, file)


def is_writable(format: str, packing: str | None) -> bool:
    """Parquet files and workbooks are packed already."""
    return format in TEXT_FORMATS or (format in ("parquet", "xlsx") and not packing)


def table_format(path: Path) -> tuple[str, str | None]:
    """As `format_named`, for a table that is about to be written."""
    format, packing = format_named(path)
    if not is_writable(format, packing):
        raise InputError(
            f"A table cannot be written to {path}. Give a name that ends in .parquet or .xlsx, or in .csv, .tsv, "
            ".jsonl or .json, which .gz, .bz2 or .xz may follow."
        )
    return format, packing


def write_table(
    batches: Iterable[Rows],
    names: list[str],
    types: Callable[[], Mapping[str, Any]],
    path: Path,
    format: str,
    packing: str | None,
    formula_guard: bool,
) -> None:
    """`types` gives the columns' Arrow types, which only Parquet needs. Those that it leaves out are text."""
    if format == "parquet":
        known = types()
        write_parquet(batches, {name: known.get(name, "string") for name in names}, path)
    elif format == "xlsx":
        write_workbook(batches, names, path)
    else:
        with text_file(path, packing, format) as file:
            write_text_rows(batches, names, file, format, formula_guard)


def arrow_types(batches: Iterable[Rows]) -> dict[str, Any]:
    """For each column, the type that holds all its cells. Where no other does, that is text."""
    pa = pyarrow()

    def joined(name: str, cells: list[Any]) -> Any:
        try:
            kinds = pa.array(cells).type, types.get(name, pa.null())
            return pa.unify_schemas([pa.schema([("", kind)]) for kind in kinds], promote_options="permissive")[0].type
        except (pa.ArrowException, OverflowError, UnicodeError):
            return pa.string()

    types: dict[str, Any] = {}
    for rows in batches:
        for name in {name: None for row in rows for name in row}:
            types[name] = joined(name, [row.get(name) for row in rows])
    # Parquet has no place for an object without fields.
    return {name: pa.string() if "struct<>" in str(kind) else kind for name, kind in types.items()}


def write_parquet(batches: Iterable[Rows], types: Mapping[str, Any], path: Path) -> None:
    pa = pyarrow()

    def array(cells: list[Any], kind: Any) -> Any:
        if kind == pa.string():
            cells = [None if cell is None else _encodable(_flat(cell)) for cell in cells]
        return pa.array(cells, kind)

    schema = pa.schema([(_encodable(name), kind) for name, kind in types.items()])
    with path.open("wb") as file, pa.parquet.ParquetWriter(file, schema) as writer:
        for rows in batches:
            arrays = [array([row.get(name) for row in rows], kind) for name, kind in types.items()]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _beyond_excel(problem: str) -> ValueError:
    return InputError(f"{problem}, which is Excel's limit. Write to .csv or .parquet instead.")


def check_sheet_rows(count: int) -> None:
    if count >= SHEET_ROWS:
        raise _beyond_excel(f"With the header there are more than {SHEET_ROWS:,} rows")


def _check_sheet_cell(text: str) -> None:
    """Excel counts UTF-16 units, so an emoji is two."""
    if 2 * len(text) > SHEET_CELL and len(text.encode("utf-16-le", "surrogatepass")) > 2 * SHEET_CELL:
        raise _beyond_excel(f"The cell {short_repr(text)} is longer than {SHEET_CELL:,} characters")


def within_sheet_limits(batches: Iterable[Rows]) -> Iterator[Rows]:
    """The batches, checked on their way. Reading them takes a fraction of the time that writing a workbook does."""
    count = 0
    for rows in batches:
        check_sheet_rows(count := count + len(rows))
        for text in (cell for row in rows for cell in row.values() if isinstance(cell, str)):
            _check_sheet_cell(text)
        yield rows


def _is_sheet_number(value: Any) -> bool:
    """Excel keeps 15 digits. A float may be rounded to those, but an id or an exact decimal must not."""
    if isinstance(value, decimal.Decimal):
        return value.is_finite() and abs(value) < 10**15 and decimal.Decimal(f"{value:.15g}") == value
    return isinstance(value, int | float) and abs(value) < 10**15


def write_workbook(batches: Iterable[Rows], names: list[str], path: Path) -> None:
    """The caller has checked the number of rows."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    def stored(value: Any) -> Any:
        is_date = isinstance(value, datetime.date | datetime.time) and getattr(value, "tzinfo", None) is None
        if value is None or _is_sheet_number(value) or (is_date and getattr(value, "year", 1900) >= 1900):
            return value
        _check_sheet_cell(text := _encodable(_flat(value)))
        cell = WriteOnlyCell(sheet)
        # Not through `value`, which would truncate the escaped text, and take one that starts with = for a formula.
        cell._value, cell.data_type = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text), "s"
        return cell

    if len(names) > SHEET_COLUMNS:
        raise _beyond_excel(f"There are more than {SHEET_COLUMNS:,} columns")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    with contextlib.closing(sheet):
        sheet.append(list(map(stored, names)))
        for row in (row for rows in batches for row in rows):
            sheet.append([stored(row.get(name)) for name in names])
    book.save(path)
