"""Reads the forms that `texts` may take, and rejects the common mistakes."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np

from lexarray.base.errors import InputTypeError
from lexarray.base.options import short_repr
from lexarray.base.types import Texts
from lexarray.words.arrow_column import ArrowColumn, read_arrow

_ARROW_ROWS = 16_384  # in a chunk


class TokenList(list[str]):
    """A row that is known to contain tokens, and is not checked again."""


class EmptyCell(list[Any]):
    """The labels of a row whose cell is empty, in a column of lists. Unlike `[]`, it marks an unlabeled row."""


def single_string_message(text: str | bytes) -> str:
    return f"One string is not a list of texts. Wrap it in a list: [{short_repr(text)}]."


def reject_dataframe(texts: Texts, error: type[Exception] = InputTypeError) -> None:
    """Iterating over a table gives its column names, which would be fitted as if they were the texts."""
    if hasattr(type(texts), "columns") or hasattr(type(texts), "column_names"):
        names = list(texts.column_names if hasattr(type(texts), "column_names") else texts.columns)
        example = "text" if "text" in names or not names else names[-1]
        remedy = f"Pass the column of texts, such as df[{example!r}]"
        raise error(f"Got a whole table with the columns {short_repr(names)}. {remedy}.")


def open_texts(texts: Texts) -> Iterable[Any]:
    """Returns the rows of `texts` without reading them. Arrow-backed strings are returned as an ArrowColumn."""
    if type(texts) is list:
        return texts
    if isinstance(texts, str | bytes):
        raise InputTypeError(single_string_message(texts))
    if isinstance(texts, PathLike):
        raise InputTypeError(f"Expected texts, but got a path. Read the file with lx.read({str(texts)!r}).")
    reject_dataframe(texts)
    if isinstance(texts, Mapping):
        raise InputTypeError("Expected texts, but got a dict. Pass its .values(), or the entry with the texts.")
    if isinstance(texts, np.ndarray) and texts.ndim == 2 and texts.shape[1] == 1:
        raise InputTypeError(f"Got an array of shape {texts.shape}. Pass its one column: texts[:, 0].")
    if _is_arrow_backed(texts):
        return read_arrow(texts.array.__arrow_array__() if type(texts).__module__.startswith("pandas") else texts)
    if not isinstance(texts, Iterable) or getattr(texts, "ndim", None) == 0:
        raise InputTypeError(f"Expected a list or column of texts, but got {short_repr(texts)}.")
    return texts


def _is_arrow_backed(texts: Texts) -> bool:
    library = type(texts).__module__.partition(".")[0]
    if library == "pandas":
        return hasattr(texts, "array") and getattr(texts.dtype, "storage", None) == "pyarrow"
    if library == "polars" and str(getattr(texts, "dtype", "")) != "String":
        return False
    return hasattr(texts, "__arrow_c_stream__") or hasattr(texts, "__arrow_c_array__")


def is_missing(item: object) -> bool:
    if item is None or item is np.ma.masked or (isinstance(item, float | np.floating) and item != item):
        return True
    pandas = sys.modules.get("pandas")
    return pandas is not None and (item is pandas.NA or item is pandas.NaT)


def read_row(item: Any, row: int) -> str | list[str]:
    """Converts one row to a text or a token list. A missing value becomes an empty text."""
    if isinstance(item, str | TokenList):
        return item
    if is_missing(item):
        return ""
    if hasattr(item, "to_list"):  # a row of a Polars list column
        item = item.to_list()
    if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim == 1):
        tokens = item.tolist() if isinstance(item, np.ndarray) else list(item)
        if all(issubclass(cls, str) for cls in set(map(type, tokens))):
            return tokens
        invalid = short_repr(next(token for token in tokens if not isinstance(token, str)))
        raise InputTypeError(f"The token list in row {row} contains {invalid}. Tokens must be strings: use str(token).")
    remedy = "Pass the column of texts, or convert it with str()"
    if isinstance(item, bytes):
        remedy = "Decode it first, as with .decode('utf-8')"
    raise InputTypeError(f"Row {row} is {short_repr(item)} ({type(item).__name__}), not a text. {remedy}.")


def is_rereadable(rows: Iterable[Any]) -> bool:
    return isinstance(rows, list | tuple | ArrowColumn)


def peek_rows(texts: Texts, count: int) -> tuple[list[Any], Texts]:
    """Returns the first `count` rows, and all the texts, to use instead of `texts`, which may have been consumed."""
    rows = open_texts(texts)
    rest = iter(rows)
    first = list(itertools.islice(rest, count))
    return first, rows if is_rereadable(rows) else itertools.chain(first, rest)


def rereadable_chunks(texts: Texts) -> Iterator[tuple[int, Any]]:
    """Like `iter_chunks`, but texts that can already be read twice stay in one chunk."""
    rows = open_texts(texts)
    return iter([(0, rows)]) if is_rereadable(rows) else iter_chunks(rows)


def iter_chunks(texts: Texts, size: int = 4_000_000) -> Iterator[tuple[int, Any]]:
    """Yields (first row number, chunk) pairs. A chunk has about `size` characters, and can be read twice."""
    rows = open_texts(texts)
    if isinstance(rows, ArrowColumn):
        yield from zip(itertools.count(0, _ARROW_ROWS), rows.slices(_ARROW_ROWS), strict=False)
        return
    chunk: list[Any] = []
    first = n_chars = 0
    for row, item in enumerate(rows):
        chunk.append(read_row(item, row))
        n_chars += len(chunk[-1]) + 64
        if n_chars >= size:
            yield first, chunk
            chunk, first, n_chars = [], row + 1, 0
    if chunk:
        yield first, chunk


def as_rereadable(texts: Texts) -> Iterable[Any]:
    """Returns the rows of `texts`, copied to a list if they could be read only once."""
    return rows if is_rereadable(rows := open_texts(texts)) else to_list(rows)


def to_list(texts: Texts) -> list[Any]:
    """Returns each row as a text or a token list."""
    if type(texts) is list and set(map(type, texts)) <= {str}:
        return texts.copy()
    return [row for _, chunk in iter_chunks(texts) for row in chunk]
