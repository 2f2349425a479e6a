"""The values of a JSON file, some at a time, each with the line that it starts on."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lexarray.base.csv_parser import BOM, MAX_LINE, NumberedRows
from lexarray.files.cells import FormattedNumber
from lexarray.files.layout import Skipped
from lexarray.files.source import Source

_DECODER = json.JSONDecoder(parse_float=FormattedNumber.of, parse_constant=lambda _: None, strict=False)
_NOT_BLANK = re.compile(r"[^\s\ufeff]")


def is_json_lines(source: Source) -> bool:
    """Whether values end with their lines. Otherwise the file is one array, or has values that span lines."""
    if (start := source.start(1).lstrip()).count("\n") < 2:
        start = source.start(1 << 20).lstrip()
    first, _, rest = start.partition(source.ending())
    if not rest.strip():
        return not start.startswith("[")
    try:
        _DECODER.decode(first)
    except (ValueError, RecursionError) as error:
        # A first line that is bad in itself may be followed by good ones.
        is_unfinished = getattr(error, "pos", 0) >= len(first.rstrip())
        return not start.startswith("[") and (
            not is_unfinished or bool(re.match(r'{"[^\n]*}\s*?(\n|\Z)', rest)) > first.rstrip().endswith(("[", ","))
        )
    return True


def parse_json_lines(source: Source, skipped: Skipped) -> Iterator[NumberedRows]:
    first = 1
    for lines in source.lines():
        values = []
        for number, line in enumerate(lines, first):
            # Files that were joined keep their byte-order marks.
            if line := line.strip().removeprefix(BOM):
                try:
                    value, end = _DECODER.raw_decode(line)
                    if end < len(line):
                        raise json.JSONDecodeError("Extra data", line, end)
                    values.append((number, value))
                except (ValueError, RecursionError) as error:
                    skipped.bad_row(number, _invalid(error))
        first += len(lines)
        yield values


def parse_json_stream(source: Source, skipped: Skipped) -> Iterator[NumberedRows]:
    """Values that follow each other, with an array giving its items."""
    cursor = _Cursor(source)
    values: NumberedRows = []
    for value in cursor.items():
        values.append(value)
        if len(values) == 100:
            yield values
            values = []
    yield values


class _Cursor:
    """A place in a file, of which only about one value is held."""

    def __init__(self, source: Source) -> None:
        self._chunks, self._source = source.chunks(), source
        self._buffer, self._at, self._line = "", 0, 1

    def items(self) -> Iterator[tuple[int, Any]]:
        while self._peek():
            if not self._skip("["):
                yield self._line, self._value()
                continue
            while self._peek() not in ("", "]"):
                yield self._line, self._value()
                if not self._skip(","):
                    break
            if not self._skip("]"):
                raise self._source.error("the JSON is cut off, or lacks a comma. Correct it.", self._line)

    def _peek(self) -> str:
        """Moves to the next character that is not blank, and gives it. At the end it is empty."""
        while (found := _NOT_BLANK.search(self._buffer, self._at)) is None:
            self._advance(len(self._buffer) - self._at)
            if not self._refill():
                return ""
        self._advance(found.start() - self._at)
        return found[0]

    def _skip(self, char: str) -> bool:
        """Moves past `char` if it comes next."""
        if found := self._peek() == char:
            self._advance(1)
        return found

    def _value(self) -> Any:
        while True:
            try:
                item, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                failed_line = self._line + self._buffer.count("\n", self._at, error.pos)
                may_go_on = error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated")
                if not (may_go_on and self._refill()):
                    raise self._source.error(_invalid(error), failed_line) from None
            except (ValueError, RecursionError) as error:
                raise self._source.error(_invalid(error), self._line) from None
            else:
                size = end - self._at
                if end < len(self._buffer) - 2 or not self._refill():  # a number might go on
                    self._advance(size)
                    return item

    def _advance(self, size: int) -> None:
        self._line += self._buffer.count("\n", self._at, self._at + size)
        self._at += size

    def _refill(self) -> bool:
        held = self._buffer[self._at :]
        if len(held) > MAX_LINE:
            problem = f"an item is malformed, or longer than the limit of {MAX_LINE:,} characters."
            raise self._source.error(problem, self._line)
        more, wanted = [], min(len(held), MAX_LINE // 4) + 1
        while wanted > 0 and (chunk := next(self._chunks, None)) is not None:
            more.append(chunk)
            wanted -= len(chunk)
        self._buffer, self._at = "".join([held, *more]), 0
        return any(more)


def _invalid(error: Exception) -> str:
    problem = "nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", "too many digits")
    return f"this is not valid JSON ({problem}). Correct or remove it."
