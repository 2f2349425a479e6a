"""Tables whose rows are lists of cells: CSV and its kin, sheets, and JSON's lists."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lexarray.base.csv_parser import MAX_LINE, Broken, NumberedRows, Restart
from lexarray.base.options import short_repr
from lexarray.files.detection.header import find_header
from lexarray.files.detection.heuristics import Sample, as_strings, count_filled, survey_header_rows, used_width
from lexarray.files.layout import Columns, Layout, Records, Skipped, choose_columns
from lexarray.files.request import ReadOptions
from lexarray.files.source import Source

RowParser = Callable[[Source, Skipped], Iterator[NumberedRows]]

LINES_HINT = 'If each line is one whole text, add --input-format lines (in Python, format="lines").'
_ESCAPE = r"""If quotes inside a cell are written \", as by Spark, add --escape '\' (in Python, escape="\\")."""


def table_layout(format: str, read: RowParser, sample: Sample, request: ReadOptions, source: Source) -> Layout:
    unit = "row" if format == "xlsx" else "line"
    if not sample.rows:
        return Layout(format, Columns([(0,)], {}), lambda *_: iter(()), unit=unit)
    at = find_header(sample, request, source)
    rows = sample.rows[at or 0 :]
    if at is not None:
        header, names = rows[0], [""] * request.row_names + rows[0]
    else:
        width = 1 if max(map(used_width, rows)) == 1 else max(map(len, rows)) if format == "xlsx" else len(rows[0])
        header, names = None, [f"column {place}" for place in range(width)]
    columns = choose_columns([(name, (place,)) for place, name in enumerate(names)], request, source, rows)
    needed = max(
        used_width(names if header else rows[0]), *(place + 1 for (place,) in [*columns.text, *columns.label.values()])
    )
    grid = _Grid(
        header=header,
        titles=at or 0,
        header_rows=0 if at is None else 1 + survey_header_rows(rows),
        width=len(names),
        needed=needed,
        is_lone=count_filled(names) == 1 and needed == 1,
        is_ragged=format == "xlsx",
    )
    return Layout(format, columns, functools.partial(grid.records, read), _distinct(names), unit)


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for at, name in enumerate(names):
        name = name if name.strip() or at == 0 else f"column {at}"
        while name in taken:
            name = f"{name} {at}"
        taken[name] = None
    return list(taken)


@dataclass(frozen=True)
class _Grid:
    header: list[str] | None
    titles: int  # the rows above the header, other than empty ones
    header_rows: int
    width: int
    needed: int
    is_lone: bool
    is_ragged: bool  # a sheet leaves out the empty cells at the end of a row

    def records(self, read: RowParser, source: Source, skipped: Skipped, with_cells: bool) -> Iterator[Records]:
        above, has_begun = self.titles + self.header_rows, self.header_rows > 0
        blanks: list[int] = []  # these count only if a row follows them
        width, spare = self.width, slice(self.needed, None) if self.needed < self.width else None
        first_name = self.header[0] if self.header else None
        skipped.counts["skipped {:,} row(s) above the header"] += self.titles
        skipped.counts["skipped {:,} row(s) of a survey's questions under the header"] += max(self.header_rows - 1, 0)
        for rows in read(source, skipped):
            numbers, kept = [], []
            for number, cells in rows:
                if above:
                    above -= isinstance(cells, Broken) or count_filled(as_strings(cells)) > 0
                    continue
                first = cells[0] if type(cells) is list and len(cells) == width else None
                if not (type(first) is str and first.strip() and first != first_name) or (spare and any(cells[spare])):
                    if not isinstance(cells, Broken) and not count_filled(as_strings(cells)):
                        if not (self.is_lone and cells and not self.is_ragged):
                            blanks += [number] * has_begun
                            continue
                    elif not self._is_row(number, cells, skipped):
                        continue
                    cells = [*cells, *[None] * (self.needed - len(cells))]
                if blanks and self.is_lone:  # there an empty row is an empty cell
                    numbers += blanks
                    kept += [[""]] * len(blanks)
                elif blanks:
                    skipped.counts["skipped {:,} empty row(s)"] += len(blanks)
                blanks, has_begun = blanks and [], True
                numbers.append(number)
                kept.append(cells)
            yield numbers, kept

    def _is_row(self, number: int, cells: list[Any] | Broken, skipped: Skipped) -> bool:
        if isinstance(cells, Broken):
            skipped.bad_row(number, _broken(cells))
            return False
        words = as_strings(cells)
        if self.header and (not self.is_lone or isinstance(cells, Restart)) and words == self.header:
            skipped.counts["skipped {:,} repeat(s) of the header"] += 1
            return False
        if not self.is_ragged and (len(cells) < self.needed or count_filled(words[self.width :])):
            skipped.bad_row(number, self._misfit(words))
            return False
        if self.header and count_filled(words[self.needed :]):
            skipped.counts["skipped {:,} row end(s) in unnamed columns"] += 1
        return True

    def _misfit(self, cells: list[str]) -> str:
        hints = ["Put quotes around a text that holds the separator or a line break."]
        if self.is_lone:
            hints.append(LINES_HINT)
        if self.header and len(cells) == self.width + 1:
            hints.append("If each row starts with a name of its own, as R writes it, add --row-names (row_names=True).")
        if any('\\"' in cell or cell.endswith("\\") for cell in cells):
            hints.append(_ESCAPE)
        return f"it has {len(cells)} cell(s) where the table has {self.needed}: {short_repr(cells)}. {' '.join(hints)}"


def _broken(row: Broken) -> str:
    limit = f", within the limit of {MAX_LINE:,} characters" * row.never_closes
    return (
        f"a quoted cell in this row is not closed properly{limit}. Close it, and double each quote inside it. "
        f"If quotes in this file are just text, add --no-quotes (in Python, quotes=False). {_ESCAPE}"
    )
