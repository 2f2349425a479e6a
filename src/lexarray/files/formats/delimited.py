"""Reads CSV, TSV and other delimited text."""

import dataclasses
import itertools
import re
from collections.abc import Iterator

from lexarray.base.csv_parser import BrokenRow, Dialect, NumberedRows, parse_rows
from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.files.detection.dialect import SINGLE_COLUMN, find_delimiters, lines_may_be_quoted, tabs_are_quoted
from lexarray.files.detection.heuristics import Sample, has_column_word, has_wanted_names, is_name, sample_rows
from lexarray.files.formats.tabular import LINES_HINT, table_layout
from lexarray.files.layout import Layout, Scan, ambiguity_error
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Head, Source

_EXCEL_SEP_LINE = re.compile(r'"?sep=(.)"?\r?', re.IGNORECASE)


def delimited_layout(source: Source, options: ReadOptions, head: Head, suffix: str) -> Layout | None:
    """Returns None if the file is not a table."""
    is_tsv, skip, candidates = suffix in (".tsv", ".tab"), options.skip or 0, options.delimiter or ",\t;|"
    if head.lines and (sep_line := _EXCEL_SEP_LINE.fullmatch(head.lines[0])):
        head, skip, candidates = Head(head.lines[1:], head.is_complete), skip + 1, options.delimiter or sep_line[1]
    is_table = bool(options.format or options.columns) or len(candidates) == 1 or is_tsv or suffix == ".csv"
    lines_hint = "" if is_table else f" {LINES_HINT}"
    settings = source.line_ending(), options.quotes is not False, options.escape
    trials = {char: _try_dialect(head, Dialect(char, *settings), skip) for char in candidates}

    samples = {char: sample for char, (_, sample) in trials.items()}
    spaced = {char for char, (dialect, _) in trials.items() if dialect.spaced}
    found = [candidates] if len(candidates) == 1 else find_delimiters(samples, spaced, options, is_table)
    if SINGLE_COLUMN in found:
        remedy = "For a title, add --skip 1 (in Python, skip=1). For a column, add --skip 0 and its --delimiter."
        raise ambiguity_error(source, "the first line could be a title or a column name", samples[","].rows, remedy)
    if is_tsv and ("\t" in found or not found):
        found = ["\t"]
    if len(found) > 1:
        remedy = f"Name it with --delimiter (in Python, delimiter=...).{lines_hint}"
        raise ambiguity_error(source, f"its delimiter could be any of {found}", samples[found[0]].rows, remedy)
    if not found and not is_table and not _is_single_column(samples[","], head, options, source):
        return None

    dialect, sample = trials[found[0] if found else ","]
    if dialect.delimiter == "\t" and options.quotes is None and not options.escape:
        quotes = tabs_are_quoted(source, dialect, skip, sample)
        dialect, sample = _try_dialect(head, dataclasses.replace(dialect, quotes=quotes), skip)

    def parse(scan: Scan) -> Iterator[NumberedRows]:
        return parse_rows(scan.source.line_blocks(skip), dialect, skip + 1)

    try:
        return table_layout("csv", parse, sample, options, source)
    except ReadError as error:
        raise ReadError(f"{error}{lines_hint}") from None


def _try_dialect(head: Head, dialect: Dialect, skip: int) -> tuple[Dialect, Sample]:
    """Parses the first rows, and sets the dialect's `spaced` if a space usually follows the delimiter."""

    def rows(dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
        blocks = (dialect.ending.join([*head.lines[i : i + 50], ""]) for i in range(0, len(head.lines), 50))
        for number, cells in itertools.chain.from_iterable(parse_rows(blocks, dialect, skip + 1)):
            is_truncated = isinstance(cells, BrokenRow) and cells.never_closes and not head.is_complete
            if not is_truncated or number == skip + 1 or dialect.delimiter in cells.line:
                yield number, cells.line.split(dialect.delimiter) if isinstance(cells, BrokenRow) else cells
            if is_truncated:  # the quote may close after the head, where the row's other cells are
                return

    sample = sample_rows(rows(dialect))
    has_space = [cells[1][0] == " " for cells in sample.rows if len(cells) > 1 and cells[1]]
    if dialect.delimiter not in " \t" and 2 * sum(has_space) > len(has_space) and has_space[0]:
        dialect = dataclasses.replace(dialect, spaced=True)
        sample = sample_rows(rows(dialect))
    return dialect, sample


def _is_single_column(sample: Sample, head: Head, options: ReadOptions, source: Source) -> bool:
    """Whether a file with no other sign of being a table is one column with a header, and not plain lines."""
    if not (rows := sample.rows):
        return False
    lines = [line.rstrip("\r") for line in head.lines[: sample.numbers[-1]]]
    has_no_commas = all(len(cells) == 1 for cells in rows)
    is_quoted = has_no_commas and lines_may_be_quoted(lines)
    if has_no_commas and options.header is not False:
        for i, row in enumerate(rows[:4]):
            # In a list of single words, a common column name may be just another word.
            stands_out = is_quoted or options.header or not all(is_name(cells[0]) for cells in rows[i + 1 :])
            if has_wanted_names(row, options) and (i == 0 or sample.after_blank[i]) and stands_out:
                return True
    first = rows[0][0]
    may_be_name = len(rows[0]) == 1 and len(rows) > 1 and is_name(first) and (has_column_word(first) or first == "0")
    if is_quoted or (may_be_name and options.header is None):
        problem = "its quotes could be text or enclose cells" if is_quoted else f"{short_repr(first)} could be a header"
        remedy = f"If this is a table of one column, add --input-format csv, with --header if it has one. {LINES_HINT}"
        raise ambiguity_error(source, problem, lines, remedy)
    return False
