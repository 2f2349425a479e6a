"""Detects the dialect of delimited text: its delimiter, and whether quotes enclose cells or are ordinary text."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from lexarray.base.csv_parser import BrokenRow, Dialect, parse_rows
from lexarray.files.detection.heuristics import Rows, Sample, are_numbers, has_wanted_names, is_name
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Source

SINGLE_COLUMN = ""  # the "delimiter" of a table that has one column
_MIN_FRACTION = 0.8  # the fraction of rows that must fit; the rest may be bad rows
_AFTER_PROSE_COMMA = re.compile(r"""["'”’]?(\s|\Z)""")
_THOUSANDS = re.compile(r"\d{3}\b.")


def find_delimiters(samples: dict[str, Sample], spaced: set[str], options: ReadOptions, is_table: bool) -> list[str]:
    """The delimiters that give a header with the wanted names or, failing that, rows of a consistent width.

    Args:
        samples: The first rows, as parsed with each candidate delimiter.
        spaced: The candidates that are followed by a space, as punctuation is in prose.
        options: The user's options.
        is_table: Whether the file is known not to be prose.
    """
    commas = samples[","]
    if not commas.rows:
        return []
    if options.header is not False:
        lines = {char: _header_line(sample, options, is_table, char in spaced) for char, sample in samples.items()}
        is_single_column = len(commas.rows[0]) == 1 and has_wanted_names(commas.rows[0], options)
        if first := min(filter(None, lines.values()), default=0):
            found = [char for char in lines if lines[char] == first]
            if first > commas.numbers[0] and not any(commas.after_blank[1:2]):  # the "title" may be the real header
                others = [char for char in samples if char not in found and char not in spaced]
                found += [char for char in others if _has_consistent_width(samples[char].rows, 1)]
                found += [SINGLE_COLUMN] if is_single_column else []
            return found
        if is_single_column:  # a writer with another delimiter leaves the commas of prose unquoted
            has_prose = any(len(cells) > 1 for cells in commas.rows) and not _is_delimited(commas.rows[1:], ",")
            return [char for char in ";|" if has_prose and all(len(cells) == 1 for cells in samples[char].rows)][:1]
    bodies = {char: _without_titles(sample.rows) for char, sample in samples.items()}
    bodies = {char: rows for char, rows in bodies.items() if len(rows) >= (1 if is_table else 2)}
    found = [char for char, rows in bodies.items() if _is_delimited(rows, char) and not (char == "," and "," in spaced)]
    if not found and "," in bodies and _has_consistent_width(bodies[","]) and (is_table or _has_labels(bodies[","])):
        return [","]
    return [char for char in found if char not in spaced] or found


def _header_line(sample: Sample, options: ReadOptions, is_table: bool, is_spaced: bool) -> int | None:
    """The line number of the first row with the wanted names, if the rows below it fit."""
    for i, names in enumerate(sample.rows):
        if len(names) > 1 and has_wanted_names(names, options):
            widths = list(map(len, sample.rows[i + 1 :]))
            if is_spaced and not is_table:  # this may be prose
                fits = _fraction([width == len(names) for width in widths]) >= _MIN_FRACTION
            else:
                fits = (i == 0 and (is_table or not widths)) or _fraction([width > 1 for width in widths]) >= 0.5
            return sample.numbers[i] if fits else None
    return None


def _fraction(flags: list[bool]) -> float:
    return sum(flags) / max(len(flags), 1)


def _without_titles(rows: Rows) -> Rows:
    body = list(itertools.dropwhile(lambda cells: len(cells) == 1, rows))
    return body if 2 * len(body) > len(rows) else []


def _has_consistent_width(rows: Sequence[Sequence[object]], min_fraction: float = _MIN_FRACTION) -> bool:
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return width > 1 and count >= min_fraction * len(rows)


