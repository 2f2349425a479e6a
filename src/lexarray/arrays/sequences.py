"""Ragged rows of ids."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lexarray import _core
from lexarray.arrays.sparse_rows import csr
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import require_memory, zeros
from lexarray.base.types import Array, Ids, Longs, Sparse
from lexarray.words.packing import SKIP


class Sequences:
    """Rows of ids that may differ in length. Row i is `values[offsets[i]:offsets[i + 1]]`.

    Args:
        values: the ids of all rows, concatenated.
        offsets: where each row starts in `values`, followed by `len(values)`.
        width: the size of the vocabulary. By default, it is one more than the largest id.
        pad_id: the id that `pad` fills with, or None if no id is reserved for padding.
        opened: the number of start tokens at the start of each row. Truncation keeps them.
        closed: the number of end tokens at the end of each row. Truncation keeps them.

    Raises:
        InputError: the offsets do not match the values, or an id is out of range.
        InputTypeError: the values or offsets are not flat arrays of integers.

    >>> Sequences.from_lists([[5, 6, 7], [8]]).pad(2, side="left", keep="end").tolist()
    [[6, 7], [0, 8]]
    """

    opened = closed = 0

    def __init__(
        self,
        values: ArrayLike,
        offsets: ArrayLike,
        width: int | None = None,
        pad_id: int | None = 0,
        *,
        opened: int = 0,
        closed: int = 0,
    ) -> None:
        ids = _check_integers("ids", values)
        self.offsets: Longs = np.ascontiguousarray(_check_integers("offsets", offsets), np.int64)
        if self.offsets[:1].tolist() != [0] or self.offsets[-1] != len(ids) or (self.lengths < 0).any():
            raise InputError("offsets must rise from 0 to len(values), with one more entry than there are rows.")
        self.width = options.check_int("width", int(ids.max(initial=0)) + 1 if width is None else width, 0)
        if len(ids) and not 0 <= ids.min() <= ids.max() < self.width:
            raise InputError(f"Ids must be from 0 to {self.width - 1}, but run from {ids.min()} to {ids.max()}.")
        self.values: Ids = np.ascontiguousarray(ids, np.int32)
        self.pad_id = options.check_optional_int("pad_id", pad_id, 0)
        self.opened, self.closed = _check_count("opened", opened), _check_count("closed", closed)
        if (self.lengths < self.opened + self.closed).any():
            raise InputError("A row is too short to contain its start and end tokens. Leave out opened and closed.")

    @classmethod
    def from_lists(cls, rows: Iterable[Sequence[int]], width: int | None = None, pad_id: int | None = 0) -> "Sequences":
        """Creates Sequences from nested lists.

        Args:
            rows: a list of ids for each row.
            width: the size of the vocabulary. By default, it is one more than the largest id.
            pad_id: the id that `pad` fills with, or None if no id is reserved for padding.

        Returns:
            The same rows as Sequences.

        Raises:
            InputError: an id is out of range.
        """
        rows = list(rows)
        values = np.array(list(itertools.chain.from_iterable(rows)))
        return cls(values, lengths_to_offsets(list(map(len, rows))), width, pad_id)

    @property
    def lengths(self) -> Longs:
        """The number of ids in each row."""
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Ids]:
        return (self.values[start:end] for start, end in itertools.pairwise(self.offsets))

    @overload
    def __getitem__(self, rows: int) -> Ids: ...
    @overload
    def __getitem__(self, rows: slice | list[int] | Array) -> "Sequences": ...
    def __getitem__(self, rows: Any) -> "Ids | Sequences":
        """One row's ids, or the rows selected by a slice, a list of indices or a mask."""
        starts, ends = self.offsets[:-1][rows], self.offsets[1:][rows]
        if starts.ndim == 0:
            return self.values[starts:ends]
        offsets = lengths_to_offsets(ends - starts)
        if isinstance(rows, slice) and rows.step in (None, 1) and len(starts):
            return sequences_like(self, self.values[starts[0] : ends[-1]], offsets)
        indices = np.repeat(starts - offsets[:-1], ends - starts) + np.arange(offsets[-1])
        return sequences_like(self, self.values[indices], offsets)

    def keep(self, mask: Array) -> "Sequences":
        """Filters the ids within each row.

        Args:
            mask: a boolean for each entry of `values`.

        Returns:
            The same rows, with only the ids where `mask` is true.
        """
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~mask), self.offsets)
        opened = self.opened if all(mask[self.offsets[:-1] + i].all() for i in range(self.opened)) else 0
        closed = self.closed if all(mask[self.offsets[1:] - 1 - i].all() for i in range(self.closed)) else 0
        return unchecked_sequences(self.values[mask], offsets, self.width, self.pad_id, opened, closed)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequences):
            return NotImplemented
        return np.array_equal(self.offsets, other.offsets) and np.array_equal(self.values, other.values)

    def __repr__(self) -> str:
        start = options.short_repr([row[:7].tolist() for row in self[:7]])
        return f"<Sequences: {len(self):,} rows, {len(self.values):,} ids: {start}>"

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        raise InputTypeError("Rows of different lengths are not an array. Call .pad() first.")

    def tolist(self) -> list[list[int]]:
        """Converts to nested lists.

        Returns:
            A list of ids for each row.
        """
        values = self.values
        if len(values) < 10_000 or values.min() < 0 or 4 * (width := int(values.max()) + 1) > len(values):
            return [row.tolist() for row in self]
        return _core.rows_of_objects(values, self.offsets, tuple(range(width)), SKIP)  # creates each int only once

    def to_arrow(self) -> Any:
        """Converts to Arrow without copying. Polars and other Arrow libraries also accept Sequences directly.

        Returns:
            A `pyarrow.LargeListArray`.

        Raises:
            MissingExtraError: pyarrow is not installed.
        """
        arrow = options.require_extra("pyarrow", "parquet", "to_arrow")
        return arrow.LargeListArray.from_arrays(self.offsets, self.values)

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        import nanoarrow

        from_buffers, int32 = nanoarrow.c_array_from_buffers, nanoarrow.int32()
        values = from_buffers(int32, len(self.values), [None, self.values.view(np.uint8)])
        array = from_buffers(nanoarrow.large_list(int32), len(self), [None, self.offsets], children=[values])
        return array.__arrow_c_array__()  # the requested schema is only a hint, and the caller casts if needed

    def pad(self, length: int | None = None, *, side: str = "right", keep: str = "start") -> Ids:
        """Pads or truncates all rows to the same length.

        Args:
            length: by default, that of the longest row. Start and end tokens count towards it, and are never truncated.
            side: where short rows are padded, "right" or "left".
            keep: which part of a long row is kept, "start" or "end".

        Returns:
            An int32 array of shape (n, length).

        Raises:
            InputError: a row needs padding, but `pad_id` is None.
        """
        length = self._check_length(length)
        if self.pad_id is None and (self.lengths < length).any():
            raise InputError(
                'Some rows need padding, but no id is reserved for it, and 0 is a word. Add "<pad>" to the '
                "Encoder's reserved=, or use .one_hot(), which pads with zeros."
            )
        return self._padded(length, side, keep, self.pad_id or 0)

    def mask(self, length: int | None = None, *, side: str = "right", keep: str = "start") -> NDArray[np.bool_]:
        """Creates the attention mask for the result of `pad`.

        Args:
            length: as for `pad`.
            side: as for `pad`.
            keep: as for `pad`.

        Returns:
            A boolean array of shape (n, length), which is true for tokens and false for padding.
        """
        length = self._check_length(length)
        pads_left, _ = _check_sides(side, keep)
        require_memory((len(self), length), np.bool_, "Pass a shorter length, or mask one batch at a time.")
        positions = np.arange(length, dtype=np.int32)
        return (positions[::-1] if pads_left else positions) < self.lengths[:, np.newaxis]

    def one_hot(
        self,
        length: int | None = None,
        *,
        flat: bool = False,
        side: str = "right",
        keep: str = "start",
        dtype: DTypeLike = "float32",
        sparse: bool = False,
    ) -> Any:
        """Pads the rows, and one-hot encodes each id. Padding is all zeros.

        Args:
            length: as for `pad`.
            flat: concatenate the vectors of each row.
            side: as for `pad`.
            keep: as for `pad`.
            dtype: the type of the result.
            sparse: return a flat `scipy.sparse.csr_array`.

        Returns:
            An array of shape (n, length, width) or, with `flat` or `sparse`, of shape (n, length * width).

        Raises:
            MemoryError: the dense result would not fit in memory.
        """
        length = self._check_length(length)
        flat_shape = len(self), length * self.width
        remedy = "Use .one_hot(sparse=True), or feed .pad() to an embedding layer."
        dense = None if sparse else zeros(flat_shape if flat else (len(self), length, self.width), dtype, remedy)
        ids = self._padded(length, side, keep, -1)
        rows, positions = np.nonzero(ids >= 0)
        columns = positions * self.width + ids[rows, positions]
        if dense is None:
            offsets = lengths_to_offsets(np.minimum(self.lengths, length))
            return csr(np.ones(len(rows), dtype), columns, offsets, flat_shape[1])
        dense.reshape(flat_shape)[rows, columns] = 1
        return dense

    def _check_length(self, length: int | None) -> int:
        if length is None:
            return int(self.lengths.max(initial=0))
        name = "length, which counts the start and end tokens," if self.opened or self.closed else "length"
        return options.check_int(name, length, self.opened + self.closed)

    def _padded(self, length: int, side: str, keep: str, fill: int) -> Ids:
        """Pads and truncates, and then restores the start or end tokens that truncation removed."""
        pads_left, keeps_end = _check_sides(side, keep)
        remedy = "Pass a shorter length, or pad one batch at a time; the Sequences themselves are the sparse form."
        padded = zeros((len(self), length), np.int32, remedy)
        _core.pad(self.values, self.offsets, pads_left, keeps_end, fill, padded)
        edges = self.offsets[:-1] if keeps_end else self.offsets[1:]
        for position in range(self.opened) if keeps_end else range(-self.closed, 0):
            truncated = np.flatnonzero(self.lengths > length)
            padded[truncated, np.full_like(truncated, position)] = self.values[edges[truncated] + position]
        return padded


