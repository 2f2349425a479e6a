"""From the records of a JSON file to texts and labels."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from lexarray.base.options import shown
from lexarray.files.json_values import Number, line_values, stream_values
from lexarray.files.request import Request, Row, folded
from lexarray.files.source import Source

_ABSENT = object()


def json_rows(source: Source, request: Request) -> Iterator[Row]:
    start = source.head().lstrip()
    rows_are_lists = isinstance(request.text, int) and not re.match(r"\[\s*[\[{]", start)
    is_array = start.startswith("[") and not rows_are_lists
    spans_lines = is_array or re.match(r"{\s*\n", start)
    records = stream_values(source, is_array) if spans_lines else line_values(source)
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
    if isinstance(cell, Number):
        return json.loads(cell) if len(cell) < 19 else str(cell)
    return None if cell is _ABSENT else json.dumps(cell) if isinstance(cell, list | dict) else cell
