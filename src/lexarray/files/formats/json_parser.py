"""Parses JSON and JSON Lines into batches of values, each with the number of the line that it starts on."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.base.csv_parser import BOM, MAX_LINE, NumberedRows
from lexarray.files.cells import FormattedNumber
from lexarray.files.layout import Scan
from lexarray.files.source import Source, read_at_least
from lexarray.words.arrow_column import ArrowChunk, ArrowColumn

_DECODER = json.JSONDecoder(parse_float=FormattedNumber.of, parse_constant=lambda _: None, strict=False)
_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_BLOCK_SIZE = 1 << 22  # bytes that the core reads at a time
_SLOW_SIZE = 1 << 14  # bytes that Python parses after the core has stopped, since unusual lines often come together


def is_json_lines(source: Source) -> bool:
    """Whether each line is one value. Otherwise the file is an array, or has values that span several lines."""
    if (start := source.start(1).lstrip()).count("\n") < 2:
        start = source.start(1 << 20).lstrip()
    first, _, rest = start.partition(source.line_ending())
    if not rest.strip():
        return not start.startswith("[")
    try:
        _DECODER.decode(first)
    except (ValueError, RecursionError) as error:
        # A malformed first line may be followed by good ones.
        is_unfinished = getattr(error, "pos", 0) >= len(first.rstrip())
        is_next_a_record = bool(re.match(r'{"[^\n]*}\s*?(\n|\Z)', rest)) and not first.rstrip().endswith(("[", ","))
        return not start.startswith("[") and (not is_unfinished or is_next_a_record)
    return True


def parse_json_lines(scan: Scan, skip: int = 0) -> Iterator[NumberedRows]:
    first = skip + 1
    for lines in scan.source.lines(skip):
        yield _parse_lines(lines, first, scan)
        first += len(lines)


def _parse_lines(lines: list[str], first: int, scan: Scan) -> NumberedRows:
    values = []
    for number, line in enumerate(lines, first):
        # Concatenated files keep their byte-order marks.
        if line := line.strip().removeprefix(BOM):
            try:
                value, end = _DECODER.raw_decode(line)
                if end < len(line):
                    raise json.JSONDecodeError("Extra data", line, end)
                values.append((number, value))
            except (ValueError, RecursionError) as error:
                scan.bad_row(number, _invalid_message(error))
    return values


def parse_json_field(key: str, scan: Scan) -> Iterator[NumberedRows | ArrowColumn]:
    """Like `parse_json_lines` for a UTF-8 file, but runs of ordinary records become columns of their field `key`."""
    name, n_lines = key.encode(errors="surrogatepass"), 0
    with scan.source.open() as (file, _), contextlib.suppress(UnicodeDecodeError):
        while len(block := file.read(_BLOCK_SIZE) + file.readline(MAX_LINE)) < MAX_LINE:
            if not block:
                return
            start = 0
            while start < len(block):
                data, offsets, start, count = _core.read_json_field(block, start, name)
                n_lines += count
                if rows := range(len(offsets) - 1):
                    yield ArrowColumn([ArrowChunk(np.empty(0, np.uint8), offsets.view(np.uint8), 8, [data], rows)])
                if start < len(block):
                    end = block.find(b"\n", start + _SLOW_SIZE) + 1 or len(block)
                    text = block[start:end].decode("utf-8" if n_lines else "utf-8-sig", scan.source.errors)
                    lines = text.removesuffix("\n").split("\n")
                    yield _parse_lines(lines, n_lines + 1, scan)
                    start, n_lines = end, n_lines + len(lines)
    yield from parse_json_lines(scan, n_lines)  # it reports invalid bytes, and a line that is too long


def parse_json_stream(scan: Scan) -> Iterator[NumberedRows]:
    """Parses consecutive values, whatever their line breaks. A top-level array yields its items."""
    values = _StreamParser(scan.source).values()
    return iter(lambda: list(itertools.islice(values, 100)), [])


class _StreamParser:
    """An incremental parser, which keeps only about one value of the file in memory."""

    def __init__(self, source: Source) -> None:
        self._chunks, self._source = source.chunks(), source
        self._buffer, self._offset, self._line = "", 0, 1

    def values(self) -> Iterator[tuple[int, Any]]:
        while self._peek():
            if not self._accept("["):
                yield self._line, self._parse_value()
                continue
            while self._peek() not in ("", "]"):
                yield self._line, self._parse_value()
                if not self._accept(","):
                    break
            if not self._accept("]"):
                raise self._source.error("the JSON is cut off, or lacks a comma. Correct it.", self._line)

    def _peek(self) -> str:
        """Skips whitespace and returns the next character, or "" at the end of the file."""
        while (found := _NOT_BLANK.search(self._buffer, self._offset)) is None:
            self._advance(len(self._buffer) - self._offset)
            if not self._refill():
                return ""
        self._advance(found.start() - self._offset)
        return found[0]

    def _accept(self, char: str) -> bool:
        """Consumes `char` if it comes next."""
        if is_next := self._peek() == char:
            self._advance(1)
        return is_next

    def _parse_value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._offset)
            except json.JSONDecodeError as error:
                error_line = self._line + self._buffer.count("\n", self._offset, error.pos)
                may_be_truncated = error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated")
                if not (may_be_truncated and self._refill()):
                    raise self._source.error(_invalid_message(error), error_line) from None
            except (ValueError, RecursionError) as error:
                raise self._source.error(_invalid_message(error), self._line) from None
            else:
                size = end - self._offset
                if end < len(self._buffer) - 2 or not self._refill():  # a number might continue in the next chunk
                    self._advance(size)
                    return value

    def _advance(self, size: int) -> None:
        self._line += self._buffer.count("\n", self._offset, self._offset + size)
        self._offset += size

    def _refill(self) -> bool:
        """About doubles the unparsed part of the buffer. Returns False at the end of the file."""
        unparsed = self._buffer[self._offset :]
        if len(unparsed) > MAX_LINE:
            problem = f"an item is malformed, or longer than the limit of {MAX_LINE:,} characters."
            raise self._source.error(problem, self._line)
        self._buffer, self._offset = unparsed + read_at_least(self._chunks, min(len(unparsed), MAX_LINE // 4) + 1), 0
        return len(self._buffer) > len(unparsed)


def _invalid_message(error: Exception) -> str:
    problem = "nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", "too many digits")
    return f"this is not valid JSON ({problem}). Correct or remove it."
