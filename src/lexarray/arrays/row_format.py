"""How the rows of Sequences are laid out, and the positions of their parts."""

from typing import NamedTuple, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.machine import require_memory
from lexarray.base.options import MAX_ID
from lexarray.base.ragged import range_indices, row_of_each
from lexarray.base.types import Array, Ids, Longs

START, FIRST, MIDDLE, SECOND, END = range(5)  # the parts of a row

# The values, the offsets, the numbers of start, middle and end tokens, and for pairs the length of each first text.
Layout: TypeAlias = tuple[Ids, Longs, int, int, int, Longs | None]


class RowFormat(NamedTuple):
    """What all rows of one result share, apart from their start and end tokens."""

    side: str = "right"
    keep: str = "start"
    takes_type_ids: bool = False
    middle: int = 0  # the number of special tokens between the texts of a pair
    types: bytes = b""  # as in a Template, and then the type id of padding. It is empty if all are 0.


class Parts(NamedTuple):
    """The five parts of each row, as ranges of the values. Both arrays have the shape (rows, 5)."""

    begins: Longs
    sizes: Longs

    @staticmethod
    def of(layout: Layout, length: int = MAX_ID, keeps_end: bool = False) -> "Parts":
        """The parts that remain after truncation to `length`."""
        begins, sizes = _core.part_ranges(layout, length, keeps_end)
        return Parts(begins.reshape(-1, 5), sizes.reshape(-1, 5))

    def indices(self) -> Longs:
        return range_indices(self.begins.ravel(), self.sizes.ravel())

    def fill(self, value_of_part: list[int]) -> Ids:
        """Gives each id the value of its part."""
        return np.repeat(np.tile(np.array(value_of_part, np.int32), len(self.sizes)), self.sizes.ravel())

    def windows(self, part: int, length: int, overlap: int, from_end: bool) -> tuple["Parts", Longs]:
        """Splits one part into overlapping windows, each with all the other parts. Also returns each one's row."""
        sizes = self.sizes[:, part]
        room = length - (self.sizes.sum(axis=1) - sizes)
        is_long = sizes > room
        if (is_stuck := is_long & (room <= overlap)).any():
            row = int(is_stuck.argmax())
            raise InputError(
                f"The first text of row {row} and the special tokens take {length - room[row]:,} of {length:,} ids, so "
                f"windows of its second text cannot advance past an overlap of {overlap:,}. Raise length, lower "
                "overlap, or shorten that text."
            )
        steps = np.where(is_long, room - overlap, 1)
        counts = np.where(is_long, 1 - (room - sizes) // steps, 1)
        require_memory((int(counts[is_long].sum()), length), np.int64, "Lower overlap, or pass fewer rows at a time.")
        rows = row_of_each(counts)
        skipped = range_indices(np.zeros_like(counts), counts) * steps[rows]
        windows = Parts(self.begins[rows], self.sizes[rows])
        windows.sizes[:, part] = kept = np.minimum(sizes[rows] - skipped, room[rows])
        windows.begins[:, part] += sizes[rows] - skipped - kept if from_end else skipped
        return windows, rows


def type_ids(layout: Layout, types: bytes) -> Ids:
    """The type id of each id."""
    values, offsets, start, middle, _, _ = layout
    if not types:
        return np.zeros(len(values), np.int32)
    counts = np.ones((len(offsets) - 1, len(types) - 1), np.int64)
    counts[:, [start, start + middle + 1]] = Parts.of(layout).sizes[:, [FIRST, SECOND]]
    return np.repeat(np.tile(np.array(list(types[:-1]), np.int32), len(counts)), counts.ravel())


def masked(layout: Layout, row_format: RowFormat, mask: Array) -> tuple[Layout, RowFormat]:
    """Keeps the ids where `mask` is true. If a special token goes, the others of its part become ordinary ids."""
    values, offsets, start, middle, end, first_lengths = layout
    dropped = np.flatnonzero(~mask)

    def moved(positions: Longs) -> Longs:
        return positions - np.searchsorted(dropped, positions)

    def intact(begins: Longs, size: int) -> int:
        return size if all(mask[begins + i].all() for i in range(size)) else 0

    new_offsets, new_start, new_end = moved(offsets), intact(offsets[:-1], start), intact(offsets[1:] - end, end)
    new_middle = 0
    if first_lengths is not None:
        first_ends = offsets[:-1] + start + first_lengths
        new_middle = intact(first_ends, middle)
        first_lengths = moved(first_ends + middle) - new_middle - new_start - new_offsets[:-1]
    if types := row_format.types:
        second = start + middle + 1
        types = types[start - new_start : start + 1 + new_middle] + types[second : second + 1 + new_end] + types[-1:]
    new_layout = values[mask], new_offsets, new_start, new_middle, new_end, first_lengths
    return new_layout, row_format._replace(middle=new_middle, types=types)
