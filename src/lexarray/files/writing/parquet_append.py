"""Copies Parquet files as Arrow batches, with columns appended. No value passes through a Python object."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lexarray.files.arrow import pyarrow
from lexarray.files.corpus import Corpus, reader_of
from lexarray.files.formats.parquet import open_parquet
from lexarray.files.source import Source

_BATCH_BYTES, _BATCH_ROWS = 1 << 26, 1 << 17  # larger row groups are split
_NANOSECOND_RANGE = 2**63 // 1000  # in microseconds


def shared_schema(sources: Iterable[Source]) -> Any:
    """With the first file's metadata. None if the files have columns of one name that no one type can hold."""
    pa = pyarrow()
    first, *others = (_schema(source) for source in sources)
    if all(map(first.equals, others)):
        return first
    try:
        unified = pa.unify_schemas([first, *others], promote_options="permissive")
    except pa.ArrowException:
        return None
    return pa.schema([field.with_nullable(True) for field in unified], unified.metadata)


def append_columns(
    corpus: Corpus, schema: Any, added: Any, cells_for: Callable[[list[str]], list[dict[str, Any]]], path: Path
) -> None:
    """Writes each row of the corpus, and the `added` schema's cells for its text."""
    pa = pyarrow()
    with open_parquet(reader_of(corpus).sources[0]) as first:
        metadata, has_int96 = first.metadata.metadata or {}, bool(_int96_columns(first))
    whole = pa.schema([*schema, *added], schema.metadata)
    with (
        path.open("wb") as file,
        pa.parquet.ParquetWriter(file, whole, use_deprecated_int96_timestamps=has_int96) as writer,
    ):
        # What other writers keep beside the schema.
        known = {b"ARROW:schema", *(schema.metadata or ())}
        writer.add_key_value_metadata({key: value for key, value in metadata.items() if key not in known})
        for part in corpus.parts():
            for batch, texts in _batches_with_texts(part):
                new = pa.RecordBatch.from_pylist(cells_for(texts), added)
                writer.write_batch(pa.RecordBatch.from_arrays([*_columns(batch, schema), *new.columns], schema=whole))


def _batches_with_texts(corpus: Corpus) -> Iterator[tuple[Any, list[str]]]:
    """For a corpus of one file. Rows that it skips are left out."""
    rows = itertools.chain.from_iterable(
        zip(one.numbers, one.texts, strict=True) for one in reader_of(corpus).batches()
    )
    row, first = next(rows, None), 1
    for batch in _batches(reader_of(corpus).sources[0]):
        kept, texts = [], []
        while row is not None and row[0] < first + len(batch):
            kept.append(row[0] - first)
            texts.append(row[1])
            row = next(rows, None)
        first += len(batch)
        if kept:
            yield batch if len(kept) == len(batch) else batch.take(kept), texts


def _batches(source: Source) -> Iterator[Any]:
    with open_parquet(source, coerce_int96_timestamp_unit=_int96_unit(source)) as file:
        for at in range(file.num_row_groups):
            group = file.metadata.row_group(at)
            size = int(np.clip(group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1), 1, _BATCH_ROWS))
            yield from file.iter_batches(size, row_groups=[at])


def _columns(batch: Any, schema: Any) -> list[Any]:
    """In the schema of all the files."""
    if batch.schema.equals(schema):
        return list(batch.columns)
    nulls, own = pyarrow().nulls, set(batch.schema.names)
    return [batch[one.name].cast(one.type) if one.name in own else nulls(len(batch), one.type) for one in schema]


def _schema(source: Source) -> Any:
    with open_parquet(source, coerce_int96_timestamp_unit=_int96_unit(source)) as file:
        return file.schema_arrow


def _int96_columns(file: Any) -> list[str]:
    return [column.path for column in file.schema if column.physical_type == "INT96"]


def _int96_unit(source: Source) -> str:
    """Spark's timestamps have nanoseconds and any year. As Arrow's nanoseconds, years after 2262 would wrap around."""
    pa = pyarrow()

    def fits(column: Any) -> bool:
        if pa.types.is_struct(column.type):
            return all(map(fits, column.flatten()))
        if pa.types.is_nested(column.type):
            return fits(column.values)
        if not pa.types.is_timestamp(column.type):
            return True
        return bool((np.abs(column.cast(pa.int64()).drop_null().to_numpy()) < _NANOSECOND_RANGE).all())

    with open_parquet(source, coerce_int96_timestamp_unit="us") as file:
        batches = file.iter_batches(columns=names) if (names := _int96_columns(file)) else ()
        return "ns" if all(fits(column) for batch in batches for column in batch.columns) else "us"
