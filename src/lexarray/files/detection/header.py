"""Finds the header among a table's first rows, and raises an error if the rows allow two answers."""

from collections import Counter

from lexarray.files.detection import heuristics
from lexarray.files.detection.heuristics import count_filled, has_column_names, has_index_column, has_wanted_names
from lexarray.files.layout import ambiguity_error, column_error
from lexarray.files.read_options import ReadOptions, fold_name
from lexarray.files.source import Source

_MAX_TITLES = 20  # the most title rows above a header that is no wider than they are
_HEADER_HINT = "Say which with --header or --no-header (in Python, header=True or False)."
_SKIP_HINT = "Give the number of lines above the table with --skip N (in Python, skip=N)."
_IF_HEADER_HINT = "If it is a header, add --text NAME or --header (in Python, text=... or header=True)."
_IF_DATA_HINT = "If it is data, add --no-header and --text NUMBER, counting from 0 (header=False, text=...)."


def find_header(sample: heuristics.Sample, options: ReadOptions, source: Source) -> int | None:
    """The index of the header in the sample, or None if the table has none."""
    if options.header is False:
        if options.names:
            raise source.error("without a header, columns have no names. Give their numbers, counting from 0.")
        return None
    start = 0 if options.skip is not None else _table_start(sample, options, source)
    if options.header or options.names or (options.row_names and not options.text):
        return start
    rows = sample.rows[start:]
    is_single_column = max(map(heuristics.used_width, sample.rows)) == 1
    names_texts = has_wanted_names(rows[0], options)
    if not options.text and (names_texts if options.assumes_header else heuristics.is_header(rows)):
        return start
    if not options.text and not is_single_column:
        problem = "it is not clear which column contains the texts"
        if names_texts:
            problem += ", since the first row could be data or a header"
            raise ambiguity_error(source, problem, rows, f"{_IF_HEADER_HINT} {_IF_DATA_HINT}")
        raise column_error(source, problem, "text", sample.rows)
    if start or (is_single_column and options.skip is None and any(has_wanted_names(r, options) for r in rows[1:4])):
        problem = "the first row could be data or a title"
        raise ambiguity_error(source, problem, sample.rows, f"{_HEADER_HINT} {_SKIP_HINT}")
    if heuristics.may_be_header(rows, options) and not options.assumes_header:
        raise ambiguity_error(source, "the first row could be data or a header", rows, _HEADER_HINT)
    return None


def _table_start(sample: heuristics.Sample, options: ReadOptions, source: Source) -> int:
    """The index of the first row below any titles."""
    rows, is_by_index = sample.rows, options.text and not options.names
    candidates = [] if is_by_index else [i for i, cells in enumerate(rows) if has_wanted_names(cells, options)]
    if not candidates and options.names:  # a row with some of the names gives the better error message
        return next((i for i, cells in enumerate(rows) if options.names & set(map(fold_name, cells))), 0)
    wide = next((i for i in candidates if count_filled(rows[i]) > 1), 0)
    if wide and candidates[0] < wide and all(count_filled(cells) == 1 for cells in rows[:wide]):
        # A title may equal the name of a column, and so may a data cell.
        is_header = has_column_names(rows[wide:]) or any(sample.after_blank[1 : wide + 1])
        if not (has_index_column(rows[candidates[0] :]) and has_column_names(rows[candidates[0] :])):
            candidates = [wide] if is_header and wide + 1 < len(rows) else []
    if candidates and (candidates[0] == 0 or _has_only_titles_above(sample, candidates[0], options)):
        return candidates[0]
    start = _first_full_row(rows)
    looks_like_header = not options.columns and heuristics.is_header(rows[start:])
    is_ambiguous = looks_like_header or (options.header and not _may_be_header_below_title(sample, start, options))
    if options.names or (start and is_ambiguous):
        raise ambiguity_error(source, "the header could be the first row, or be below a title", rows, _SKIP_HINT)
    return start


def _has_only_titles_above(sample: heuristics.Sample, index: int, options: ReadOptions) -> bool:
    """Whether row `index`, which has the wanted names, is a header with only titles above it."""
    above, table, is_by_name = sample.rows[:index], sample.rows[index:], bool(options.names)
    has_gap = any(sample.after_blank[1 : index + 1]) and index <= _MAX_TITLES
    looks_like_names = len(options.names) > 1 or has_column_names(table)
    if len(table) == 1 and not looks_like_names:
        return False
    if any(has_index_column(sample.rows[i:]) and not sample.after_blank[i + 1] for i in range(index)):
        return False
    if count_filled(table[0]) == 1 and not has_index_column(table):
        return index <= _MAX_TITLES and (is_by_name or (has_gap and not heuristics.is_name(above[0][0])))
    widest_above = max(map(count_filled, above))
    signs = is_by_name, looks_like_names, has_gap, widest_above < count_filled(table[0]), widest_above == 1
    return sum(signs) >= 2 and (is_by_name or heuristics.is_header(table))


def _may_be_header_below_title(sample: heuristics.Sample, index: int, options: ReadOptions) -> bool:
    """Whether row `index`, without a known name, may be the header. Its "title" may be one column's header."""
    above, table = sample.rows[:index], sample.rows[index:]
    needs_more_columns = any(column != 0 for column in options.columns)
    has_title = sample.after_blank[index] or (needs_more_columns and all(count_filled(row) == 1 for row in above))
    return has_title and len(table) > 1 and heuristics.may_be_header(table, options)


def _first_full_row(rows: heuristics.Rows) -> int:
    """The index of the first row that has too many cells to be a title."""
    counts = Counter(map(count_filled, rows[len(rows) // 2 :]))
    typical = max(counts, key=lambda size: (counts[size], size))
    return next(i for i, cells in enumerate(rows) if count_filled(cells) >= typical or has_index_column(rows[i:]))
