"""Reads Parquet files of texts."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from lexarray.files.arrow import pyarrow
from lexarray.files.layout import CellPath, Layout, Records, Skipped, choose_columns
from lexarray.files.request import ReadOptions
from lexarray.files.source import Source


def parquet_layout(source: Source, request: ReadOptions) -> Layout:
    with open_parquet(source) as file:
        schema = file.schema_arrow
        own = [field for field in schema if not field.name.startswith("__index_level_")]
        fields = [(field.name, (field.name,)) for field in own] + [pair for field in own for pair in _inside(field)]
        # Only for messages, so the cost of reading it waits for one.
        sample = (row for batch in file.iter_batches(4) for row in _records(batch))
        columns = choose_columns(fields, request, source, sample)
    wanted = list({steps[0]: None for steps in [*columns.text, *columns.label.values()]})

    def records(source: Source, skipped: Skipped, with_cells: bool) -> Iterator[Records]:
        first = 1
        with open_parquet(source) as file:
            for batch in file.iter_batches(1024, columns=None if with_cells else wanted, use_threads=False):
                yield range(first, first + len(batch)), _records(batch)
                first += len(batch)

    names = _class_names(schema, *columns.label.values()) if len(columns.label) == 1 else None
    return Layout("parquet", columns, records, schema.names, "row", names)


def _class_names(schema: Any, steps: CellPath) -> list[str] | None:
    """Hugging Face's datasets store a label's number in the column, and its name in the metadata."""

    def item_of(feature: Any) -> Any:
        return feature[0] if isinstance(feature, list) else feature.get("feature", feature)

    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for step in steps:
            feature = item_of(feature[step])
        return list(map(str, feature["names"])) if feature["_type"] == "ClassLabel" else None
    except (TypeError, LookupError, ValueError, AttributeError, RecursionError):  # no such metadata
        return None


def _records(batch: Any) -> list[dict[str, Any]]:
    """Times that Python's types cannot hold, for their year or their nanoseconds, become text."""
    columns = []
    for column in batch.columns:
        try:
            columns.append((_with_times_as_text(column) if "time64[ns]" in str(column.type) else column).to_pylist())
        except UnicodeError:
            raise
        except (OverflowError, ValueError):
            columns.append(_with_times_as_text(column).to_pylist())
    names = batch.schema.names
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _with_times_as_text(column: Any) -> Any:
    pa = pyarrow()

    def converted(kind: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(converted(field.type)) for field in kind])
        if pa.types.is_map(kind):
            return pa.map_(converted(kind.key_type), converted(kind.item_type))
        if hasattr(kind, "value_field"):
            return pa.large_list(converted(kind.value_type))
        return pa.string() if pa.types.is_temporal(kind) else kind

    return column.cast(converted(column.type))


def _inside(field: Any, outer: CellPath = ()) -> Iterator[tuple[str, CellPath]]:
    steps = *outer, field.name
    for inner in getattr(field.type, "fields", ()):
        yield ".".join((*steps, inner.name)), (*steps, inner.name)
        yield from _inside(inner, steps)


@contextlib.contextmanager
def open_parquet(source: Source, **options: Any) -> Iterator[Any]:
    pa = pyarrow()
    with source.binary() as (stream, _):
        try:
            with pa.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, **options) as file:
                yield file
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            problem = f"this is not a readable Parquet file of texts ({error}). Copy or write it again."
            raise source.error(problem) from None
