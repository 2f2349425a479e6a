"""Parses CSV and similar formats into rows of cells.

Python's csv module treats a lone CR as the end of a row, cannot continue after a bad row, and is slow on long cells.
"""

import enum
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from lexarray import _core

MAX_LINE = 2**27  # characters, after decompression
BOM = "\ufeff"
_RESCANNED = 2**26  # characters that may be parsed again after bad rows

NumberedRows: TypeAlias = Iterable[tuple[int, Any]]  # each row's first line number, and its cells or a BrokenRow


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    ending: str = "\n"  # of a line
    quotes: bool = True
    escape: str | None = None
    spaced: bool = False  # a space follows each separator, as in handwritten files: a, "b, c"
    strict: bool = False  # a cell that contains a quote must be quoted
    only_with_quotes: bool = False  # rows without a quote are left out


class BrokenRow(NamedTuple):
    """A row with malformed quotes. Parsing resumes at its second line."""

    line: str
    never_closes: bool = False


class RestartRow(list[str]):
    """The cells of a line that starts with a byte-order mark, where another file was concatenated."""


@dataclass
class ParsedRows:
    """NumberedRows as two lists."""

    numbers: list[int]
    cells: list[Any]
    plain_width: int = 0  # if all rows are plain lists of one width and none starts with a blank cell, that width

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return zip(self.numbers, self.cells, strict=True)

    def are_plain(self, width: int, first_name: str | None) -> bool:
        """Whether all rows have this width, and none starts with a blank cell or with the header's first name."""
        return self.plain_width == width and first_name not in map(operator.itemgetter(0), self.cells)


class _Status(enum.IntEnum):
    """Why the parser stopped. Mirrored in core/python/csv_parser.hpp."""

    OK = 0
    MISQUOTED = 1
    UNCLOSED = 2


def parse_rows(blocks: Iterable[str], dialect: Dialect, line: int = 1) -> Iterator[ParsedRows]:
    """Yields the rows in batches. Each block contains complete lines, and `line` is the number of the first line."""
    code_points = ord(dialect.delimiter), ord(dialect.ending), ord(dialect.escape) if dialect.escape else -1
    flags = dialect.quotes, dialect.spaced, dialect.strict, dialect.only_with_quotes
    parser = _core.CsvParser(*code_points, *flags, MAX_LINE, RestartRow)
    blocks = iter(blocks)
    rescanned = 0
    for text in blocks:
        start = 0
        while start < len(text):
            rows = ParsedRows([], [])
            status, start, line, scanned = parser.parse(text, start, line, rows.numbers, rows.cells)
            rows.plain_width = parser.plain_width
            if status == _Status.UNCLOSED and (more := _more_blocks(blocks, len(text) - start)):
                text, start = "".join([text[start:], *more]), 0
            elif status != _Status.OK:
                first_end = _line_end(text, start, dialect)
                broken = BrokenRow(text[start:first_end].removeprefix(BOM), status == _Status.UNCLOSED)
                rows = ParsedRows([*rows.numbers, line], [*rows.cells, broken])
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
