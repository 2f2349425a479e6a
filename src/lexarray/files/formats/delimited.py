"""CSV, TSV and their kin."""

import dataclasses
import itertools
import re
from collections.abc import Iterator

from lexarray.base.csv_parser import Broken, Dialect, NumberedRows, parse_rows
from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.files.detection import delimiters, quoting
from lexarray.files.detection.heuristics import Sample, has_column_word, has_wanted_names, is_name, sample_rows
from lexarray.files.formats.tabular import LINES_HINT, table_layout
from lexarray.files.layout import Layout, Skipped, ambiguity_error
from lexarray.files.request import ReadOptions
from lexarray.files.source import Head, Source

DELIMITERS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?', re.IGNORECASE)


def delimited_layout(source: Source, request: ReadOptions, head: Head, suffix: str) -> Layout | None:
    """None if the file is no table."""
    is_tsv, skip, marks = suffix in (".tsv", ".tab"), request.skip or 0, request.delimiter or DELIMITERS
    if head.lines and (hint := _EXCEL_HINT.fullmatch(head.lines[0])):
        head, skip, marks = Head(head.lines[1:], head.is_whole), skip + 1, request.delimiter or hint[1]
    is_table = bool(request.format or request.columns) or len(marks) == 1 or is_tsv or suffix == ".csv"
    or_lines = "" if is_table else f" {LINES_HINT}"
    shared = source.ending(), request.quotes is not False, request.escape
    tried = {mark: _tried(head, Dialect(mark, *shared), skip) for mark in marks}

    samples = {mark: sample for mark, (_, sample) in tried.items()}
    spaced = {mark for mark, (dialect, _) in tried.items() if dialect.spaced}
    found = [marks] if len(marks) == 1 else delimiters.find_delimiters(samples, spaced, request, is_table)
    if delimiters.SINGLE_COLUMN in found:
        remedy = "For a title, add --skip 1 (in Python, skip=1). For a column, add --skip 0 and its --delimiter."
        raise ambiguity_error(
            source, "its first line could be a title, or name its only column", samples[","].rows, remedy
        )
    if is_tsv and ("\t" in found or not found):
        found = ["\t"]
    if len(found) > 1:
        remedy = f"Name it with --delimiter (in Python, delimiter=...).{or_lines}"
        raise ambiguity_error(source, f"its separator could be any of {found}", samples[found[0]].rows, remedy)
    if not found and not is_table and not _is_lone_column(samples[","], head, request, source):
        return None

    dialect, sample = tried[found[0] if found else ","]
    if dialect.delimiter == "\t" and request.quotes is None and not request.escape:
        quotes = quoting.tabs_are_quoted(source, dialect, skip, sample)
        dialect, sample = _tried(head, dataclasses.replace(dialect, quotes=quotes), skip)

    def read(source: Source, skipped: Skipped) -> Iterator[NumberedRows]:
        return parse_rows(source.line_blocks(skip), dialect, skip + 1)

    try:
        return table_layout("csv", read, sample, request, source)
    except ReadError as error:
        raise ReadError(f"{error}{or_lines}") from None


def _tried(head: Head, dialect: Dialect, skip: int) -> tuple[Dialect, Sample]:
    """The first rows under a dialect, which learns here whether a space follows its separator."""

    def rows(dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
        blocks = (dialect.ending.join([*head.lines[at : at + 50], ""]) for at in range(0, len(head.lines), 50))
        for number, cells in itertools.chain.from_iterable(parse_rows(blocks, dialect, skip + 1)):
            is_cut_off = isinstance(cells, Broken) and cells.never_closes and not head.is_whole
            if not is_cut_off or number == skip + 1 or dialect.delimiter in cells.line:
                yield number, cells.line.split(dialect.delimiter) if isinstance(cells, Broken) else cells
            if is_cut_off:  # it may close further down, where its other cells are
                return

    sample = sample_rows(rows(dialect))
    spaces = [cells[1][0] == " " for cells in sample.rows if len(cells) > 1 and cells[1]]
    if dialect.delimiter not in " \t" and 2 * sum(spaces) > len(spaces) and spaces[0]:
        dialect = dataclasses.replace(dialect, spaced=True)
        sample = sample_rows(rows(dialect))
    return dialect, sample


def _is_lone_column(sample: Sample, head: Head, request: ReadOptions, source: Source) -> bool:
    """Whether a file that nothing else calls a table is one column, not lines of text."""
    if not sample.rows:
        return False
    rows, lines = sample.rows, [line.rstrip("\r") for line in head.lines[: sample.numbers[-1]]]
    fits = all(len(cells) == 1 for cells in rows)
    is_quoted = fits and quoting.lines_may_be_quoted(lines)
    for at in range(min(len(rows), 4)) if fits and request.header is not False else ():
        # Among single words, a usual name may be just one more.
        stands_out = is_quoted or request.header or not all(is_name(cells[0]) for cells in rows[at + 1 :])
        if has_wanted_names(rows[at], request) and (at == 0 or sample.set_off[at]) and stands_out:
            return True
    first = rows[0][0]
    may_be_name = len(rows[0]) == 1 < len(rows) and is_name(first) and (has_column_word(first) or first == "0")
    if is_quoted or (may_be_name and request.header is None):
        problem = "its quotes could be text or enclose cells" if is_quoted else f"{short_repr(first)} could be a header"
        remedy = f"If this is a table of one column, add --input-format csv, with --header if it has one. {LINES_HINT}"
        raise ambiguity_error(source, problem, lines, remedy)
    return False
