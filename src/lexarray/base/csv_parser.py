"""Parses CSV and its kin into rows of cells.

Python's csv module takes a lone CR for the end of a row, cannot go on after a bad one, and is slow on long cells.
"""

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from lexarray import _core

MAX_LINE = 2**27  # characters, after decompression
BOM = "\ufeff"
_RESCANNED = 2**26  # characters that may be parsed again after bad rows

NumberedRows: TypeAlias = list[tuple[int, Any]]  # where each row starts, and its cells or why it is Broken


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    ending: str = "\n"
    quotes: bool = True
    escape: str | None = None
    spaced: bool = False  # a space follows each separator, as in typed files: a, "b, c"
    strict: bool = False  # a cell that holds a quote must be quoted


class Broken(NamedTuple):
    """A row whose quotes are wrong. Reading goes on at its second line."""

    line: str
    never_closes: bool = False


class Restart(list[str]):
    """The cells of a line with a byte-order mark, at which another file was joined on."""


class _Status(enum.IntEnum):
    """Why the parser stopped. Mirrored in core/python/csv_parser.hpp."""

    OK = 0
    MISQUOTED = 1
    UNCLOSED = 2


def parse_rows(blocks: Iterable[str], dialect: Dialect, line: int = 1) -> Iterator[NumberedRows]:
    """Some rows at a time. Each block holds whole lines, and `line` numbers the first."""
    marks = ord(dialect.delimiter), ord(dialect.ending), ord(dialect.escape) if dialect.escape else -1
    parser = _core.CsvParser(*marks, dialect.quotes, dialect.spaced, dialect.strict, MAX_LINE, Restart)
    blocks, rescanned = iter(blocks), 0
    for text in blocks:
        start = 0
        while start < len(text):
            rows: NumberedRows = []
            status, start, line, scanned = parser.parse(text, start, line, rows)
            if status == _Status.UNCLOSED and (more := _more_blocks(blocks, len(text) - start)):
                text, start = "".join([text[start:], *more]), 0
            elif status != _Status.OK:
                first_end = _line_end(text, start, dialect)
                rows.append((line, Broken(text[start:first_end].removeprefix(BOM), status == _Status.UNCLOSED)))
                # Going back to the second line of each of many long bad rows would take quadratic time.
                rescanned += max(scanned - first_end, 0)
                end = first_end if rescanned < _RESCANNED + 2 * len(text) else _line_end(text, scanned, dialect)
                start, line = end + 1, line + text.count(dialect.ending, start, end) + 1
            yield rows


def _more_blocks(blocks: Iterator[str], held: int) -> list[str]:
    """Enough to double what is held of a row, up to the limit, so that parsing it again takes linear time in all."""
    more, wanted = [], min(held, MAX_LINE + 2 - held)
    while wanted > 0 and (block := next(blocks, None)) is not None:
        more.append(block)
        wanted -= len(block)
    return more


def _line_end(text: str, start: int, dialect: Dialect) -> int:
    return len(text) if (end := text.find(dialect.ending, start)) < 0 else end
