"""Parquet files of texts."""

from collections.abc import Iterator

from lexarray.files.request import Request, Row
from lexarray.files.source import Source


def parquet_rows(source: Source, request: Request) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with source.binary() as stream, pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file:
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            sample = (row for batch in file.iter_batches(4) for row in batch.to_pylist())
            text, label = request.choose(names, source, sample)
            wanted = [names[at] for at in (text, label) if at is not None]
            for batch in file.iter_batches(1024, columns=wanted, use_threads=False):
                texts = batch[wanted[0]].cast(pa.large_string()).fill_null("").to_pylist()
                yield from zip(
                    texts, [None] * len(texts) if label is None else batch[wanted[1]].to_pylist(), strict=True
                )
    except pa.ArrowNotImplementedError as error:
        raise source.error(f"the column cannot be read as text ({error}). Choose another with --text.") from None
    except (pa.ArrowException, OSError) as error:
        raise source.error(f"this is not a readable Parquet file of texts ({error}). Copy or write it again.") from None
