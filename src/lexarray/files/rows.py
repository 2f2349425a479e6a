"""The rows of one file, once its layout is known."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lexarray.base.errors import ReadError
from lexarray.files import cells
from lexarray.files.layout import Layout, Skipped
from lexarray.files.request import ReadOptions
from lexarray.files.source import ENCODING_HINT, Source

_MAY_BE_ENCODED = re.compile(r"\s*['\[({]")  # a label that has a formula guard, or is a printed list
_SHEETS = "csv", "xlsx"  # which a guarded file may have been saved as
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Row:
    """One text with all that its file says about it. It unpacks as `text, label`.

    Attributes:
        label: None if it has none.
        source: the name of the file or folder.
        number: where it starts there, from 1: a line of a text file, and otherwise a row.
        cells: every cell of the row, by the name of its column.
    """

    text: str
    label: Any
    source: str
    number: int
    cells: dict[str, Any]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.text, self.label))


class Batch(NamedTuple):
    """Some rows, as columns. Labels and cells are empty unless they were asked for."""

    source: str
    numbers: Sequence[int]
    texts: list[str]
    labels: list[Any]
    cells: list[dict[str, Any]]


def batches(
    source: Source, layout: Layout, request: ReadOptions, skipped: Skipped, with_labels: bool, with_cells: bool
) -> Iterator[Batch]:
    if with_labels and layout.columns.doubt:
        raise ReadError(layout.columns.doubt)
    is_lenient, kept = request.bad_rows == "skip", 0

    def read(records: list[Any]) -> tuple[list[str], list[Any]]:
        # A row that is skipped for its label must be missing from every reading.
        texts, labels = _texts(records, layout), _labels(records, layout, request) if with_labels or is_lenient else []
        if is_lenient and any(map(_UNDECODED.search, itertools.chain(texts, map(str, labels)))):
            raise cells.BadCellError(f"its bytes are not {source.encoding.removesuffix('-sig')}. {ENCODING_HINT}")
        return texts, labels

    def is_good(number: int, record: Any) -> bool:
        try:
            return bool(read([record]))
        except cells.BadCellError as error:
            skipped.bad_row(number, str(error))
            return False

    for numbers, records in layout.records(source, skipped, with_cells):
        try:
            texts, labels = read(records)
        except cells.BadCellError:
            good = list(map(is_good, numbers, records))
            numbers, records = list(itertools.compress(numbers, good)), list(itertools.compress(records, good))
            texts, labels = read(records)
        kept += len(texts)
        yield Batch(source.name, numbers, texts, labels, _named(records, layout.names) if with_cells else [])
    if skipped.bad and not kept:
        raise ReadError(f"Every row is bad. {min(skipped.bad)[1]}")


def _texts(records: list[Any], layout: Layout) -> list[str]:
    parts = [cells.get_column(records, steps) for steps in layout.columns.text]
    parts = [part if set(map(type, part)) == {str} else list(map(cells.as_text, part)) for part in parts]
    return parts[0] if len(parts) == 1 else [" ".join(filter(None, row)) for row in zip(*parts, strict=True)]


def _labels(records: list[Any], layout: Layout, request: ReadOptions) -> list[Any]:
    parts = [cells.get_column(records, steps) for steps in layout.columns.label.values()]
    if len(parts) > 1:
        names = list(map(cells.unguarded, layout.columns.label))
        return [cells.labels_from_indicators(names, row) for row in zip(*parts, strict=True)]
    if not parts:
        return [None] * len(records)
    (found,) = parts
    if request.decodes_labels and layout.class_names is not None:
        found = [cells.class_name(cell, layout.class_names) for cell in found]
    is_text = set(map(type, found)) == {str}
    if request.decodes_labels and (not is_text or any(map(_MAY_BE_ENCODED.match, set(found)))):
        found = list(map(cells.parse_printed_list, map(cells.unguarded, found) if layout.format in _SHEETS else found))
    elif is_text and request.label_separator is None:
        return list(map(cells.spelled_label, found))
    return [cells.as_label(cell, request.label_separator) for cell in found]


def _named(records: list[Any], names: Sequence[str]) -> list[dict[str, Any]]:
    # A row of a sheet may run past the header.
    widest = max((len(record) for record in records if isinstance(record, list)), default=0)
    names = [*names, *(f"column {at}" for at in range(len(names), widest))]
    return [
        record
        if isinstance(record, dict)
        else dict(zip(names, record if isinstance(record, list) else [record], strict=False))
        for record in records
    ]
