"""Keras's pad_sequences and to_categorical."""

import numbers
from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lexarray import _core
from lexarray.base.machine import require_memory, zeros
from lexarray.base.options import MAX_ID, short_repr
from lexarray.base.types import Array

_NATIVE_DTYPES = (np.int32, np.int64, np.float32, np.float64)  # the core pads in int32, which converts to these


def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: DTypeLike = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> Array:
    """Pads and truncates sequences to the same length, as Keras does.

    Args:
        sequences: a list of sequences, such as lists of ids.
        maxlen: the length of the result's rows. By default that of the longest sequence.
        dtype: the type of the result.
        padding: pad before ("pre") or after ("post") each sequence.
        truncating: remove items from the start ("pre") or the end ("post") of a longer sequence.
        value: the value to pad with.

    Returns:
        An array of shape (len(sequences), maxlen), followed by the shape of the items.

    Raises:
        ValueError: if `sequences` is not a list of sequences, their items differ in shape, or an option is invalid.
        MemoryError: if the result would not fit in memory.
    """
    if not isinstance(sequences, Sized):
        raise ValueError("`sequences` must be iterable, and have a length. Pass list(sequences).")
    rows: tuple[Any, ...] = tuple(sequences)  # type: ignore[arg-type]
    try:
        longest = max(map(len, rows), default=0)
    except TypeError:
        given = short_repr(list(rows[:7]))
        raise ValueError(f"`sequences` must be a list of iterables, not {given}. Wrap one in a list.") from None
    length = longest if maxlen is None else maxlen
    for name, side in ("Truncating", truncating), ("Padding", padding):
        if longest and side not in ("pre", "post"):
            raise ValueError(f'{name} type "{side}" not understood. Use "pre" or "post".')
    if isinstance(value, str) and np.dtype(dtype).kind not in "OUS":
        raise ValueError(f"`dtype` {dtype} is not compatible with `value`'s type: {type(value)}. Pass dtype=object.")
    require_memory((len(rows), length), dtype, "Pass a smaller maxlen, or pad one batch at a time.")

    is_id = isinstance(value, numbers.Real) and abs(float(value)) <= MAX_ID and value == int(float(value))
    if is_id and np.dtype(dtype) in _NATIVE_DTYPES:
        ids = np.empty((len(rows), length), np.int32)
        if _core.pad_lists(rows, padding == "pre", truncating == "pre", int(value), ids):
            return ids.astype(dtype, copy=False)

    item_shape = next((np.shape(row)[1:] for row in rows if len(row)), ())
    padded = np.full((len(rows), length, *item_shape), value, dtype)
    for index, row in enumerate(rows):
        if size := min(len(row), length):
            kept = np.asarray(row[-size:] if truncating == "pre" else row[:size], dtype)
            if kept.shape[1:] != item_shape:
                raise ValueError(f"Sequence {index} has items of shape {kept.shape[1:]}, but others {item_shape}.")
            padded[index, slice(length - size, None) if padding == "pre" else slice(size)] = kept
    return padded


def to_categorical(x: ArrayLike, num_classes: int | None = None) -> Array:
    """Converts class numbers to one-hot vectors, as Keras does.

    Args:
        x: class numbers from 0, in an array of any shape.
        num_classes: the length of a vector. By default the largest number plus 1.

    Returns:
        A float64 array with the vectors along a new last axis. That replaces a last axis of length 1.

    Raises:
        IndexError: if a number is out of range for `num_classes`.
        MemoryError: if the result would not fit in memory.
    """
    labels = np.array(x, dtype=np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    width = num_classes or int(labels.max()) + 1
    outside = labels[(labels >= width) | (labels < -width)]
    if outside.size:
        remedy = f"Raise num_classes, or number the labels from 0 to {width - 1}"
        raise IndexError(f"The label {outside.flat[0]} is out of bounds for num_classes={width}. {remedy}.")
    vectors = zeros((*labels.shape, width), np.float64, "Keep the ids, and use a sparse loss or an embedding layer.")
    np.put_along_axis(vectors, labels[..., np.newaxis], 1, axis=-1)
    return vectors
