"""Splits lines into the cells of a table.

Python's csv module takes a lone CR for the end of a row, cannot go on after a bad one, and is slow on long cells.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from lexarray import _core
from lexarray.files.source import BOM, MAX_LINE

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


def split_rows(batches: Iterable[list[str]], dialect: Dialect, first: int = 1) -> Iterator[NumberedRows]:
    splitter = _Splitter(iter(batches), dialect)
    native = _core.CellSplitter(ord(dialect.delimiter), dialect.quotes, dialect.strict)
    while lines := splitter.lines or next(splitter.batches, []):
        splitter.lines = lines
        rows: NumberedRows = []
        at, end = 0, len(lines)
        while (at := at if dialect.spaced or dialect.escape else native.add_rows(lines, at, end, first, rows)) < end:
            cells, after = splitter.row(at)
            rows.append((first + at, cells))
            at = after
        splitter.lines, first = lines[at:], first + at
        yield rows


class _Splitter:
    """Holds the lines of a batch, and of later ones if a cell runs into them."""

    def __init__(self, batches: Iterator[list[str]], dialect: Dialect) -> None:
        self.batches, self._dialect = batches, dialect
        self.lines: list[str] = []
        self._opening = re.compile(re.escape(dialect.delimiter) + (' *"' if dialect.spaced else '"')).search
        escape = re.escape(dialect.escape or "")
        self._inside = re.compile(f'(?:[^"{escape}]++|{escape}.?|"")*+' if escape else '[^"]*+(?:""[^"]*+)*+')
        self._escaped = re.compile(f'{escape}(["{escape}])|"(")') if escape else None
        self._read_in_vain = 0

    def row(self, at: int) -> tuple[list[str] | Broken, int]:
        """The row that starts at a line, and the line after it."""
        line = self.lines[at].removeprefix(BOM)
        if not line.rstrip("\r\n"):
            return [], at + 1
        cells, after = self._quoted(line, at) if self._dialect.quotes else (self._plain(line.rstrip("\r\n")), at + 1)
        if isinstance(cells, Broken):
            # Going back after each of many long bad rows would take quadratic time.
            self._read_in_vain += after - at - 1
            return cells, at + 1 if self._read_in_vain < 1_000_000 + 2 * len(self.lines) else after
        return Restart(cells) if len(line) < len(self.lines[at]) else cells, after

    def _plain(self, stretch: str) -> list[str]:
        cells = stretch.split(self._dialect.delimiter)
        if self._dialect.escape:
            cells = [cell.replace(self._dialect.escape + '"', '"') for cell in cells]
        return [cell.strip(" ") for cell in cells] if self._dialect.spaced else cells

    def _quoted(self, line: str, at: int) -> tuple[list[str] | Broken, int]:
        dialect, first, start = self._dialect, line, 0
        cells: list[str] = []
        while True:
            if not line.startswith('"', start):
                found = self._opening(line, start)
                stretch = line[start : found.start()] if found else line[start:].rstrip("\r\n")
                if dialect.strict and '"' in stretch:
                    return Broken(first), at + 1
                cells += self._plain(stretch)
                if found is None:
                    return cells, at + 1
                start = found.end() - 1
            pieces, size, start = [], 0, start + 1
            while (end := self._inside.match(line, start).end()) == len(line):  # type: ignore[union-attr]
                pieces.append(line[start:])
                at, size = at + 1, size + len(line) + 1
                if at == len(self.lines):
                    self.lines += next(self.batches, [])
                if at == len(self.lines) or size > MAX_LINE:
                    return Broken(first, never_closes=True), at
                line, start = self.lines[at], 0
            cell = dialect.ending.join([*pieces, line[start:end]]) if pieces else line[start:end]
            cells.append(self._escaped.sub(r"\1\2", cell) if self._escaped else cell.replace('""', '"'))
            if not line.startswith(dialect.delimiter, end + 1):
                return Broken(first) if line[end + 1 :].strip(" \r\n") else cells, at + 1
            start = end + 2
            while dialect.spaced and line.startswith(" ", start):
                start += 1
