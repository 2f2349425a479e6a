"""From the rows of a CSV file or a sheet to texts and labels: finds the header and checks each row."""

import itertools
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from lexarray.base.options import shown
from lexarray.files.request import TEXT_NAMES, Request, Row, folded, which_column
from lexarray.files.source import Source

Line: TypeAlias = tuple[int, list[str]]  # where a row starts, and its cells

HEAD_ROWS = 100  # the header must be among the first of these that are not empty


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _used_width(cells: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def named_header(rows: list[list[str]], request: Request) -> int | None:
    """The position of the row that holds the names asked for or, with none, a usual name for texts."""
    names = request.names
    found = []
    for at, cells in enumerate(rows):
        spelled = {folded(cell) for cell in cells if len(cell) < 1000}
        if spelled.issuperset(names) if names else spelled & TEXT_NAMES:
            found.append(at)
    if not found:
        return None
    # A title may be the very name of a column.
    at = next((at for at in found if filled(rows[at]) > 1), found[0])
    if not names and any(filled(above) >= filled(rows[at]) for above in rows[:at]):
        return None  # those are data, so this is a row that happens to hold such a word
    return at


def grid_rows(lines: Iterator[Line], source: Source, request: Request, *, is_sheet: bool = False) -> Iterator[Row]:
    head = _head(lines)
    sample = [cells for _, cells in head if filled(cells)]
    if not sample:
        return
    position = _header_position(sample, source, request)
    if position is None:
        header, needed = _numbered_columns(sample, is_sheet), _used_width(sample[0])
    else:
        header, needed = sample[position], _used_width(sample[position])
        head = head[next(at for at, (_, cells) in enumerate(head) if cells is header) + 1 :]
        if position:
            request.note(source.name, "titles", f"skipped {position:,} row(s) above the header")
    text, label = request.choose(header, source, sample[position or 0 :])
    needed = max(needed, text + 1, 0 if label is None else label + 1)

    only_column = filled(header) == 1 and needed == 1
    skipped: Counter[str] = Counter()
    blanks = 0
    for number, cells in itertools.chain(head, lines):
        if not any(map(str.strip, cells)):
            # In a lone column an empty row is an empty cell; blank lines at the very end are not.
            if not only_column:
                skipped["empty row(s)"] += 1
            elif cells and not is_sheet:
                yield from [("", None)] * blanks
                blanks = 0
                yield cells[0], None
            else:
                blanks += 1
            continue
        if blanks:
            yield from itertools.repeat(("", None), blanks)
            blanks = 0
        if is_sheet:
            cells += [""] * (needed - len(cells))
        elif len(cells) < needed or (len(cells) > len(header) and filled(cells[len(header) :])):
            raise source.error(
                f"it has {len(cells)} cell(s) where the table has {max(needed, _used_width(header))}: {shown(cells)}. "
                "Put quotes around a text that holds the separator or a line break; if this is not a row, or a title "
                "stands above numbered columns, remove it or add --header.",
                number,
                "row" if is_sheet else "line",
            )
        if position is not None and not only_column and cells == header:
            skipped["repeat(s) of the header"] += 1
            continue
        if position is not None and len(cells) > needed and filled(cells[needed:]):
            skipped["row end(s) in unnamed columns"] += 1
        yield cells[text], None if label is None else cells[label]
    for kind, count in skipped.items():
        request.note(source.name, kind, f"skipped {count:,} {kind}")


def _head(lines: Iterator[Line]) -> list[Line]:
    """Takes the lines among which the header must be. Blank ones at the start go, but not an empty cell."""
    head: list[Line] = []
    rows = 0
    for number, cells in lines:
        rows += bool(filled(cells))
        if rows or cells == [""]:
            head.append((number, cells))
        if rows == HEAD_ROWS or len(head) == 100 * HEAD_ROWS:
            break
    return head


def _numbered_columns(sample: list[list[str]], is_sheet: bool) -> list[str]:
    """Names for a table that has no header."""
    width = max(map(len, sample)) if is_sheet else len(sample[0])
    return [f"column {at}" for at in range(width if max(map(_used_width, sample)) > 1 else 1)]


def _header_position(sample: list[list[str]], source: Source, request: Request) -> int | None:
    numbered = isinstance(request.text, int) and not request.names
    if request.header is False or (numbered and not request.header):
        if request.names:
            raise source.error("without a header, columns have no names. Give their numbers, counting from 0.")
        return None
    if (position := named_header(sample, request)) is not None:
        return position
    if request.names:
        # The row with some of the names gives the better message.
        return next((at for at, cells in enumerate(sample) if set(map(folded, cells)) & set(request.names)), 0)
    usual = Counter(map(filled, sample)).most_common(1)[0][0]
    if request.header:
        return next(at for at, cells in enumerate(sample) if filled(cells) >= min(usual, 2))
    if max(map(_used_width, sample)) > 1:
        raise which_column(source, "it is not clear which column holds the texts", "text", sample)
    first = sample[0][0].strip()
    is_name = first.isidentifier() and any(" " in cells[0].strip() for cells in sample)
    warnings.warn(
        f"{source.name}: took the first row, {shown(first)}, as {'the header' if is_name else 'a text'}. "
        "Say which it is with --header or --no-header (in Python, header=True or False).",
        stacklevel=2,
    )
    return 0 if is_name else None
