"""fastText's .bin models, versions 11 and 12."""

import mmap
import struct
import tempfile
from collections.abc import Collection
from typing import IO

import numpy as np

from lexarray.arrays.sequences import unchecked_sequences
from lexarray.base.errors import InputError
from lexarray.base.machine import zeros
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Floats, Ids
from lexarray.vectors.char_ngrams import CharNgrams, hashed_ngrams, mean_rows
from lexarray.vectors.word2vec_format import MAX_DIM, Decode
from lexarray.words.scheme import MAX_NGRAM

MAGIC = struct.pack("<i", 793712314)
_HEADER = struct.Struct("<14id3i2q")
_SUPERVISED = 3
_END_OF_LINE = "</s>"  # the only word without n-grams
_TRUNCATED = "this fastText model is cut off or damaged. Copy it again"


def read(
    file: IO[bytes], decode: Decode, limit: int | None, only: Collection[str] | None, keep_mapped: bool
) -> tuple[list[str], Floats, CharNgrams | None]:
    """`file` must be on disk. With `keep_mapped`, the n-gram table is memory-mapped instead of copied."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if len(data) < _HEADER.size:
            raise InputError(_TRUNCATED)
        header = _HEADER.unpack_from(data)
        _, version, dim, *_, model, buckets, min_n, max_n, _, _, n_entries, n_words, _, _, n_pruned = header
        if version not in (11, 12):
            raise InputError(f"it is a fastText model of version {version}, not 11 or 12. Read its .vec file")
        if not (0 < dim <= MAX_DIM and buckets >= 0 and 0 <= n_words <= n_entries and max_n <= MAX_NGRAM):
            raise InputError("its header is damaged, or states sizes beyond the limits. Copy it again")
        ids: dict[str, int] = {}
        offset = _HEADER.size
        for index in range(n_entries):
            if (end := data.find(b"\0", offset)) < 0:
                raise InputError(_TRUNCATED)
            if index < n_words and (limit is None or len(ids) < limit):
                word = decode(data[offset:end], f"row {index + 1}")
                if only is None or word in only:
                    ids.setdefault(word, index)
            offset = end + 10  # skips the NUL, the count and the entry's type
        offset += 8 * max(n_pruned, 0)
        table_start = offset + 17
        if len(data) < table_start:
            raise InputError(_TRUNCATED)
        quantized, *shape = struct.unpack_from("<?2q", data, offset)
        if quantized or n_pruned >= 0:
            raise InputError("it is a quantized fastText model (.ftz). Read the full .bin or the .vec file")
        if shape != [n_words + buckets, dim] or len(data) < table_start + 4 * shape[0] * dim:
            raise InputError(_TRUNCATED)

    table = np.memmap(file, np.float32, "r", table_start, tuple(shape))
    orders = max(min_n, 1), max_n
    has_ngrams = buckets > 0 and orders[0] <= max_n and not (version == 11 and model == _SUPERVISED)
    if has_ngrams and only is not None:
        ids |= {word: -1 for word in only if word not in ids}
    words = list(ids)[:limit]
    word_rows = np.array([ids[word] for word in words], np.int32)
    rows = unchecked_sequences(word_rows[:0], np.zeros(len(words) + 1, np.int64), 0, None)
    if has_ngrams:
        rows = hashed_ngrams(words, orders, buckets)
        rows = rows.keep(np.repeat([word != _END_OF_LINE for word in words], rows.lengths).astype(bool))
    values = np.insert(rows.values.astype(np.int64) + n_words, rows.offsets[:-1], word_rows)
    rows = unchecked_sequences(values, lengths_to_offsets(rows.lengths + 1), shape[0], None).keep(values >= 0)
    reads_all = limit is None and only is None
    if reads_all:
        matrix = mean_rows(rows, table)
    else:
        needed, indices = np.unique(rows.values, return_inverse=True)
        rows.values = indices.astype(np.int32)
        matrix = mean_rows(rows, _read_rows(file, table_start, dim, needed))
    if not has_ngrams:
        return words, matrix, None
    ngrams: Floats = table[n_words:]
    if not keep_mapped:  # a mapping shows later writes to its file, and crashes if the file shrinks
        file.seek(table_start + 4 * dim * n_words)
        ngrams = _copy_table(file, (buckets, dim), in_memory=reads_all)
    return words, matrix, CharNgrams(orders, buckets, ngrams)


def _copy_table(file: IO[bytes], shape: tuple[int, int], in_memory: bool) -> Floats:
    """Copies the table into memory, or else into an anonymous temporary file."""
    if in_memory:
        table: Floats = zeros(shape, np.float32, "Pass mmap=True.")
        file.readinto(table)  # type: ignore[attr-defined]
        return table
    size = 4 * shape[0] * shape[1]
    with tempfile.TemporaryFile() as copy:
        for done in range(0, size, 1 << 20):
            copy.write(file.read(min(1 << 20, size - done)))
        copy.flush()
        return np.memmap(copy, np.float32, "r", 0, shape)


def _read_rows(file: IO[bytes], start: int, dim: int, needed: Ids) -> Floats:
    """Reads rows one by one, because touching scattered rows of a mapping would page most of it in."""
    rows = np.empty((len(needed), dim), np.float32)
    for row, index in zip(rows, needed.tolist(), strict=True):
        file.seek(start + 4 * dim * index)
        row[:] = np.frombuffer(file.read(4 * dim), np.float32)
    return rows
