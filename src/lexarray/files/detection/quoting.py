"""Whether the quotes of a file without commas between its cells enclose them, or are text."""

import dataclasses
import itertools
import re
from collections.abc import Iterable

from lexarray.base.csv_parser import Broken, Dialect, parse_rows
from lexarray.files.detection.heuristics import Sample, are_numbers
from lexarray.files.source import Source


def tabs_are_quoted(source: Source, dialect: Dialect, skip: int, sample: Sample) -> bool:
    """Tab-separated files come both ways. One stray quote anywhere decides, so this reads the whole file."""
    if not any('"' in chunk for chunk in source.chunks()):
        return True
    stray = doubled = doubtful_line = 0
    for rows in parse_rows(source.line_blocks(skip), dataclasses.replace(dialect, strict=True), skip + 1):
        for number, cells in rows:
            if isinstance(cells, Broken):
                stray += 1
            elif '"' in (joined := "".join(cells)):
                doubled += 1
            elif "\t" in joined and not doubtful_line and _swallows_rows(cells, sample):
                doubtful_line = number
    if doubled > stray or not (stray or doubtful_line):
        return True
    tabs = (line.count("\t") for lines in source.lines(skip) for line in lines if line.strip())
    if len(set(itertools.dropwhile(lambda count: count == 0, tabs))) > 1:  # as text, they leave uneven rows
        return _parses(source.line_blocks(skip), dialect)
    if not stray:
        raise source.error(
            "a quote here could be text, or open a cell that holds the next lines. Say which with --quotes or "
            "--no-quotes (in Python, quotes=True or False).",
            doubtful_line,
        )
    return False


def lines_may_be_quoted(lines: list[str]) -> bool:
    """Whether they are as a writer of CSV leaves one column: it quotes every cell, or those that need it."""
    quoted = [line for line in lines if line.startswith('"')]
    is_needed = any(re.search('[,"]', line[1:-1]) or line == '""' or not line.endswith('"') for line in quoted)
    return len(lines) > 1 and (is_needed or quoted == lines) and _parses(["\n".join(lines)], Dialect(",", strict=True))


def _parses(blocks: Iterable[str], dialect: Dialect) -> bool:
    return not any(isinstance(cells, Broken) for rows in parse_rows(blocks, dialect) for _, cells in rows)


def _swallows_rows(cells: list[str], sample: Sample) -> bool:
    """Whether the lines of a quoted cell look like rows of the table."""
    lines = [line.split("\t") for line in "\t".join(cells).split("\n")]
    columns = zip(*(row for row in sample.rows if len(row) == len(cells) and row != cells), strict=True)
    fits = (
        set(swallowed) <= set(column) or are_numbers([*swallowed, *column[1:]])
        for swallowed, column in zip(zip(*lines, strict=False), columns, strict=False)
    )
    return len(lines) > 2 or (len(lines) == 2 and any(fits))
