"""Writes ids, matrices and vectors to files, and reads the streamed kind back."""

import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from lexarray.arrays.sequences import Sequences, lengths_to_offsets
from lexarray.arrays.sparse_rows import SparseRows, csr
from lexarray.base.errors import InputError
from lexarray.base.machine import zeros
from lexarray.base.options import check_int
from lexarray.base.types import Array, Floats, PathLike, Sparse
from lexarray.files.arrow import pyarrow
from lexarray.files.cells import alike

Encoded: TypeAlias = tuple[Sequences | Sparse | Floats, list[Any] | None]  # some rows, and their labels


def label_arrays(labels: list[Any]) -> tuple[Array, Array | None]:
    """Arrays that load without pickle: the labels or, for lists of them, a 0/1 matrix and the label of each column.

    If a single label is missing, all are strings and that one is empty.
    """
    if any(isinstance(label, list) for label in labels):
        columns = {label: at for at, label in enumerate(sorted({label for row in labels for label in row or ()}))}
        matrix = zeros((len(labels), len(columns)), np.uint8, "Write to a .parquet file.")
        for at, row in enumerate(labels):
            matrix[at, [columns[label] for label in row or ()]] = 1
        return matrix, np.array(list(columns))
    if None in labels or not labels:
        return np.array(["" if label is None else str(label) for label in labels], str), None
    return np.array(labels), None


class LabelKinds:
    """Learns from one reading how labels become `alike`, so that the next can write each batch by itself."""

    def __init__(self) -> None:
        self._examples: dict[object, Any] = {}

    def see(self, labels: list[Any]) -> None:
        distinct = (
            labels
            if list in set(map(type, labels))
            else (label for _, label in set(zip(map(type, labels), labels, strict=True)))
        )
        for label in distinct:
            for one in label if isinstance(label, list) else [label]:
                kind = type(label), type(one), isinstance(one, str) and type(alike([one, 0])[0])
                self._examples.setdefault(kind, [one] if isinstance(label, list) else one)
            if label == []:
                self._examples[list] = []

    def arrow_type(self) -> Any:
        """None if there are no labels."""
        pa = pyarrow()
        kind = pa.array(self.alike(list(self._examples.values()))).type
        return None if kind == pa.null() else kind

    def alike(self, labels: list[Any]) -> list[Any]:
        together = alike([*labels, *self._examples.values()])
        # Arrow does not mix truth values with numbers.
        has_numbers = any(type(label) in (int, float) for label in together)
        return [int(label) if has_numbers and isinstance(label, bool) else label for label in together[: len(labels)]]


def write_array(path: Path, array: Array | Sparse | SparseRows) -> None:
    with path.open("wb") as file:
        if isinstance(array, np.ndarray):
            # Given a real file, NumPy writes to it by itself, and hides why that failed.
            np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)
        else:
            # As scipy.sparse.save_npz writes it. Deflating would take ten times as long as vectorizing.
            parts = {name: getattr(array, name) for name in SparseRows._fields}
            # Not numpy.savez, which in NumPy 2.0 leaves the archive open if the disk is full.
            with zipfile.ZipFile(file, "w") as archive:
                for name, part in (parts | {"format": np.array(b"csr"), "_is_array": np.array(True)}).items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, part, allow_pickle=False)


def stream_to_parquet(path: Path, batches: Iterable[Encoded], empty: Sequences | Sparse, kinds: LabelKinds) -> int:
    """Writes a row for each text, one batch at a time, and returns their number. `empty` is a batch of no rows."""
    pa = pyarrow()

    def table(rows: Sequences | Sparse, labels: list[Any] | None) -> Any:
        if isinstance(rows, Sequences):
            columns = {"ids": rows.to_arrow()}
        elif isinstance(rows, np.ndarray):
            columns = {"vector": pa.FixedSizeListArray.from_arrays(rows.reshape(-1), rows.shape[1])}
        else:
            parts = {"indices": rows.indices.astype(np.int32, copy=False), "values": rows.data}
            columns = {
                name: pa.LargeListArray.from_arrays(rows.indptr.astype(np.int64), part) for name, part in parts.items()
            }
        if (kind := kinds.arrow_type()) is not None:
            columns["label"] = pa.array(kinds.alike(labels or []), kind)
        return pa.table(columns)

    if isinstance(empty, Sequences):
        layout = {name: getattr(empty, name) for name in ("width", "pad_id", "opened", "closed")}
    else:
        layout = {"width": empty.shape[1]}
    schema = table(empty, None).schema.with_metadata({"lexarray": json.dumps(layout)})
    written = 0
    with (
        path.open("wb") as file,
        pa.parquet.ParquetWriter(file, schema, use_dictionary=["label"], write_statistics=False) as writer,
    ):
        for part in itertools.starmap(table, batches):
            writer.write_table(part)
            written += len(part)
    return written


def read_batches(path: PathLike, size: int = 8192) -> Iterator[Encoded]:
    """Reads what `lexarray vectorize -o OUT.parquet` wrote, at most `size` rows at a time.

    Each batch is a pair: `Sequences`, a scipy.sparse.csr_array or an array of vectors, and a list of labels or None.
    """
    pa = pyarrow()
    with open(path, "rb") as stream, pa.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file:
        if b"lexarray" not in (metadata := file.schema_arrow.metadata or {}):
            raise InputError(f"{path} was not written by lexarray vectorize. For a Parquet file of texts, use lx.read.")
        layout = json.loads(metadata[b"lexarray"])
        for batch in file.iter_batches(check_int("size", size)):
            labels = batch["label"].to_pylist() if "label" in batch.schema.names else None
            if "vector" in batch.schema.names:
                yield np.array(batch["vector"].flatten()).reshape(-1, layout["width"]), labels
                continue
            ids = batch["ids" if "pad_id" in layout else "indices"]
            rows = Sequences(np.array(ids.flatten()), lengths_to_offsets(np.array(ids.value_lengths())), **layout)
            if "pad_id" in layout:
                yield rows, labels
            else:
                yield csr(np.array(batch["values"].flatten()), rows.values, rows.offsets, rows.width), labels
