"""Reads Parquet files."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from lexarray.files.arrow import pyarrow
from lexarray.files.cells import get_cell
from lexarray.files.layout import CellPath, Layout, Records, Scan, choose_columns
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Source


def parquet_layout(source: Source, options: ReadOptions) -> Layout:
    with open_parquet(source) as file:
        schema = file.schema_arrow
        top_level = [field for field in schema if not field.name.startswith("__index_level_")]
        paths = [(field.name,) for field in top_level] + [path for field in top_level for path in _nested_paths(field)]
        # Only error messages use the sample, so it is read lazily.
        sample = (row for batch in file.iter_batches(4) for row in _as_dicts(batch))
        columns = choose_columns([(".".join(path), path) for path in paths], options, source, sample)
        class_names = _class_names(schema, *columns.label.values()) if len(columns.label) == 1 else None
    needed = list(dict.fromkeys(path[0] for path in [*columns.text, *columns.label.values()]))

    def records(scan: Scan) -> Iterator[Records]:
        first = 1
        with open_parquet(scan.source) as file:
            for batch in file.iter_batches(1024, columns=None if scan.with_cells else needed, use_threads=False):
                yield range(first, first + len(batch)), _as_dicts(batch)
                first += len(batch)

    return Layout("parquet", columns, records, schema.names, "row", class_names)


@contextlib.contextmanager
def open_parquet(source: Source, **options: Any) -> Iterator[Any]:
    """Yields a ParquetFile, and turns PyArrow's errors within the context into ReadError."""
    pa = pyarrow()
    with source.open() as (stream, _):
        try:
            with pa.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, **options) as file:
                yield file
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise source.error(f"this is not a readable Parquet file ({error}). Copy or write it again.") from None


def json_metadata(schema: Any, key: bytes) -> Any:
    """Parses an entry of the schema's metadata. Returns None if it is missing or not JSON."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads((schema.metadata or {}).get(key, "null"))


def _class_names(schema: Any, path: CellPath) -> list[str] | None:
    """Hugging Face datasets store class numbers in the column, and the class names in the metadata."""
    feature = get_cell(json_metadata(schema, b"huggingface"), ["info", "features"])
    for step in path:
        feature = get_cell(feature, [step])
        # A list column describes its items as [item] or {"feature": item}.
        feature = feature.get("feature", feature) if isinstance(feature, dict) else get_cell(feature, [0])
    names = get_cell(feature, ["names"])
    return list(map(str, names)) if isinstance(names, list) and feature.get("_type") == "ClassLabel" else None


def _nested_paths(field: Any, parent: CellPath = ()) -> Iterator[CellPath]:
    for child in getattr(field.type, "fields", ()):
        yield *parent, field.name, child.name
        yield from _nested_paths(child, (*parent, field.name))


def _as_dicts(batch: Any) -> list[dict[str, Any]]:
    """Converts a batch to Python. Times whose year or nanoseconds Python cannot represent become strings."""
    columns, names = [], batch.schema.names
    for column in batch.columns:
        try:
            columns.append((_times_as_strings(column) if "time64[ns]" in str(column.type) else column).to_pylist())
        except (OverflowError, ValueError):
            columns.append(_times_as_strings(column).to_pylist())  # invalid UTF-8 raises again here
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _times_as_strings(column: Any) -> Any:
    pa = pyarrow()

    def convert(kind: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(convert(field.type)) for field in kind])
        if pa.types.is_map(kind):
            return pa.map_(convert(kind.key_type), convert(kind.item_type))
        if hasattr(kind, "value_field"):
            return pa.large_list(convert(kind.value_type))
        return pa.string() if pa.types.is_temporal(kind) else kind

    return column.cast(convert(column.type))
