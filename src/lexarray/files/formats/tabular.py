"""What the formats whose rows are lists of cells have in common: delimited text, sheets and JSON arrays."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lexarray.base.csv_parser import MAX_LINE, BrokenRow, NumberedRows, ParsedRows, RestartRow
from lexarray.base.options import short_repr
from lexarray.files.detection.header import find_header
from lexarray.files.detection.heuristics import Sample, as_strings, count_filled, survey_header_rows, used_width
from lexarray.files.layout import Columns, Layout, Records, Scan, choose_columns
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Source

RowParser = Callable[[Scan], Iterator[NumberedRows]]

LINES_HINT = 'If each line is one text, add --input-format lines (in Python, format="lines").'
_ESCAPE_HINT = r"""If quotes inside a cell are written \", as by Spark, add --escape '\' (in Python, escape="\\")."""
_QUOTES_HINT = "If quotes in this file are just text, add --no-quotes (in Python, quotes=False)."


def table_layout(format: str, parse: RowParser, sample: Sample, options: ReadOptions, source: Source) -> Layout:
    """Finds the header and the columns in `sample`, which is the first rows that `parse` yields."""
    is_sheet = format == "xlsx"
    unit = "row" if is_sheet else "line"
    if not sample.rows:
        return Layout(format, Columns([(0,)], {}), lambda scan: iter(()), unit=unit)
    header_index = find_header(sample, options, source)
    rows = sample.rows[header_index or 0 :]
    if header_index is not None:
        header, header_rows = rows[0], 1 + survey_header_rows(rows)
        names = ["", *header] if options.row_names else header
    else:
        width = 1 if max(map(used_width, rows)) == 1 else max(map(len, rows)) if is_sheet else len(rows[0])
        header, header_rows, names = None, 0, [f"column {i}" for i in range(width)]
    columns = choose_columns([(name, (i,)) for i, name in enumerate(names)], options, source, rows)
    (last_chosen,) = max([*columns.text, *columns.label.values()])
    min_width = max(used_width(names if header else rows[0]), last_chosen + 1)
    is_single_column = count_filled(names) == 1 and min_width == 1
    table = _Table(header, header_index or 0, header_rows, len(names), min_width, is_single_column, is_sheet)
    return Layout(format, columns, functools.partial(table.records, parse), unique_names(names), unit)


def unique_names(names: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for i, name in enumerate(names):
        name = name if name.strip() or i == 0 else f"column {i}"
        while name in unique:
            name = f"{name} {i}"
        unique[name] = None
    return list(unique)


class _Table(NamedTuple):
    """The shape of a table, against which each row is checked."""

    header: list[str] | None
    title_rows: int  # the non-empty rows above the header
    header_rows: int
    width: int
    min_width: int  # without trailing columns that are neither named nor chosen
    is_single_column: bool
    is_sheet: bool  # a sheet leaves out the empty cells at the end of a row

    def records(self, parse: RowParser, scan: Scan) -> Iterator[Records]:
        """Yields the data rows, without titles, headers, empty rows and bad rows."""
        rows_to_skip, has_begun = self.title_rows + self.header_rows, self.header_rows > 0
        blanks: list[int] = []  # these count only if a data row follows them
        width, extra = self.width, slice(self.min_width, None) if self.min_width < self.width else None
        first_name = self.header[0] if self.header else None
        scan.skipped["skipped {:,} row(s) above the header"] += self.title_rows
        scan.skipped["skipped {:,} row(s) of a survey's questions under the header"] += max(self.header_rows - 1, 0)
        for rows in parse(scan):
            is_in_body = has_begun and not (rows_to_skip or blanks or extra)
            if is_in_body and isinstance(rows, ParsedRows) and rows.are_plain(width, first_name):
                yield rows.numbers, rows.cells
                continue
            numbers, records = [], []
            for number, cells in rows:
                if rows_to_skip:
                    rows_to_skip -= isinstance(cells, BrokenRow) or count_filled(as_strings(cells)) > 0
                    continue
                # A row of the right width whose first cell is neither blank nor the header's needs no more checks.
                first = cells[0] if type(cells) is list and len(cells) == width else None
                if not (type(first) is str and first.strip() and first != first_name) or (extra and any(cells[extra])):
                    if not isinstance(cells, BrokenRow) and not count_filled(as_strings(cells)):
                        if not (self.is_single_column and cells and not self.is_sheet):
                            blanks += [number] if has_begun else []
                            continue
                    elif not self._check_row(number, cells, scan):
                        continue
                    cells = cells + [None] * (self.min_width - len(cells))
                if blanks and self.is_single_column:  # in a single column, an empty row is an empty text
                    numbers += blanks
                    records += [[""]] * len(blanks)
                    blanks = []
                elif blanks:
                    scan.skipped["skipped {:,} empty row(s)"] += len(blanks)
                    blanks = []
                has_begun = True
                numbers.append(number)
                records.append(cells)
            yield numbers, records

    def _check_row(self, number: int, cells: list[Any] | BrokenRow, scan: Scan) -> bool:
        """Returns whether to keep an unusual row, and reports it to `scan`."""
        if isinstance(cells, BrokenRow):
            limit = f", within the limit of {MAX_LINE:,} characters" if cells.never_closes else ""
            remedy = f"Close it, and double each quote inside it. {_QUOTES_HINT} {_ESCAPE_HINT}"
            scan.bad_row(number, f"a quoted cell in this row is not closed properly{limit}. {remedy}")
            return False
        strings = as_strings(cells)
        if strings == self.header and (not self.is_single_column or isinstance(cells, RestartRow)):
            scan.skipped["skipped {:,} repeat(s) of the header"] += 1
            return False
        if not self.is_sheet and (len(cells) < self.min_width or count_filled(strings[self.width :])):
            scan.bad_row(number, self._wrong_width_message(strings))
            return False
        if self.header and count_filled(strings[self.min_width :]):
            scan.skipped["skipped {:,} row end(s) in unnamed columns"] += 1
        return True

    def _wrong_width_message(self, cells: list[str]) -> str:
        message = f"it has {len(cells)} cell(s) where the table has {self.min_width}: {short_repr(cells)}."
        message += " Put quotes around a text that contains the delimiter or a line break."
        if self.is_single_column:
            message += f" {LINES_HINT}"
        if self.header and len(cells) == self.width + 1:
            message += " If each row starts with its own name, as R writes it, add --row-names (row_names=True)."
        if any('\\"' in cell or cell.endswith("\\") for cell in cells):
            message += f" {_ESCAPE_HINT}"
        return message
