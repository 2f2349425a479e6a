"""Rows of ids of any length."""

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


class Sequences:
    """Ragged ids: row i is `values[offsets[i]:offsets[i + 1]]`.

    Args:
        width: how many ids exist; by default one more than the largest here.
        pad_id: the id that `pad` fills with, or None if no id is reserved for that.
        opened, closed: how many start tokens each row begins with, and how many end tokens it has. Cutting keeps them.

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
        given = _integers("ids", values)
        self.offsets: Longs = np.ascontiguousarray(_integers("offsets", offsets), np.int64)
        if self.offsets[:1].tolist() != [0] or self.offsets[-1] != len(given) or (self.lengths < 0).any():
            raise InputError("offsets must rise from 0 to len(values), with one more entry than there are rows.")
        self.width = options.check_int("width", int(given.max(initial=0)) + 1 if width is None else width, 0)
        if len(given) and not 0 <= given.min() <= given.max() < self.width:
            raise InputError(f"Ids must be from 0 to {self.width - 1}, but run from {given.min()} to {given.max()}.")
        self.values: Ids = np.ascontiguousarray(given, np.int32)
        self.pad_id = options.check_optional_int("pad_id", pad_id, 0)
        self.opened, self.closed = _count("opened", opened), _count("closed", closed)
        if (self.lengths < self.opened + self.closed).any():
            raise InputError("A row is too short to hold its start and end tokens. Leave out opened and closed.")

    @classmethod
    def from_lists(cls, rows: Iterable[Sequence[int]], width: int | None = None, pad_id: int | None = 0) -> "Sequences":
        """From a list of ids for each row."""
        rows = list(rows)
        return cls(
            np.array(list(itertools.chain.from_iterable(rows))), lengths_to_offsets(list(map(len, rows))), width, pad_id
        )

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
        """One row's ids, or the rows chosen by a slice, a list of positions or a mask."""
        starts, ends = self.offsets[:-1][rows], self.offsets[1:][rows]
        if starts.ndim == 0:
            return self.values[starts:ends]
        offsets = lengths_to_offsets(ends - starts)
        if isinstance(rows, slice) and rows.step in (None, 1) and len(starts):
            return sequences_like(self, self.values[starts[0] : ends[-1]], offsets)
        return sequences_like(
            self, self.values[np.repeat(starts - offsets[:-1], ends - starts) + np.arange(offsets[-1])], offsets
        )

    def keep(self, mask: Array) -> "Sequences":
        """The same rows with only the values where `mask` is true."""
        dropped = np.flatnonzero(~mask)
        kept = sequences_like(self, self.values[mask], self.offsets - np.searchsorted(dropped, self.offsets))
        kept.opened = self.opened * all(mask[self.offsets[:-1] + at].all() for at in range(self.opened))
        kept.closed = self.closed * all(mask[self.offsets[1:] - 1 - at].all() for at in range(self.closed))
        return kept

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
        """A list of ids for each row."""
        return [row.tolist() for row in self]

    def to_arrow(self) -> Any:
        """A pyarrow.LargeListArray on the same memory. Polars and others take the Sequences themselves."""
        arrow = options.require_extra("pyarrow", "parquet", "to_arrow")
        return arrow.LargeListArray.from_arrays(self.offsets, self.values)

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        import nanoarrow

        made, kind = nanoarrow.c_array_from_buffers, nanoarrow.int32()
        values = made(kind, len(self.values), [None, self.values.view(np.uint8)])
        array = made(nanoarrow.large_list(kind), len(self), [None, self.offsets], children=[values])
        return array.__arrow_c_array__()  # another type is only a wish, and the caller casts

    def pad(self, length: int | None = None, *, side: str = "right", keep: str = "start") -> Ids:
        """An (n, length) array. Short rows are filled on `side`; of long ones the "start" or "end" is kept.

        `length` is by default that of the longest row. A start or end token survives the cut, and counts towards it.
        """
        length = self._length(length)
        if self.pad_id is None and (self.lengths < length).any():
            raise InputError(
                'Some rows need padding, but no id is reserved for it, and 0 is a word. Add "<pad>" to the '
                "Encoder's reserved=, or use .one_hot(), which pads with zeros."
            )
        return self._padded(length, side, keep, self.pad_id or 0)

    def mask(self, length: int | None = None, *, side: str = "right", keep: str = "start") -> NDArray[np.bool_]:
        """True where `pad`, with the same arguments, has a token, and false where it has padding."""
        length, (left, _) = self._length(length), _sides(side, keep)
        require_memory((len(self), length), np.bool_, "Pass a shorter length, or mask one batch at a time.")
        places = np.arange(length, dtype=np.int32)
        return (places[::-1] if left else places) < self.lengths[:, np.newaxis]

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
        """An (n, length, width) array, or with `flat` (n, length * width). Padding is all zeros.

        With `sparse` the result is flat, and a scipy.sparse.csr_array.
        """
        length = self._length(length)
        shape = (len(self), length * self.width) if flat or sparse else (len(self), length, self.width)
        dense = (
            None if sparse else zeros(shape, dtype, "Use .one_hot(sparse=True), or feed .pad() to an embedding layer.")
        )
        ids = self._padded(length, side, keep, -1)
        rows, places = np.nonzero(ids >= 0)
        columns = places * self.width + ids[rows, places]
        if dense is None:
            return csr(
                np.ones(len(rows), dtype), columns, lengths_to_offsets(np.minimum(self.lengths, length)), shape[1]
            )
        dense.reshape(len(self), length * self.width)[rows, columns] = 1
        return dense

    def _length(self, length: int | None) -> int:
        name = "length, which counts the start and end tokens," if self.opened or self.closed else "length"
        return (
            int(self.lengths.max(initial=0))
            if length is None
            else options.check_int(name, length, self.opened + self.closed)
        )

    def _padded(self, length: int, side: str, keep: str, fill: int) -> Ids:
        left, end = _sides(side, keep)
        remedy = "Pass a shorter length, or pad one batch at a time; the Sequences themselves are the sparse form."
        padded = zeros((len(self), length), np.int32, remedy)
        _core.pad(self.values, self.offsets, left, end, fill, padded)
        for at in range(self.opened) if end else range(-self.closed, 0):
            cut = np.flatnonzero(self.lengths > length)
            padded[cut, np.full_like(cut, at)] = self.values[self.offsets[cut + (not end)] + at]
        return padded


