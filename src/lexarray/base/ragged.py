"""Index arithmetic for rows of any length that are stored as flat values plus offsets."""

import numpy as np
from numpy.typing import ArrayLike

from lexarray.base.types import Array, Longs


def lengths_to_offsets(lengths: ArrayLike) -> Longs:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def range_indices(begins: Array, sizes: Array) -> Longs:
    """Concatenates `range(begin, begin + size)` for each pair."""
    offsets = lengths_to_offsets(sizes)
    indices: Longs = np.repeat(begins - offsets[:-1], sizes) + np.arange(offsets[-1])
    return indices


def row_of_each(lengths: Array) -> Longs:
    """The row number of each value."""
    return np.repeat(np.arange(len(lengths)), lengths)