def _is_delimited(rows: Rows, delimiter: str) -> bool:
    """Whether most rows have the delimiter in a position where prose would not."""

    def is_boundary(left: str, right: str) -> bool:
        if delimiter == ",":
            return not _AFTER_PROSE_COMMA.match(right) and not (left[-1:].isdigit() and _THOUSANDS.match(right))
        return bool(left.strip() if delimiter == "\t" else right)  # a tab may indent a line, and a semicolon end one

    # For each row, its first cell and the cells that follow a boundary.
    splits = [row[:1] + [right for left, right in itertools.pairwise(row) if is_boundary(left, right)] for row in rows]
    fraction = _fraction([len(cells) > 1 for cells in splits])
    if _has_consistent_width(rows, 1):  # a row that starts or ends with an empty cell has no boundary there
        return fraction > 0
    is_regular = delimiter == "\t" or _has_consistent_width(rows) or _has_consistent_width(splits)
    return fraction >= _MIN_FRACTION and is_regular


def _has_labels(rows: Rows) -> bool:
    """Whether lines whose commas look like prose all start or all end with a number, or with one of a few words."""
    ends = [[cells[i].strip() for cells in rows] for i in (0, -1)]
    return any(are_numbers(end) or (all(map(is_name, end)) and 1 < len(set(end)) <= len(end) / 2) for end in ends)


def tabs_are_quoted(source: Source, dialect: Dialect, skip: int, sample: Sample) -> bool:
    """Whether a tab-separated file quotes its cells. This reads the entire file, since one stray quote can decide."""
    strict = dataclasses.replace(dialect, strict=True, only_with_quotes=True)
    n_stray = n_doubled = ambiguous_line = 0
    for rows in parse_rows(source.line_blocks(skip), strict, skip + 1):
        for number, cells in rows:
            if isinstance(cells, BrokenRow):
                n_stray += 1
            elif '"' in (joined := "".join(cells)):
                n_doubled += 1
            elif "\t" in joined and not ambiguous_line and _may_be_several_rows(cells, sample):
                ambiguous_line = number
    if n_doubled > n_stray or not (n_stray or ambiguous_line):
        return True
    tab_counts = (line.count("\t") for lines in source.lines(skip) for line in lines if line.strip())
    if len(set(itertools.dropwhile(lambda count: count == 0, tab_counts))) > 1:  # without quoting, rows are uneven
        return _is_well_formed(source.line_blocks(skip), dialect)
    if not n_stray:
        remedy = "Say which with --quotes or --no-quotes (in Python, quotes=True or False)."
        raise source.error(f"a quote here could be text, or start a cell of several lines. {remedy}", ambiguous_line)
    return False


def lines_may_be_quoted(lines: list[str]) -> bool:
    """Whether the lines look like one column from a CSV writer, which quotes all cells or those that need it."""
    quoted = [line for line in lines if line.startswith('"')]
    needs_quotes = any(re.search('[,"]', line[1:-1]) or line == '""' or not line.endswith('"') for line in quoted)
    is_plausible = len(lines) > 1 and (needs_quotes or quoted == lines)
    return is_plausible and _is_well_formed(["\n".join(lines)], Dialect(",", strict=True))


def _is_well_formed(blocks: Iterable[str], dialect: Dialect) -> bool:
    return not any(isinstance(cells, BrokenRow) for rows in parse_rows(blocks, dialect) for _, cells in rows)


def _may_be_several_rows(cells: list[str], sample: Sample) -> bool:
    """Whether the lines inside a quoted cell look like rows of the table."""
    lines = [line.split("\t") for line in "\t".join(cells).split("\n")]
    columns = zip(*(row for row in sample.rows if len(row) == len(cells) and row != cells), strict=True)
    pairs = zip(zip(*lines, strict=False), columns, strict=False)
    fits = (set(inner) <= set(column) or are_numbers([*inner, *column[1:]]) for inner, column in pairs)
    return len(lines) > 2 or (len(lines) == 2 and any(fits))
