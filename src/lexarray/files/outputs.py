"""Writes ids and matrices to files, and reads the streamed kind back."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lexarray.arrays.sequences import Sequences, offsets_of
from lexarray.arrays.weighting import csr
from lexarray.base.options import whole
from lexarray.base.types import Array, PathLike, Sparse

Encoded: TypeAlias = tuple[Sequences | Sparse, list[Any] | None]  # some rows, and their labels


def label_type(types: set[type]) -> type:
    """The one type that can hold labels of these types."""
    present = types - {type(None)}
    return float if present == {int, float} else present.pop() if present in ({int}, {float}, {bool}) else str


def label_array(labels: list[Any]) -> Array:
    """An array that loads without pickle. If a label is missing, all are strings and that one is empty."""
    types = set(map(type, labels))
    if label_type(types) is str or type(None) in types:
        return np.array(["" if label is None else str(label) for label in labels], str)
    return np.array(labels)


def write_array(path: Path, array: Array | Sparse) -> None:
    with path.open("wb") as file:
        if isinstance(array, np.ndarray):
            np.save(file, array, allow_pickle=False)
        else:
            from scipy.sparse import save_npz

            save_npz(file, array, compressed=False)  # deflating takes ten times as long as vectorizing


def write_parquet(path: Path, batches: Iterable[Encoded], empty: Sequences | Sparse, labels_as: type | None) -> int:
    """Writes a row for each text, one batch at a time, and returns their number. `empty` is a batch of no rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def table(rows: Sequences | Sparse, labels: list[Any] | None) -> Any:
        if isinstance(rows, Sequences):
            columns = {"ids": rows.to_arrow()}
        else:
            parts = {"indices": rows.indices.astype(np.int32, copy=False), "values": rows.data}
            columns = {
                name: pa.LargeListArray.from_arrays(rows.indptr.astype(np.int64), part) for name, part in parts.items()
            }
        if labels_as is not None:
            kind = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.string()}[labels_as]
            columns["label"] = pa.array([None if label is None else labels_as(label) for label in labels or ()], kind)
        return pa.table(columns)

    if isinstance(empty, Sequences):
        layout = {name: getattr(empty, name) for name in ("width", "pad_id", "opened", "closed")}
    else:
        layout = {"width": empty.shape[1]}
    schema = table(empty, None).schema.with_metadata({"lexarray": json.dumps(layout)})
    written = 0
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, use_dictionary=["label"], write_statistics=False) as writer,
    ):
        for part in itertools.starmap(table, batches):
            writer.write_table(part)
            written += len(part)
    return written


def read_batches(path: PathLike, size: int = 8192) -> Iterator[Encoded]:
    """Reads what `lexarray vectorize -o OUT.parquet` wrote, at most `size` rows at a time.

    Each batch is a pair: `Sequences` or a scipy.sparse.csr_array, and a list of labels or None.
    """
    import pyarrow.parquet as pq

    with open(path, "rb") as stream, pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file:
        if b"lexarray" not in (metadata := file.schema_arrow.metadata or {}):
            raise ValueError(f"{path} was not written by lexarray vectorize. For a Parquet file of texts, use lx.read.")
        layout = json.loads(metadata[b"lexarray"])
        for batch in file.iter_batches(whole("size", size)):
            labels = batch["label"].to_pylist() if "label" in batch.schema.names else None
            ids = batch["ids" if "pad_id" in layout else "indices"]
            rows = Sequences(np.array(ids.flatten()), offsets_of(np.array(ids.value_lengths())), **layout)
            if "pad_id" in layout:
                yield rows, labels
            else:
                yield csr(np.array(batch["values"].flatten()), rows.values, rows.offsets, rows.width), labels
