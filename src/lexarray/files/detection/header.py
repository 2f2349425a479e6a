"""Which of a table's first rows is its header. Where the rows allow two answers, this asks."""

from collections import Counter

from lexarray.files.detection import heuristics
from lexarray.files.detection.heuristics import (
    Rows,
    Sample,
    count_filled,
    has_column_names,
    has_index_column,
    has_wanted_names,
)
from lexarray.files.layout import ambiguity_error, column_error
from lexarray.files.request import ReadOptions, folded
from lexarray.files.source import Source

_MOST_TITLES = 20  # above a header that has no more cells than they have
_EITHER = "Say which with --header or --no-header (in Python, header=True or False)."
_SKIP = "Say how many lines stand above the table with --skip N (in Python, skip=N)."


def find_header(sample: Sample, request: ReadOptions, source: Source) -> int | None:
    """The header's position in the sample, or None if there is none."""
    if request.header is False:
        if request.names:
            raise source.error("without a header, columns have no names. Give their numbers, counting from 0.")
        return None
    start = 0 if request.skip is not None else _table_start(sample, request, source)
    if request.header or request.names or (request.row_names and not request.text):
        return start
    rows, is_lone = sample.rows[start:], max(map(heuristics.used_width, sample.rows)) == 1
    if not request.text and (
        has_wanted_names(rows[0], request) if request.assumes_header else heuristics.is_header(rows)
    ):
        return start
    if not request.text and not is_lone and has_wanted_names(rows[0], request):
        problem = "it is not clear which column holds the texts, since the first row could be data or a header"
        remedy = (
            "If it is a header, add --text NAME or --header. If it is data, add --no-header and --text NUMBER, "
            "counting from 0 (in Python, text=... and header=True or False)."
        )
        raise ambiguity_error(source, problem, rows, remedy)
    if not request.text and not is_lone:
        raise column_error(source, "it is not clear which column holds the texts", "text", sample.rows)
    if start or (is_lone and request.skip is None and any(has_wanted_names(cells, request) for cells in rows[1:4])):
        raise ambiguity_error(source, "the first row could be data or a title", sample.rows, f"{_EITHER} {_SKIP}")
    if heuristics.may_be_header(rows, request) and not request.assumes_header:
        raise ambiguity_error(source, "the first row could be data or a header", rows, _EITHER)
    return None


def _table_start(sample: Sample, request: ReadOptions, source: Source) -> int:
    """The first row below any titles."""
    rows = sample.rows
    holders = [
        at for at, cells in enumerate(rows) if has_wanted_names(cells, request) and (request.names or not request.text)
    ]
    if not holders and request.names:  # the row with some of the names gives the better message
        return next((at for at, cells in enumerate(rows) if request.names & set(map(folded, cells))), 0)
    fuller = next((at for at in holders if count_filled(rows[at]) > 1), 0)
    if fuller and holders[0] < fuller and all(count_filled(cells) == 1 for cells in rows[:fuller]):
        # A title may be the very name of a column, and so may a cell.
        is_sure = has_column_names(rows[fuller:]) or any(sample.set_off[1 : fuller + 1])
        if not (has_index_column(rows[holders[0] :]) and has_column_names(rows[holders[0] :])):
            holders = [fuller] * (is_sure and fuller + 1 < len(rows))
    if holders and (holders[0] == 0 or _has_only_titles_above(sample, holders[0], request)):
        return holders[0]
    start = _first_full(rows)
    looks_named = not request.columns and heuristics.is_header(rows[start:])
    is_doubtful = looks_named or (request.header and not _could_head_titled_table(sample, start, request))
    if request.names or (start and is_doubtful):
        raise ambiguity_error(source, "the header could be the first row, or stand below a title", rows, _SKIP)
    return start


def _has_only_titles_above(sample: Sample, at: int, request: ReadOptions) -> bool:
    """For a row that holds the wanted names. No one sign is enough."""
    rows, is_set_off = sample.rows, any(sample.set_off[1 : at + 1]) and at <= _MOST_TITLES
    if at + 1 == len(rows) and len(request.names) < 2 and not has_column_names(rows[at:]):
        return False
    if any(has_index_column(rows[above:]) and not sample.set_off[above + 1] for above in range(at)):
        return False
    if count_filled(rows[at]) == 1 and not has_index_column(rows[at:]):
        return at <= _MOST_TITLES and (bool(request.names) or (is_set_off and not heuristics.is_name(rows[0][0])))
    signs = (
        bool(request.names),
        len(request.names) > 1 or has_column_names(rows[at:]),
        is_set_off,
        all(count_filled(cells) < count_filled(rows[at]) for cells in rows[:at]),
        all(count_filled(cells) == 1 for cells in rows[:at]),
    )
    return sum(signs) >= 2 and (bool(request.names) or heuristics.is_header(rows[at:]))


def _could_head_titled_table(sample: Sample, at: int, request: ReadOptions) -> bool:
    """For a row without a known name. What would be its title may instead head a table of one column."""
    rows = sample.rows
    needs_columns = any(column != 0 for column in request.columns)
    return (
        (sample.set_off[at] or (needs_columns and all(count_filled(cells) == 1 for cells in rows[:at])))
        and at + 1 < len(rows)
        and heuristics.may_be_header(rows[at:], request)
    )


def _first_full(rows: Rows) -> int:
    """The first row that has too many cells for a title."""
    counts = Counter(map(count_filled, rows[len(rows) // 2 :]))
    usual = max(counts, key=lambda size: (counts[size], size))
    return next(at for at, cells in enumerate(rows) if count_filled(cells) >= usual or has_index_column(rows[at:]))
