"""Where the records of a JSON file are, and which of their fields are meant."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from lexarray.base.csv_parser import NumberedRows
from lexarray.base.options import short_repr
from lexarray.files.cells import ABSENT, get_column
from lexarray.files.detection.heuristics import HEAD_ROWS, sample_rows
from lexarray.files.formats.json_nested import Unfolder, are_objects, find_nested_table, find_path
from lexarray.files.formats.json_parser import is_json_lines, parse_json_lines, parse_json_stream
from lexarray.files.formats.tabular import RowParser, table_layout
from lexarray.files.layout import CellPath, Columns, Layout, Records, Skipped, ambiguity_error, choose_columns
from lexarray.files.request import ReadOptions, folded
from lexarray.files.source import Source


def json_layout(source: Source, request: ReadOptions) -> Layout:
    read: RowParser = parse_json_lines if is_json_lines(source) else parse_json_stream
    format = "jsonl" if read is parse_json_lines else "json"

    def values() -> Iterator[tuple[int, Any]]:
        return itertools.chain.from_iterable(read(source, Skipped(source, "line", request.bad_rows)))

    head = list(itertools.islice(values(), HEAD_ROWS))
    if any(isinstance(value, list) and value and are_objects(value) for _, value in head):  # arrays, joined
        read, format = parse_json_stream, "json"
        head = list(itertools.islice(values(), HEAD_ROWS))
    sample = [value for _, value in head]
    if not any(isinstance(value, dict | list) for value in sample):
        if not sample or (request.text in ((), (0,)) and not request.label):
            return Layout(format, Columns([()], {}), functools.partial(_records, read, None, []))
        raise ambiguity_error(source, "it holds bare values, not columns", sample, "Leave out --text and --label.")
    if not any(isinstance(value, dict) for value in sample):
        rows = sample_rows((number, value) for number, value in head if isinstance(value, list))
        return table_layout("json", functools.partial(_only, list, read), rows, request, source)

    sample = [value for value in sample if isinstance(value, dict)]
    if (inner := find_nested_table(sample, request, source)) is not None:
        request, format, read = inner.request, "json", functools.partial(_unfolded, inner.unfold, read)
        sample = [value for _, value in itertools.islice(values(), HEAD_ROWS) if isinstance(value, dict)]
    for name in request.names:  # a field may first appear far down
        if find_path(name, sample) is None:
            later = (value for _, value in values() if isinstance(value, dict) and find_path(name, [value]))
            sample += itertools.islice(later, 1)
    fields = _fields(sample, request)
    columns = choose_columns(fields, request, source, sample)
    names = [name for name, steps in fields if len(steps) == 1]
    return Layout(format, columns, functools.partial(_records, read, dict, columns.text), names)


def _fields(sample: list[dict[str, Any]], request: ReadOptions) -> list[tuple[str, CellPath]]:
    """The records' own fields, then the nested ones that were asked for."""
    keys = dict(sample[0]) if sample else {}
    known = set(map(folded, keys))
    for record in sample[1:]:
        keys |= (new := {key: None for key in record if key not in keys and folded(key) not in known})
        known.update(map(folded, new))
    nested = {name: find_path(name, sample) for name in request.names - known}
    return [*((key, (key,)) for key in keys), *((name, steps) for name, steps in nested.items() if steps)]


def _unfolded(unfold: Unfolder, read: RowParser, source: Source, skipped: Skipped) -> Iterator[NumberedRows]:
    records = (
        (number, record)
        for values in read(source, skipped)
        for number, value in values
        for record in (unfold(value) if isinstance(value, dict) else [value])
    )
    return iter(lambda: list(itertools.islice(records, 1000)), [])


def _only(kind: type, read: RowParser, source: Source, skipped: Skipped) -> Iterator[NumberedRows]:
    for values in read(source, skipped):
        if strays := [(number, value) for number, value in values if not isinstance(value, kind)]:
            for number, value in strays:
                skipped.bad_row(number, f"{short_repr(value)} is not a record like the others. Correct or remove it.")
            values = [pair for pair in values if isinstance(pair[1], kind)]
        yield values


def _records(
    read: RowParser, kind: type | None, texts: list[CellPath], source: Source, skipped: Skipped, with_cells: bool
) -> Iterator[Records]:
    for values in _only(kind, read, source, skipped) if kind else read(source, skipped):
        records = [value for _, value in values]
        for steps in texts if len(texts) == 1 else ():
            skipped.counts["read {:,} record(s) without the text field as empty"] += get_column(records, steps).count(
                ABSENT
            )
        yield [number for number, _ in values], records
