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

_HOLD_ANY_ID = (np.int32, np.int64, np.float32, np.float64)


def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: DTypeLike = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> Array:
    """An array of shape (len(sequences), maxlen). Rows are filled and cut before ("pre") or after ("post")."""
    if not isinstance(sequences, Sized):
        raise ValueError("`sequences` must be iterable, and have a length. Pass list(sequences).")
    rows: tuple[Any, ...] = tuple(sequences)  # type: ignore[arg-type]
    longest = _longest(rows)
    length = longest if maxlen is None else maxlen
    for name, side in ("Truncating", truncating), ("Padding", padding):
        if longest and side not in ("pre", "post"):
            raise ValueError(f'{name} type "{side}" not understood. Use "pre" or "post".')
    if isinstance(value, str) and np.dtype(dtype).kind not in "OUS":
        raise ValueError(f"`dtype` {dtype} is not compatible with `value`'s type: {type(value)}. Pass dtype=object.")
    require_memory((len(rows), length), dtype, "Pass a smaller maxlen, or pad one batch at a time.")

    whole_value = isinstance(value, numbers.Real) and abs(float(value)) <= MAX_ID and value == int(float(value))
    if whole_value and np.dtype(dtype) in _HOLD_ANY_ID:
        ids = np.empty((len(rows), length), np.int32)
        if _core.pad_lists(rows, padding == "pre", truncating == "pre", int(value), ids):
            return ids.astype(dtype, copy=False)

    item_shape = next((np.shape(row)[1:] for row in rows if len(row)), ())
    padded = np.full((len(rows), length, *item_shape), value, dtype)
    for at, row in enumerate(rows):
        if size := min(len(row), length):
            kept = np.asarray(row[-size:] if truncating == "pre" else row[:size], dtype)
            if kept.shape[1:] != item_shape:
                raise ValueError(
                    f"The items of sequence {at} have shape {kept.shape[1:]}, and earlier ones {item_shape}."
                )
            padded[at, slice(length - size, None) if padding == "pre" else slice(size)] = kept
    return padded


def _longest(rows: tuple[Any, ...]) -> int:
    try:
        return max(map(len, rows), default=0)
    except TypeError:
        raise ValueError(
            f"`sequences` must be a list of iterables, but is {short_repr(list(rows[:7]))}. "
            "Wrap a single sequence in a list."
        ) from None


def to_categorical(x: ArrayLike, num_classes: int | None = None) -> Array:
    """One-hot vectors along a new last axis, which replaces a last axis of length 1."""
    labels = np.array(x, dtype=np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    width = num_classes or int(labels.max()) + 1
    outside = labels[(labels >= width) | (labels < -width)]
    if outside.size:
        raise IndexError(
            f"The label {outside.flat[0]} is out of bounds for num_classes={width}: labels run from 0 to {width - 1}. "
            "Raise num_classes, or number the labels from 0."
        )
    vectors = zeros(
        (*labels.shape, width), np.float64, "Keep the ids, and use a sparse categorical loss or an embedding."
    )
    np.put_along_axis(vectors, labels[..., np.newaxis], 1, axis=-1)
    return vectors