def unchecked_sequences(
    values: Ids, offsets: Longs, width: int, pad_id: int | None, opened: int = 0, closed: int = 0
) -> Sequences:
    """Creates Sequences without validation, for arrays that the core made."""
    sequences = Sequences.__new__(Sequences)
    sequences.values, sequences.offsets, sequences.width, sequences.pad_id = values, offsets, width, pad_id
    sequences.opened, sequences.closed = opened, closed
    return sequences


def sequences_like(other: Sequences, values: Ids, offsets: Longs) -> Sequences:
    """Other rows with the same width, padding id and numbers of start and end tokens."""
    return unchecked_sequences(values, offsets, other.width, other.pad_id, other.opened, other.closed)


def truncation_note(lengths: Longs, length: int | None) -> str | None:
    """Describes what truncating rows of these lengths to `length` removes. None if it removes nothing."""
    if length is None or not (rows := int((lengths > length).sum())):
        return None
    lost, total = int(np.maximum(lengths - length, 0).sum()), int(lengths.sum())
    return (
        f"Truncated {rows:,} of {len(lengths):,} rows to {length:,} ids, which drops {lost:,} of {total:,} ids "
        f"({lost / total:.0%}). The longest row has {lengths.max():,}."
    )


def concatenate_results(parts: Sequence[Sequences | Sparse]) -> Sequences | Sparse:
    """Stacks the rows of several results of one Encoder or Vectorizer."""
    if isinstance(parts[0], Sequences):
        offsets = lengths_to_offsets(np.concatenate([part.lengths for part in parts]))
        return sequences_like(parts[0], np.concatenate([part.values for part in parts]), offsets)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def lengths_to_offsets(lengths: ArrayLike) -> Longs:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def _check_count(name: str, value: object) -> int:
    return options.check_int(name, int(value) if isinstance(value, bool | np.bool_) else value, 0)


def _check_sides(side: str, keep: str) -> tuple[bool, bool]:
    """Whether padding goes on the left, and whether truncation keeps a row's end."""
    pads_left = options.check_choice("side", side, ("left", "right")) == "left"
    return pads_left, options.check_choice("keep", keep, ("start", "end")) == "end"


def _check_integers(name: str, values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputTypeError(f"The {name} must be a flat array of integers, not {array.dtype} of shape {array.shape}.")
    return array
