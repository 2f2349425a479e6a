"""Copies Parquet files as Arrow batches and appends columns, so that no value is converted to a Python object."""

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
    """The union of the files' schemas, with the first file's metadata. None if a column has incompatible types."""
    pa = pyarrow()
    schemas = []
    for source in sources:
        with open_parquet(source, coerce_int96_timestamp_unit=_int96_unit(source)) as file:
            schemas.append(file.schema_arrow)
    if all(map(schemas[0].equals, schemas[1:])):
        return schemas[0]
    try:
        unified = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException:
        return None
    return pa.schema([field.with_nullable(True) for field in unified], unified.metadata)


def append_columns(corpus: Corpus, schema: Any, added: Any, cells_for: Callable[[list[str]], Any], path: Path) -> None:
    """Writes the corpus's rows in `schema`, each followed by the `added` columns that `cells_for(texts)` returns.

    A row for which it returns None is left out.
    """
    pa = pyarrow()
    with open_parquet(reader_of(corpus).sources[0]) as first:
        metadata, has_int96 = first.metadata.metadata or {}, bool(_int96_columns(first))
    combined = pa.schema([*schema, *added], schema.metadata)
    with (
        path.open("wb") as file,
        pa.parquet.ParquetWriter(file, combined, use_deprecated_int96_timestamps=has_int96) as writer,
    ):
        # Other writers keep some metadata outside the Arrow schema.
        in_schema = {b"ARROW:schema", *(schema.metadata or ())}
        writer.add_key_value_metadata({key: value for key, value in metadata.items() if key not in in_schema})
        for part in corpus.parts():
            for columns, texts in _columns_and_texts(part, schema):
                new = cells_for(texts)
                if len(kept := [cells for cells in new if cells is not None]) < len(new):
                    columns = [column.filter([cells is not None for cells in new]) for column in columns]
                new = pa.RecordBatch.from_pylist(kept, added)
                writer.write_batch(pa.RecordBatch.from_arrays([*columns, *new.columns], schema=combined))


def _columns_and_texts(corpus: Corpus, schema: Any) -> Iterator[tuple[list[Any], list[str]]]:
    """Yields the columns and the texts of each batch in a one-file corpus, without the rows that it skips."""
    source = reader_of(corpus).sources[0]
    rows = (row for batch in reader_of(corpus).batches() for row in zip(batch.numbers, batch.texts, strict=True))
    row, first = next(rows, None), 1
    for batch in _arrow_batches(source):
        kept, texts = [], []
        while row is not None and row[0] < first + len(batch):
            kept.append(row[0] - first)
            texts.append(row[1])
            row = next(rows, None)
        first += len(batch)
        if kept:
            yield _cast_columns(batch if len(kept) == len(batch) else batch.take(kept), schema, source), texts


def _arrow_batches(source: Source) -> Iterator[Any]:
    with open_parquet(source, coerce_int96_timestamp_unit=_int96_unit(source)) as file:
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            size = int(np.clip(group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1), 1, _BATCH_ROWS))
            yield from file.iter_batches(size, row_groups=[index])


def _cast_columns(batch: Any, schema: Any, source: Source) -> list[Any]:
    """The batch's columns in the schema of all the files, with nulls for those that it lacks."""
    if batch.schema.equals(schema):
        return list(batch.columns)
    pa, names = pyarrow(), set(batch.schema.names)
    try:
        return [batch[f.name].cast(f.type) if f.name in names else pa.nulls(len(batch), f.type) for f in schema]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise source.error(f"a column does not fit its type in the other files ({error}). Pass it alone.") from None


def _int96_columns(file: Any) -> list[str]:
    return [column.path for column in file.schema if column.physical_type == "INT96"]


def _int96_unit(source: Source) -> str:
    """The unit for Spark's INT96 timestamps: nanoseconds, unless a date is out of their range, which ends in 2262."""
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
