"""Reads a label for each word, and gives it to the word's first piece."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import MAX_ID, short_repr
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Ids, Longs

IGNORED = -100  # PyTorch's losses skip this label

Classes: TypeAlias = Sequence[Any] | Mapping[Any, int]


def flatten_labels(labels: Iterable[Iterable[Any]], classes: Classes | None = None) -> tuple[Ids, Longs]:
    """Returns the labels of all rows as integers, and the rows' offsets."""
    rows: list[Any] = labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels)
    for row in rows:
        if isinstance(row, str | bytes) or not hasattr(row, "__len__"):
            raise InputTypeError(f"Each row's labels must be a list with one for each word, not {short_repr(row)}.")
    flat = list(itertools.chain.from_iterable(rows))
    if classes is not None:
        numbers = classes if isinstance(classes, Mapping) else {name: i for i, name in enumerate(classes)}
        if unknown := [label for label in dict.fromkeys(flat) if label not in numbers]:
            raise InputError(f"The labels {short_repr(unknown)} are not in classes. Add them, or replace them.")
        flat = [numbers[label] for label in flat]
    values = np.array(flat)
    if flat and (values.ndim != 1 or values.dtype.kind not in "biu" or np.abs(values).max() > MAX_ID):
        raise InputTypeError(
            f"Labels must be 32-bit integers, but these are {short_repr(flat)}. For names, pass classes= to align, "
            "such as model.config.label2id or sorted({tag for row in labels for tag in row})."
        )
    return values.astype(np.int32), lengths_to_offsets(list(map(len, rows)))


def check_label_counts(label_counts: Longs, word_counts: Longs, rows: Longs) -> None:
    """`rows` has the row of labels that belongs to each word count."""
    if (differs := label_counts[rows] != word_counts).any():
        index = int(differs.argmax())
        raise InputError(
            f"Row {rows[index]} has {word_counts[index]:,} words, but {label_counts[rows[index]]:,} labels. Pass each "
            "text as a list of its words, and a label for each word. A pair needs the labels of both texts in one list."
        )


def first_piece_labels(labels: Ids, label_indices: Longs, offsets: Longs) -> Ids:
    """`label_indices` has the position in `labels` of each id's word, or -1 for a special token."""
    is_first = np.diff(label_indices, prepend=-1) != 0
    is_first[offsets[offsets < len(is_first)]] = True
    return np.append(labels, np.int32(IGNORED))[np.where(is_first, label_indices, -1)]
