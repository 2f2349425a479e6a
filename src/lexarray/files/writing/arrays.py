"""Writes ids, matrices and vectors to files, and reads them back from Parquet."""

import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from lexarray.arrays.sequences import Sequences
from lexarray.arrays.sparse_rows import SparseRows, csr
from lexarray.base.errors import InputTypeError, ReadError
from lexarray.base.machine import zeros
from lexarray.base.options import check_int
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Array, Floats, PathLike, Sparse
from lexarray.files.arrow import pyarrow
from lexarray.files.cells import unify_labels
from lexarray.files.formats.parquet import json_metadata, open_parquet
from lexarray.files.source import Source

EncodedBatch: TypeAlias = tuple[Sequences | Sparse | Floats, list[Any] | None]  # a batch of rows, and their labels

_SEQUENCES_METADATA = "width", "pad_id", "opened", "closed"


def label_arrays(labels: list[Any]) -> tuple[Array, Array | None]:
    """Converts labels to arrays that load without pickle.

    Returns:
        For lists of labels, a 0/1 matrix and the label of each of its columns. Otherwise the labels and None. If a
        label is missing, all labels become strings, and the missing ones are empty.
    """
    if any(isinstance(label, list) for label in labels):
        columns = {label: i for i, label in enumerate(sorted({label for row in labels for label in row or ()}))}
        matrix = zeros((len(labels), len(columns)), np.uint8, "Write to a .parquet file.")
        for i, row in enumerate(labels):
            matrix[i, [columns[label] for label in row or ()]] = 1
        return matrix, np.array(list(columns))
    if None in labels or not labels:
        return np.array(["" if label is None else str(label) for label in labels], str), None
    return np.array(labels), None


class LabelTypes:
    """Collects an example of each type of label in one pass, so that the next can convert each batch by itself."""

    def __init__(self) -> None:
        self._examples: dict[object, Any] = {}

    def update(self, labels: list[Any]) -> None:
        if list not in set(map(type, labels)):  # drop duplicates, by type too since 1 == True
            labels = [label for _, label in set(zip(map(type, labels), labels, strict=True))]
        for label in labels:
            for item in label if isinstance(label, list) else [label]:
                # The key's last item distinguishes strings that parse as an int or a float from other strings.
                key = type(label), type(item), isinstance(item, str) and type(unify_labels([item, 0])[0])
                self._examples.setdefault(key, [item] if isinstance(label, list) else item)
            if label == []:
                self._examples[list] = []

    def arrow_type(self) -> Any:
        """The Arrow type of the label column, or None if there are no labels."""
        kind = pyarrow().array(self.convert(list(self._examples.values()))).type
        return None if kind == pyarrow().null() else kind

    def convert(self, labels: list[Any]) -> list[Any]:
        """Converts the labels of one batch to the type that all labels have in common."""
        unified = unify_labels([*labels, *self._examples.values()])
        # Arrow does not mix booleans with numbers.
        has_numbers = any(type(label) in (int, float) for label in unified)
        return [int(label) if has_numbers and isinstance(label, bool) else label for label in unified[: len(labels)]]


def write_array(path: Path, array: Array | Sparse | SparseRows) -> None:
    """Writes a dense array as .npy, or a sparse matrix as .npz."""
    with path.open("wb") as file:
        if isinstance(array, np.ndarray):
            # Given a real file, NumPy bypasses its write method, and hides the reason for a failure.
            np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)
        else:
            # The format of scipy.sparse.save_npz, uncompressed: deflating takes ten times as long as vectorizing.
            parts = {name: getattr(array, name) for name in SparseRows._fields}
            # Not numpy.savez, which in NumPy 2.0 leaves the archive open if the disk is full.
            with zipfile.ZipFile(file, "w") as archive:
                for name, part in (parts | {"format": np.array(b"csr"), "_is_array": np.array(True)}).items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, part, allow_pickle=False)


def stream_to_parquet(path: Path, batches: Iterable[EncodedBatch], empty: Sequences | Sparse, kinds: LabelTypes) -> int:
    """Writes one row per text, batch by batch, and returns the row count. The `empty` batch gives the schema."""
    pa = pyarrow()

    def as_table(rows: Sequences | Sparse, labels: list[Any] | None) -> Any:
        if isinstance(rows, Sequences):
            columns = {"ids": rows.to_arrow()}
        elif isinstance(rows, np.ndarray):
            columns = {"vector": pa.FixedSizeListArray.from_arrays(rows.reshape(-1), rows.shape[1])}
        else:
            offsets = rows.indptr.astype(np.int64)
            columns = {"indices": pa.LargeListArray.from_arrays(offsets, rows.indices.astype(np.int32, copy=False))}
            columns["values"] = pa.LargeListArray.from_arrays(offsets, rows.data)
        if (label_type := kinds.arrow_type()) is not None:
            columns["label"] = pa.array(kinds.convert(labels or []), label_type)
        return pa.table(columns)

    if isinstance(empty, Sequences):
        metadata = {name: getattr(empty, name) for name in _SEQUENCES_METADATA}
    else:
        metadata = {"width": empty.shape[1]}
    schema = as_table(empty, None).schema.with_metadata({"lexarray": json.dumps(metadata)})
    n_rows = 0
    with (
        path.open("wb") as file,
        pa.parquet.ParquetWriter(file, schema, use_dictionary=["label"], write_statistics=False) as writer,
    ):
        for table in itertools.starmap(as_table, batches):
            writer.write_table(table)
            n_rows += len(table)
    return n_rows


def read_batches(path: PathLike, size: int = 8192) -> Iterator[EncodedBatch]:
    """Reads the Parquet file that `lexarray vectorize -o OUT.parquet` wrote, in batches.

    Args:
        path: The Parquet file.
        size: The maximum number of rows in a batch.

    Yields:
        Pairs of rows and labels. The rows are `Sequences`, a `scipy.sparse.csr_array` or an array of vectors, whichever
        was written. The labels are a list, or None if the file has none.

    Raises:
        ReadError: If the file is damaged, or `lexarray vectorize` did not write it.
    """
    with open_parquet(Source(path)) as file:
        metadata = json_metadata(file.schema_arrow, b"lexarray")
        if not isinstance(metadata, dict) or type(metadata.get("width")) is not int:
            raise ReadError(f"{path} was not written by lexarray vectorize. For a Parquet file of texts, use lx.read.")
        for batch in file.iter_batches(check_int("size", size)):
            try:
                rows = _decode_rows(batch, {name: metadata[name] for name in _SEQUENCES_METADATA if name in metadata})
            except (ValueError, InputTypeError) as error:
                raise ReadError(f"{path} is damaged ({error}). Copy or write it again.") from None
            yield rows, batch["label"].to_pylist() if "label" in batch.schema.names else None


def _decode_rows(batch: Any, metadata: dict[str, Any]) -> Sequences | Sparse | Floats:
    def flatten(name: str) -> Array:
        if batch.schema.names.count(name) != 1 or not hasattr(batch[name], "value_lengths") or batch[name].null_count:
            raise ReadError(f"it has no column of lists named {name}")
        return np.array(batch[name].flatten())

    if "vector" in batch.schema.names:
        return flatten("vector").reshape(len(batch), metadata["width"])
    name = "ids" if "pad_id" in metadata else "indices"
    rows = Sequences(flatten(name), lengths_to_offsets(np.array(batch[name].value_lengths())), **metadata)
    return rows if name == "ids" else csr(flatten("values"), rows.values, rows.offsets, rows.width)
