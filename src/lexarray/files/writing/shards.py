"""Writes ids for training language models: a flat .bin file, and Megatron's .idx file beside it."""

import itertools
import os
import struct
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

import numpy as np

from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import model_of
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.types import Array
from lexarray.files.rows import TextBatch
from lexarray.words.arrow_column import ArrowColumn

# The magic bytes, the version, the code of the ids' type, the number of texts, and that of document boundaries.
_INDEX_HEADER = struct.Struct("<9sQBQQ")
_TYPE_CODES = {"uint16": 8, "int32": 4}
_BATCH_SIZE = 1 << 20  # characters
_INDEX_ROWS = 1 << 18  # that are in memory at a time
_SYNC_SIZE = 1 << 25  # bytes
_MAX_THREADS = 8  # one reader cannot keep more of them busy

_Encoded: TypeAlias = tuple[Array, Array]  # a batch's ids, and the number of them in each text


class Shard(NamedTuple):
    """The paths of a shard's two files."""

    ids: Path
    idx: Path


class ShardSize(NamedTuple):
    rows: int
    ids: int


def id_type(encoder: Encoder) -> str:
    return "uint16" if model_of(encoder).width <= 1 << 16 else "int32"


def write_shard(encoder: Encoder, batches: Iterable[TextBatch], shard: Shard) -> ShardSize:
    """Encodes the texts into the shard's files, which must exist. Each text is one of Megatron's documents."""
    model, dtype, threads = model_of(encoder), id_type(encoder), thread_count(encoder.threads)
    # A thread for each batch waits less than all threads on one batch. But steps in Python would only take turns.
    workers = 1 if model.scheme.splits_in_python else min(threads, _MAX_THREADS)

    def encode(first_row: int, texts: TextBatch) -> _Encoded:
        try:
            ids = model.transform(texts, threads if workers == 1 else 1)
        except InputError as error:
            raise InputError(f"{error} (Rows count from row {first_row:,} here.)") if first_row else error from None
        return ids.values.astype(dtype, copy=False), ids.lengths.astype(np.int32)

    model.transform([], 1)  # builds what the threads share
    with shard.ids.open("r+b") as ids_file, shard.idx.open("r+b") as index_file:
        writer = _ShardWriter(ids_file, index_file, dtype)
        if threads == 1:
            for encoded in itertools.starmap(encode, _numbered(_merged(batches))):
                writer.append(encoded)
        else:
            _run_pipeline(_numbered(_merged(batches)), encode, writer.append, workers)
        return writer.finish()


def _merged(batches: Iterable[TextBatch]) -> Iterator[TextBatch]:
    """Joins short lists of texts."""
    merged, size = [], 0
    for batch in batches:
        if isinstance(batch, list):
            merged += batch
            size += sum(map(len, batch)) + 64 * len(batch)
        if merged and (size >= _BATCH_SIZE or isinstance(batch, ArrowColumn)):
            yield merged
            merged, size = [], 0
        if isinstance(batch, ArrowColumn):
            yield batch
    if merged:
        yield merged


def _numbered(batches: Iterable[TextBatch]) -> Iterator[tuple[int, TextBatch]]:
    first_row = 0
    for batch in batches:
        yield first_row, batch
        first_row += len(batch)


def _run_pipeline(
    batches: Iterable[tuple[int, TextBatch]],
    encode: Callable[[int, TextBatch], _Encoded],
    write: Callable[[_Encoded], None],
    workers: int,
) -> None:
    """This thread reads, `workers` threads encode, and one more writes in order. Few batches are in memory at once."""
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as writing, ThreadPoolExecutor(workers) as encoding:
        try:
            for batch in batches:
                encoded = encoding.submit(encode, *batch)
                pending.append(writing.submit(lambda done: write(done.result()), encoded))
                if len(pending) > workers + 6:
                    pending.popleft().result()
            for written in pending:
                written.result()
        finally:
            encoding.shutdown(cancel_futures=True)


class _ShardWriter:
    """After its header, the index has each text's number of ids, each text's offset in bytes, and 0 to n."""

    def __init__(self, ids_file: IO[bytes], index_file: IO[bytes], dtype: str) -> None:
        self._ids_file, self._index_file, self._dtype = ids_file, index_file, dtype
        self._n_rows = self._n_ids = self._unsynced = 0
        index_file.seek(_INDEX_HEADER.size)

    def append(self, encoded: _Encoded) -> None:
        ids, lengths = encoded
        self._ids_file.write(ids.data)
        self._index_file.write(lengths.data)
        self._n_rows, self._n_ids = self._n_rows + len(lengths), self._n_ids + len(ids)
        self._unsynced += ids.nbytes
        if self._unsynced >= _SYNC_SIZE:  # the disk then works during the encoding, and not after it
            os.fsync(self._ids_file.fileno())
            self._unsynced = 0

    def finish(self) -> ShardSize:
        file, n_rows, offset = self._index_file, self._n_rows, 0
        lengths_start = _INDEX_HEADER.size
        offsets_start = lengths_start + 4 * n_rows
        for first in range(0, n_rows, _INDEX_ROWS):
            file.seek(lengths_start + 4 * first)
            lengths = np.frombuffer(file.read(4 * min(_INDEX_ROWS, n_rows - first)), np.int32)
            sizes = lengths.astype(np.int64) * np.dtype(self._dtype).itemsize
            file.seek(offsets_start + 8 * first)
            file.write((offset + sizes.cumsum() - sizes).data)
            offset += int(sizes.sum())
        for first in range(0, n_rows + 1, _INDEX_ROWS):
            file.write(np.arange(first, min(first + _INDEX_ROWS, n_rows + 1), dtype=np.int64).data)
        file.seek(0)
        file.write(_INDEX_HEADER.pack(b"MMIDIDX", 1, _TYPE_CODES[self._dtype], n_rows, n_rows + 1))
        return ShardSize(n_rows, self._n_ids)
