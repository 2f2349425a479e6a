"""Parses CSV and similar formats into rows of cells.

Python's csv module treats a lone CR as the end of a row, cannot continue after a bad row, and is slow on long cells.
"""

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from lexarray import _core

MAX_LINE = 2**27  # characters, after decompression
BOM = "\ufeff"
_RESCANNED = 2**26  # characters that may be parsed again after bad rows

NumberedRows: TypeAlias = list[tuple[int, Any]]  # each row's first line number, and its cells or a BrokenRow


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    ending: str = "\n"  # of a line
    quotes: bool = True
    escape: str | None = None
    spaced: bool = False  # a space follows each separator, as in handwritten files: a, "b, c"
    strict: bool = False  # a cell that contains a quote must be quoted


class BrokenRow(NamedTuple):
    """A row with malformed quotes. Parsing resumes at its second line."""

    line: str
    never_closes: bool = False


class RestartRow(list[str]):
    """The cells of a line that starts with a byte-order mark, where another file was concatenated."""


class _Status(enum.IntEnum):
    """Why the parser stopped. Mirrored in core/python/csv_parser.hpp."""

    OK = 0
    MISQUOTED = 1
    UNCLOSED = 2


def parse_rows(blocks: Iterable[str], dialect: Dialect, line: int = 1) -> Iterator[NumberedRows]:
    """Yields the rows in batches. Each block contains complete lines, and `line` is the number of the first line."""
    code_points = ord(dialect.delimiter), ord(dialect.ending), ord(dialect.escape) if dialect.escape else -1
    parser = _core.CsvParser(*code_points, dialect.quotes, dialect.spaced, dialect.strict, MAX_LINE, RestartRow)
    blocks = iter(blocks)
    rescanned = 0
    for text in blocks:
        start = 0
        while start < len(text):
            rows: NumberedRows = []
            status, start, line, scanned = parser.parse(text, start, line, rows)
            if status == _Status.UNCLOSED and (more := _more_blocks(blocks, len(text) - start)):
                text, start = "".join([text[start:], *more]), 0
            elif status != _Status.OK:
                first_end = _line_end(text, start, dialect)
                rows.append((line, BrokenRow(text[start:first_end].removeprefix(BOM), status == _Status.UNCLOSED)))
                # Going back to the second line of each of many long bad rows would take quadratic time.
                rescanned += max(scanned - first_end, 0)
                end = first_end if rescanned < _RESCANNED + 2 * len(text) else _line_end(text, scanned, dialect)
                start, line = end + 1, line + text.count(dialect.ending, start, end) + 1
            yield rows


def _more_blocks(blocks: Iterator[str], buffered: int) -> list[str]:
    """Reads enough to double the buffered part of a row, up to the limit, so that re-parsing takes linear time."""
    more = []
    wanted = min(buffered, MAX_LINE + 2 - buffered)
    while wanted > 0 and (block := next(blocks, None)) is not None:
        more.append(block)
        wanted -= len(block)
    return more


def _line_end(text: str, start: int, dialect: Dialect) -> int:
    return len(text) if (end := text.find(dialect.ending, start)) < 0 else end