def unchecked_sequences(
    values: Ids, offsets: Longs, width: int, pad_id: int | None, opened: int = 0, closed: int = 0
) -> Sequences:
    """Skips the checks, for arrays that the core made."""
    sequences = Sequences.__new__(Sequences)
    vars(sequences).update(values=values, offsets=offsets, width=width, pad_id=pad_id, opened=opened, closed=closed)
    return sequences


def sequences_like(model: Sequences, values: Ids, offsets: Longs) -> Sequences:
    return unchecked_sequences(values, offsets, model.width, model.pad_id, model.opened, model.closed)


def _count(name: str, value: object) -> int:
    return options.check_int(name, int(value) if isinstance(value, bool | np.bool_) else value, 0)


def _sides(side: str, keep: str) -> tuple[bool, bool]:
    """Whether padding goes on the left, and whether a row's end is kept."""
    return options.check_choice("side", side, ("left", "right")) == "left", options.check_choice(
        "keep", keep, ("start", "end")
    ) == "end"


def truncation_note(lengths: Longs, length: int | None) -> str | None:
    """What a limit of `length` takes from rows of these lengths, if it takes anything."""
    if length is None or not (rows := int((lengths > length).sum())):
        return None
    lost, total = int(np.maximum(lengths - length, 0).sum()), int(lengths.sum())
    return (
        f"Truncated {rows:,} of {len(lengths):,} rows to {length:,} ids, which drops {lost:,} of {total:,} ids "
        f"({lost / total:.0%}). The longest row has {lengths.max():,}."
    )


def concatenate_results(parts: Sequence[Sequences | Sparse]) -> Sequences | Sparse:
    """The rows of several results of one Encoder or Vectorizer."""
    if isinstance(parts[0], Sequences):
        offsets = lengths_to_offsets(np.concatenate([part.lengths for part in parts]))
        return sequences_like(parts[0], np.concatenate([part.values for part in parts]), offsets)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def lengths_to_offsets(lengths: ArrayLike) -> Longs:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def _integers(name: str, values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputTypeError(
            f"The {name} must be a flat array of whole numbers, not {array.dtype} of shape {array.shape}."
        )
    return array
