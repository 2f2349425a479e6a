"""The values of a JSON file, one at a time, each with the line that it starts on."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from lexarray.files.source import MAX_LINE, ReadError, Source


class Number(str):
    """A JSON number as it was typed, so that a text of 1e5 does not become 100000.0."""


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False)
_NOT_BLANK = re.compile(r"\S")


def line_values(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(source.lines(), 1):
        if not line.isspace():
            try:
                # Files that were joined keep their byte-order marks.
                yield number, _DECODER.decode(line.lstrip("\ufeff"))
            except (json.JSONDecodeError, RecursionError) as error:
                raise _invalid(source, number, error) from None


def stream_values(source: Source, in_array: bool) -> Iterator[tuple[int, Any]]:
    """The items of one array, or values that follow each other."""
    with source.text() as file:
        cursor = _Cursor(file, source)
        if in_array:
            cursor.skip("[")
        while cursor.peek() not in ("", "]"):
            yield cursor.line, cursor.value()
            if in_array and not cursor.skip(","):
                break
        if (in_array and not cursor.skip("]")) or cursor.peek():
            raise source.error("the JSON is cut off, lacks a comma, or goes on past its end. Correct it.", cursor.line)


class _Cursor:
    """A place in a file, of which only about one value is held."""

    def __init__(self, file: IO[str], source: Source) -> None:
        self._file, self._source = file, source
        self._buffer, self._at, self.line = "", 0, 1

    def peek(self) -> str:
        """Moves to the next character that is not blank, and gives it. At the end it is empty."""
        while (found := _NOT_BLANK.search(self._buffer, self._at)) is None:
            self._advance(len(self._buffer) - self._at)
            if not self._refill():
                return ""
        self._advance(found.start() - self._at)
        return found[0]

    def skip(self, char: str) -> bool:
        """Moves past `char` if it comes next."""
        if found := self.peek() == char:
            self._advance(1)
        return found

    def value(self) -> Any:
        while True:
            try:
                item, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                failed_line = self.line + self._buffer.count("\n", self._at, error.pos)
                may_go_on = error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated")
                if not (may_go_on and self._refill()):
                    raise _invalid(self._source, failed_line, error) from None
            except RecursionError as error:
                raise _invalid(self._source, self.line, error) from None
            else:
                size = end - self._at
                if end < len(self._buffer) - 2 or not self._refill():  # a number might go on
                    self._advance(size)
                    return item

    def _advance(self, size: int) -> None:
        self.line += self._buffer.count("\n", self._at, self._at + size)
        self._at += size

    def _refill(self) -> bool:
        held = self._buffer[self._at :]
        if len(held) > MAX_LINE:
            problem = f"an item is malformed, or longer than the limit of {MAX_LINE:,} characters."
            raise self._source.error(problem, self.line)
        more = self._file.read(max(1 << 16, min(len(held), MAX_LINE // 4)))
        self._buffer, self._at = held + more, 0
        return bool(more)


def _invalid(source: Source, line: int, error: Exception) -> ReadError:
    problem = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
    return source.error(f"this is not valid JSON ({problem}). Correct or remove it.", line)
