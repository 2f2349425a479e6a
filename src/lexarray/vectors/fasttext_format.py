"""fastText's .bin models, versions 11 and 12."""

import mmap
import struct
import tempfile
from collections.abc import Callable, Collection
from typing import IO

import numpy as np

from lexarray.arrays.sequences import lengths_to_offsets, unchecked_sequences
from lexarray.base.errors import InputError
from lexarray.base.machine import zeros
from lexarray.base.types import Floats, Ids
from lexarray.vectors.char_ngrams import CharNgrams, hashed_ngrams, mean_rows
from lexarray.vectors.word2vec_format import MAX_DIM
from lexarray.words.scheme import MAX_NGRAM

MAGIC = struct.pack("<i", 793712314)
_HEADER = struct.Struct("<14id3i2q")
_SUPERVISED = 3
_END_OF_LINE = "</s>"  # the one word without n-grams


def read(
    file: IO[bytes],
    decode: Callable[[bytes, str], str],
    limit: int | None,
    only: Collection[str] | None,
    keep_mapped: bool,
) -> tuple[list[str], Floats, CharNgrams | None]:
    """`file` must be on disk. With `keep_mapped`, the n-gram table stays there."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if len(data) < _HEADER.size:
            raise _cut_off()
        _, version, dim, *_, model, buckets, shortest, longest, _, _, entries, n_words, _, _, pruned = (
            _HEADER.unpack_from(data)
        )
        if version not in (11, 12):
            raise InputError(
                f"it is a fastText model of version {version}, and only 11 and 12 are known. Read its .vec file"
            )
        if not (0 < dim <= MAX_DIM and buckets >= 0 and 0 <= n_words <= entries and longest <= MAX_NGRAM):
            raise InputError("its header is damaged, or claims sizes past the limits. Copy it again")
        ids: dict[str, int] = {}
        at = _HEADER.size
        for index in range(entries):
            if (end := data.find(b"\0", at)) < 0:
                raise _cut_off()
            if index < n_words and (limit is None or len(ids) < limit):
                word = decode(data[at:end], f"row {index + 1}")
                if only is None or word in only:
                    ids.setdefault(word, index)
            at = end + 10  # past the NUL, the count and the type
        at += 8 * max(pruned, 0)
        if len(data) < at + 17:
            raise _cut_off()
        quantized, *shape = struct.unpack_from("<?2q", data, at)
        if quantized or pruned >= 0:
            raise InputError("it is a quantized fastText model (.ftz). Read the full .bin or the .vec file")
        start = at + 17
        if shape != [n_words + buckets, dim] or len(data) < start + 4 * shape[0] * dim:
            raise _cut_off()

    table = np.memmap(file, np.float32, "r", start, tuple(shape))
    orders = max(shortest, 1), longest
    has_ngrams = buckets > 0 and orders[0] <= longest and not (version == 11 and model == _SUPERVISED)
    if has_ngrams and only is not None:
        ids |= {word: -1 for word in only if word not in ids}
    words = list(ids)[:limit]
    own = np.array([ids[word] for word in words], np.int32)
    rows = unchecked_sequences(own[:0], np.zeros(len(words) + 1, np.int64), 0, None)
    if has_ngrams:
        rows = hashed_ngrams(words, orders, buckets)
        rows = rows.keep(np.repeat([word != _END_OF_LINE for word in words], rows.lengths).astype(bool))
    values = np.insert(rows.values.astype(np.int64) + n_words, rows.offsets[:-1], own)
    rows = unchecked_sequences(values, lengths_to_offsets(rows.lengths + 1), shape[0], None).keep(values >= 0)
    if limit is None and only is None:
        matrix = mean_rows(rows, table)
    else:
        needed, places = np.unique(rows.values, return_inverse=True)
        rows.values = places.astype(np.int32)
        matrix = mean_rows(rows, _read_rows(file, start, dim, needed))
    if not has_ngrams:
        return words, matrix, None
    ngrams: Floats = table[n_words:]
    if not keep_mapped:  # a mapping shows what is later written to its file, and crashes if that is shorter
        file.seek(start + 4 * dim * n_words)
        ngrams = _own_copy(file, (buckets, dim), in_memory=limit is None and only is None)
    return words, matrix, CharNgrams(orders, buckets, ngrams)


def _own_copy(file: IO[bytes], shape: tuple[int, int], in_memory: bool) -> Floats:
    """Out of memory, it lies in a temporary file that has no name."""
    size = 4 * shape[0] * shape[1]
    if in_memory:
        table: Floats = zeros(shape, np.float32, "Pass mmap=True.")
        file.readinto(table)  # type: ignore[attr-defined]
        return table
    with tempfile.TemporaryFile() as copy:
        for done in range(0, size, 1 << 20):
            copy.write(file.read(min(1 << 20, size - done)))
        copy.flush()
        return np.memmap(copy, np.float32, "r", 0, shape)


def _read_rows(file: IO[bytes], start: int, dim: int, needed: Ids) -> Floats:
    """Touching scattered rows of a mapping would bring most of it into memory."""
    rows = np.empty((len(needed), dim), np.float32)
    for row, index in zip(rows, needed.tolist(), strict=True):
        file.seek(start + 4 * dim * index)
        row[:] = np.frombuffer(file.read(4 * dim), np.float32)
    return rows


def _cut_off() -> ValueError:
    return InputError("this fastText model is cut off or damaged. Copy it again")
