"""The fields of `lexarray index`, and the filter that `lexarray search --where` makes of them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

import lexarray as lx
from lexarray.analysis.analyzer import AUTO_ANALYZER
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import Array
from lexarray.cli.arguments import decode_argument
from lexarray.cli.terminal import print_message, read_cells_with_progress
from lexarray.files.cells import as_text
from lexarray.files.corpus import reader_of
from lexarray.files.layout import Layout
from lexarray.files.read_options import fold_name
from lexarray.files.writing.tables import as_json
from lexarray.search.fields import Fields, concatenate_fields

PASSAGE_FIELDS = "document", "start", "end"


def read_with_fields(corpus: lx.Corpus, chosen: list[str]) -> tuple[list[Any], Fields]:
    """The texts, and the `chosen` columns or else all those that are not the texts."""
    reader, texts, parts = reader_of(corpus), [], []
    with read_cells_with_progress("Reading", corpus) as batches:
        for batch in batches:
            layout, names = reader.layout(reader.current), {name: None for cells in batch.cells for name in cells}
            own = set() if chosen else _text_columns(layout)
            kept = [] if layout.format == "conll" else [name for name in names if fold_name(name) not in own]
            texts += batch.texts
            parts.append(
                ({name: [as_json(cells.get(name)) for cells in batch.cells] for name in kept}, len(batch.texts))
            )
    fields = concatenate_fields(parts)
    if chosen and texts:
        return texts, {name: fields[name] for name in (_find_column("--field", name, fields) for name in chosen)}
    return texts, {name: values for name, values in fields.items() if not _is_unused(name, values)}


def _is_unused(name: str, values: list[Any]) -> bool:
    """Whether a column has neither a header nor a value, as after a separator at the end of each line."""
    return bool(re.fullmatch(r"column \d+", name)) and all(value in ("", None) for value in values)


def _text_columns(layout: Layout) -> set[str]:
    keys = [path[0] if path else "text" for path in layout.columns.text if len(path) < 2]
    return {fold_name(layout.names[key] if isinstance(key, int) else key) for key in keys}


def _find_column(flag: str, name: str, names: Iterable[str]) -> str:
    name, names = decode_argument(name), list(names)
    similar = [name] if name in names else [own for own in names if fold_name(own) == fold_name(name)]
    if len(similar) != 1:
        remedy = f"Choose one of {short_repr(names)}" if names else "There are none, so leave it out"
        raise InputError(f"{flag} names the column {short_repr(name)}, which is not one of the fields. {remedy}.")
    return similar[0]


def split_into_passages(
    texts: Any, fields: Fields, index: lx.Index, length: int, overlap: int, threads: int | None
) -> tuple[lx.Segments, Fields]:
    """Each passage gets its document's fields and number, and its span there. Numbers go on from those in the index."""
    parts = lx.passages(texts, lx.Encoder(AUTO_ANALYZER, buckets=1 << 10), length, overlap, threads=threads)
    earlier = index.fields_.get(PASSAGE_FIELDS[0], ()) if len(index) else ()
    first = 1 + max((number for number in earlier if type(number) is int), default=-1)
    result = dict(zip(PASSAGE_FIELDS, [(parts.rows + first).tolist(), *parts.spans.T.tolist()], strict=True))
    rows = parts.rows.tolist()
    for name, values in fields.items():
        while name in result:
            name = f"table_{name}"
        result[name] = [values[row] for row in rows]
    return parts, result


def where_mask(index: lx.Index, conditions: list[str]) -> Array | None:
    """A row must have one of the values that are given for each column. A list must contain one."""
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for condition in conditions:
        name, separator, value = condition.partition("=")
        if not separator:
            raise InputError(f"--where takes COLUMN=VALUE, such as product=tea, not {short_repr(condition)}.")
        wanted[_find_column("--where", name, index.fields_)].add(_comparable(decode_argument(value)))
    masks = []
    for name, values in wanted.items():
        cells = (cell if isinstance(cell, list) else [cell] for cell in index.fields_[name])
        masks.append(np.array([not values.isdisjoint(map(_comparable, items)) for items in cells], bool))
        if not masks[-1].any():
            print_message(f"Note: no row has {short_repr(sorted(values))} in the column {short_repr(name)}.")
    return np.logical_and.reduce(masks) if masks else None


def _comparable(cell: Any) -> str:
    """The same for a value in any file format: a workbook's 5.0 is a CSV file's 5."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = unicodedata.normalize("NFC", str(cell) if isinstance(cell, dict | list) else as_text(cell)).strip()
    return text.lower() if text.lower() in ("true", "false") else text
