"""Reads JSON and JSON Lines: finds the records in the file, and their text and label fields."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from lexarray.base.csv_parser import NumberedRows
from lexarray.base.options import short_repr
from lexarray.files.cells import ABSENT, get_column
from lexarray.files.detection.heuristics import HEAD_ROWS, sample_rows
from lexarray.files.formats.json_nested import Unnest, are_objects, find_nested_table, find_path
from lexarray.files.formats.json_parser import is_json_lines, parse_json_field, parse_json_lines, parse_json_stream
from lexarray.files.formats.tabular import RowParser, table_layout
from lexarray.files.layout import CellPath, Columns, Layout, Records, Scan, ambiguity_error, choose_columns
from lexarray.files.read_options import ReadOptions, fold_name
from lexarray.files.source import Source
from lexarray.words.arrow_column import ArrowColumn


def json_layout(source: Source, options: ReadOptions) -> Layout:
    def values(parse: RowParser) -> Iterator[tuple[int, Any]]:
        return itertools.chain.from_iterable(parse(Scan(source, options)))

    parse: RowParser = parse_json_lines if is_json_lines(source) else parse_json_stream
    head = list(itertools.islice(values(parse), HEAD_ROWS))
    if any(isinstance(value, list) and value and are_objects(value) for _, value in head):  # concatenated arrays
        parse = parse_json_stream
        head = list(itertools.islice(values(parse), HEAD_ROWS))
    format = "jsonl" if parse is parse_json_lines else "json"
    sample = [value for _, value in head]
    if not any(isinstance(value, dict | list) for value in sample):
        if not sample or (options.text in ((), (0,)) and not options.label):
            return Layout(format, Columns([()], {}), partial(_records, parse, []))
        raise ambiguity_error(source, "it contains single values, not columns", sample, "Leave out --text and --label.")
    if not any(isinstance(value, dict) for value in sample):
        rows = sample_rows((number, value) for number, value in head if isinstance(value, list))
        return table_layout("json", partial(_only_of_type, list, parse), rows, options, source)

    sample = [value for value in sample if isinstance(value, dict)]
    if (nested := find_nested_table(sample, options, source)) is not None:
        options, format, parse = nested.options, "json", partial(_unnested, nested.unnest, parse)
        sample = [value for _, value in itertools.islice(values(parse), HEAD_ROWS) if isinstance(value, dict)]
    for name in options.names:  # a field may first appear far down
        if find_path(name, sample) is None:
            later = (value for _, value in values(parse) if isinstance(value, dict) and find_path(name, [value]))
            sample += itertools.islice(later, 1)
    fields = _fields(sample, options)
    columns = choose_columns(fields, options, source, sample)
    names = [name for name, path in fields if len(path) == 1]
    layout = Layout(format, columns, partial(_objects, parse, columns.text), names)
    is_one_field = len(columns.text) == len(columns.text[0]) == 1
    if format == "jsonl" and is_one_field and source.encoding == "utf-8-sig" and source.line_ending() == "\n":
        return layout._replace(text_records=partial(_text_records, columns.text[0][0]))
    return layout


def _objects(parse: RowParser, text_paths: list[CellPath], scan: Scan) -> Iterator[Records]:
    return _records(partial(_only_of_type, dict, parse), text_paths, scan)


def _text_records(key: str, scan: Scan) -> Iterator[Records | ArrowColumn]:
    for part in parse_json_field(key, scan):
        if isinstance(part, ArrowColumn):
            yield part
        else:
            yield from _objects(partial(_just, part), [(key,)], scan)


def _just(values: NumberedRows, scan: Scan) -> Iterator[NumberedRows]:
    yield values


def _fields(sample: list[dict[str, Any]], options: ReadOptions) -> list[tuple[str, CellPath]]:
    """The name and path of each top-level field, and then of each nested field that was requested."""
    keys: list[str] = []
    known: set[str] = set()
    for record in sample:
        new_keys = [key for key in record if fold_name(key) not in known]
        keys += new_keys
        known.update(map(fold_name, new_keys))
    nested = {name: find_path(name, sample) for name in options.names - known}
    return [*((key, (key,)) for key in keys), *((name, path) for name, path in nested.items() if path)]


def _unnested(unnest: Unnest, parse: RowParser, scan: Scan) -> Iterator[NumberedRows]:
    values = itertools.chain.from_iterable(parse(scan))
    records = ((n, record) for n, value in values for record in (unnest(value) if isinstance(value, dict) else [value]))
    return iter(lambda: list(itertools.islice(records, 1000)), [])


def _only_of_type(kind: type, parse: RowParser, scan: Scan) -> Iterator[NumberedRows]:
    """Reports the values of any other type as bad rows."""
    for values in parse(scan):
        others = [(number, value) for number, value in values if not isinstance(value, kind)]
        for number, value in others:
            scan.bad_row(number, f"{short_repr(value)} is not a record like the others. Correct or remove it.")
        yield [pair for pair in values if isinstance(pair[1], kind)] if others else values


def _records(parse: RowParser, text_paths: list[CellPath], scan: Scan) -> Iterator[Records]:
    for values in parse(scan):
        records = [value for _, value in values]
        if len(text_paths) == 1:
            n_absent = get_column(records, text_paths[0]).count(ABSENT)
            scan.skipped["read {:,} record(s) without the text field as empty"] += n_absent
        yield [number for number, _ in values], records
