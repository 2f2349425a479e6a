"""What a search returns, and the arguments that name rows."""

from typing import Any, NamedTuple

import numpy as np

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import short_repr
from lexarray.base.types import Array, Longs


class Hit(NamedTuple):
    """A text that matches a query.

    Attributes:
        row: The text's position in the order of adding, from 0.
        score: What the hits are ranked by. It is `bm25` or, with an embedder, relative to the query's best text.
        bm25: The BM25 score. It is 0 if only the embedder found the text.
        cosine: The cosine of the query's and the text's vectors, or None without an embedder.
        text: The text, or None if the index stores no texts.
        fields: The row's value in each column that was given as `fields`.
    """

    row: int
    score: float
    bm25: float
    cosine: float | None
    text: str | None
    fields: dict[str, Any]


class RowTexts(tuple[str, ...]):
    """The texts by row. A negative row is an error, since `search` gives -1 where there is no hit."""

    def __getitem__(self, row: Any) -> Any:
        if not isinstance(row, slice) and hasattr(row, "__index__") and row.__index__() < 0:
            raise IndexError(f"There is no row {row}: -1 means no hit. Leave out such rows, or use index.hits.")
        return super().__getitem__(row)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def check_mask(name: str, mask: Any, n_rows: int) -> Array:
    array = np.asarray(mask)
    if array.ndim != 1 or (array.dtype != bool and array.size):
        remedy = 'such as index.fields_["product"] == "tea". Fill any missing values with False'
        raise InputTypeError(f"{name} must have True or False for each row, {remedy}. Got {short_repr(mask)}.")
    if len(array) != n_rows:
        problem = f"The index has {n_rows:,} rows, but {name} has {len(array):,} values"
        raise InputError(f"{problem}. Give one for each row, including removed ones.")
    return np.ascontiguousarray(array, bool)


def check_rows(rows: Any, n_rows: int) -> Longs:
    """Takes one row number, several, or a mask."""
    array = np.asarray(rows if hasattr(rows, "__array__") or not hasattr(rows, "__iter__") else list(rows))
    if array.dtype == bool and array.ndim:
        return np.flatnonzero(check_mask("rows", array, n_rows))
    if array.size and array.dtype.kind not in "iu":
        raise InputTypeError(f"rows must be row numbers, or True or False for each row, not {short_repr(rows)}.")
    if len(outside := array[(array < 0) | (array >= n_rows)]):
        meaning = " A search gives -1 where there is no hit." if outside[0] == -1 else ""
        raise InputError(f"There is no row {outside[0]}: the index has {n_rows:,}, numbered from 0.{meaning}")
    return array.astype(np.int64).ravel()
