"""JSON Lines and JSON arrays."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from lexarray.base.options import shown
from lexarray.files.request import Request, Row, folded
from lexarray.files.source import MAX_LINE, Source


class _Number(str):
    """A JSON number as it was typed, so that a text of 1e5 does not become 100000.0."""


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=lambda _: None, strict=False)
_BLANK = re.compile(r"\s*")
_ABSENT = object()


def json_rows(source: Source, request: Request) -> Iterator[Row]:
    start = source.head().lstrip()
    rows_are_lists = isinstance(request.text, int) and not re.match(r"\[\s*[\[{]", start)
    is_array = start.startswith("[") and not rows_are_lists
    records = (
        _stream(source, True) if is_array else _stream(source, False) if re.match(r"{\s*\n", start) else _lines(source)
    )
    head = list(itertools.islice(records, 100))
    sample = [record for _, record in head]
    if all(isinstance(record, str | None) for record in sample) and request.text in (None, 0) and request.label is None:
        for line, record in itertools.chain(head, records):
            yield _text(record, source, line), None
        return
    if not sample:
        return

    # Keys that differ only in case are one column, unless a record holds both.
    keys: dict[str, Any] = dict(_cells(sample[0]))
    for record in sample[1:]:
        known = set(map(folded, keys))
        keys |= {key: None for key in _cells(record) if folded(key) not in known}
    names = list(keys)
    text, label = request.choose(names, source, sample)
    for line, record in itertools.chain(head, records):
        cells = _cells(record)
        if (found := _cell(cells, names[text])) is _ABSENT:
            raise source.error(
                f"{shown(record)} has no {shown(names[text])}. Add it; for an empty text, as null.", line
            )
        yield _text(found, source, line), None if label is None else _label(_cell(cells, names[label]))


def _cells(record: Any) -> dict[str, Any]:
    if isinstance(record, list):
        return {f"column {at}": cell for at, cell in enumerate(record)}
    return record if isinstance(record, dict) else {}


def _cell(cells: dict[str, Any], name: str) -> Any:
    if name in cells:
        return cells[name]
    return next((cell for key, cell in cells.items() if folded(key) == folded(name)), _ABSENT)


def _text(cell: Any, source: Source, line: int) -> str:
    if isinstance(cell, list | dict):
        raise source.error(f"the text is {shown(cell)}, not a string. Choose a field that holds one with --text.", line)
    return "" if cell is None else json.dumps(cell) if isinstance(cell, bool) else str(cell)


def _label(cell: Any) -> Any:
    if isinstance(cell, _Number):
        return json.loads(cell) if len(cell) < 19 else str(cell)
    return None if cell is _ABSENT else json.dumps(cell) if isinstance(cell, list | dict) else cell


def _invalid(source: Source, line: int, error: Exception) -> Exception:
    problem = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
    return source.error(f"this is not valid JSON ({problem}). Correct or remove it.", line)


def _lines(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(source.lines(), 1):
        if not line.isspace():
            try:
                # Files that were joined keep their byte-order marks.
                yield number, _DECODER.decode(line.lstrip("\ufeff"))
            except (json.JSONDecodeError, RecursionError) as error:
                raise _invalid(source, number, error) from None


def _stream(source: Source, in_array: bool) -> Iterator[tuple[int, Any]]:
    """The items of one array, or values that follow each other, holding only one item at a time."""
    with source.text() as file:
        buffer, at, line = "", 0, 1

        def refill() -> bool:
            nonlocal buffer, at
            if len(buffer) - at > MAX_LINE:
                raise source.error(f"an item is malformed, or longer than the limit of {MAX_LINE:,} characters.", line)
            more = file.read(max(1 << 16, min(len(buffer) - at, MAX_LINE // 4)))
            buffer, at = buffer[at:] + more, 0
            return bool(more)

        def advance(to: int) -> None:
            nonlocal at, line
            at, line = to, line + buffer.count("\n", at, to)

        def peek() -> str:
            while True:
                advance(_BLANK.match(buffer, at).end())  # type: ignore[union-attr]
                if at < len(buffer) or not refill():
                    return buffer[at : at + 1]

        def value() -> Any:
            while True:
                try:
                    item, end = _DECODER.raw_decode(buffer, at)
                except json.JSONDecodeError as error:
                    failed_line = line + buffer.count("\n", at, error.pos)
                    may_go_on = error.pos > len(buffer) - 16 or error.msg.startswith("Unterminated")
                    if not (may_go_on and refill()):
                        raise _invalid(source, failed_line, error) from None
                except RecursionError as error:
                    raise _invalid(source, line, error) from None
                else:
                    size = end - at
                    if end < len(buffer) - 2 or not refill():  # a number might go on
                        advance(at + size)
                        return item

        if in_array:
            peek()
            advance(at + 1)
        while peek() not in ("", "]"):
            yield line, value()
            if in_array and peek() == ",":
                advance(at + 1)
            elif in_array and peek() != "]":
                break
        closed = peek() == ("]" if in_array else "")
        advance(min(at + 1, len(buffer)))
        if not closed or peek():
            raise source.error("the JSON is cut off, lacks a comma, or goes on past its end. Correct it.", line)
