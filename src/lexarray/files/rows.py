"""Turns the records of one file into batches of texts and labels."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from lexarray.base.errors import ReadError
from lexarray.files import cells
from lexarray.files.layout import Layout, Scan
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import ENCODING_HINT
from lexarray.files.stdin import StdinStream
from lexarray.words.arrow_column import ArrowColumn

TextBatch: TypeAlias = list[Any] | ArrowColumn  # texts or token lists

_MAY_BE_ENCODED = re.compile(r"\s*['\[({]")  # a label that is an escaped formula or a printed list
_UNDECODED = re.compile("[\udc80-\udcff]")  # what errors="surrogateescape" makes of invalid bytes


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a corpus. It unpacks as `text, label`.

    Attributes:
        text: The row's text, or from CoNLL its list of tokens.
        label: Its label, or None if it has none.
        source: The name of its file or folder.
        number: Where it starts there, counting from 1: the line in a text file, and otherwise the row.
        cells: All cells of the row, by column name.
    """

    text: Any
    label: Any
    source: str
    number: int
    cells: dict[str, Any]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.text, self.label))


class Batch(NamedTuple):
    """Consecutive rows, stored by column. `labels` and `cells` are empty unless they were requested."""

    source: str
    numbers: Sequence[int]
    texts: list[Any]  # strings, or token lists from CoNLL
    labels: list[Any]
    cells: list[dict[str, Any]]


def scan_batches(scan: Scan, layout: Layout, with_labels: bool) -> Iterator[Batch]:
    if with_labels and layout.columns.label_error:
        raise ReadError(layout.columns.label_error)
    for numbers, records in layout.records(scan):
        yield _as_batch(numbers, records, scan, layout, with_labels)


def scan_texts(scan: Scan, layout: Layout) -> Iterator[TextBatch]:
    """The texts of `scan_batches`, which some formats read faster by themselves."""
    checks_labels = scan.options.bad_rows == "skip" and layout.columns.label
    # The faster readers wait for large blocks, which would hold back the answers to a pipe.
    is_live = isinstance(scan.source, StdinStream)
    read = layout.records if layout.text_records is None or checks_labels or is_live else layout.text_records
    for part in read(scan):
        yield part if isinstance(part, ArrowColumn) else _as_batch(*part, scan, layout, with_labels=False).texts


def _as_batch(numbers: Sequence[int], records: list[Any], scan: Scan, layout: Layout, with_labels: bool) -> Batch:
    skips_bad_rows = scan.options.bad_rows == "skip"

    def convert(records: list[Any]) -> tuple[list[str], list[Any]]:
        texts = _texts(records, layout)
        # A row that is skipped for a bad label must also be skipped by a pass that wants only the texts.
        labels = _labels(records, layout, scan.options) if with_labels or skips_bad_rows else []
        if skips_bad_rows and any(map(_UNDECODED.search, map(_as_one_string, itertools.chain(texts, labels)))):
            raise cells.BadCellError(f"its bytes are not {scan.source.encoding.removesuffix('-sig')}. {ENCODING_HINT}")
        return texts, labels

    def is_good(number: int, record: Any) -> bool:
        try:
            convert([record])
        except cells.BadCellError as error:
            scan.bad_row(number, str(error))
            return False
        return True

    try:
        texts, labels = convert(records)
    except cells.BadCellError:
        good = list(map(is_good, numbers, records))
        numbers, records = list(itertools.compress(numbers, good)), list(itertools.compress(records, good))
        texts, labels = convert(records)
    return Batch(scan.source.name, numbers, texts, labels, _as_dicts(records, layout) if scan.with_cells else [])


def _as_one_string(value: Any) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else str(value)


def _texts(records: list[Any], layout: Layout) -> list[Any]:
    columns = [cells.get_column(records, path) for path in layout.columns.text]
    if layout.format == "conll":
        return columns[0]
    columns = [column if set(map(type, column)) == {str} else list(map(cells.as_text, column)) for column in columns]
    return columns[0] if len(columns) == 1 else [" ".join(filter(None, row)) for row in zip(*columns, strict=True)]


def _labels(records: list[Any], layout: Layout, options: ReadOptions) -> list[Any]:
    columns = [cells.get_column(records, path) for path in layout.columns.label.values()]
    if len(columns) > 1:
        names = list(map(cells.unescape_formula, layout.columns.label))
        return [cells.labels_from_indicators(names, row) for row in zip(*columns, strict=True)]
    if not columns:
        return [None] * len(records)
    (column,) = columns
    if layout.format == "conll":  # tags keep their order, their repeats and their spelling
        return column
    if layout.format == "kakaotalk" and options.label_separator is None:  # a nickname such as [1] is not a list
        return list(map(cells.normalize_label, column))
    if options.decodes_labels and layout.class_names is not None:
        column = [cells.class_name(cell, layout.class_names) for cell in column]
    is_text = set(map(type, column)) == {str}
    if options.decodes_labels and (not is_text or any(map(_MAY_BE_ENCODED.match, set(column)))):
        may_be_escaped = layout.format in ("csv", "xlsx")  # lexarray wrote it as CSV, and Excel may have saved it again
        column = list(map(cells.parse_printed_list, map(cells.unescape_formula, column) if may_be_escaped else column))
    elif is_text and options.label_separator is None:
        return list(map(cells.normalize_label, column))
    return [cells.as_label(cell, options.label_separator) for cell in column]


def _as_dicts(records: list[Any], layout: Layout) -> list[dict[str, Any]]:
    # A row of a sheet may be wider than the header.
    width = max((len(record) for record in records if isinstance(record, list)), default=0)
    names = [*layout.names, *(f"column {i}" for i in range(len(layout.names), width))]
    rows = (record if isinstance(record, dict | list) else [record] for record in records)
    return [row if isinstance(row, dict) else dict(zip(names, row, strict=False)) for row in rows]
