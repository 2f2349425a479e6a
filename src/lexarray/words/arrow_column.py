"""Reads columns through Arrow's C interface, which Polars, pandas and PyArrow provide."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.base.types import Array

# The bytes in one offset or view, by Arrow's format codes for strings, large strings and string views.
_LOCATOR_WIDTHS = {"u": 4, "U": 8, "vu": 16}
_CONVERTED_SIZE, _CONVERTED_ROWS = 1 << 20, 4096  # how much is converted to Python objects at a time


class ArrowChunk(NamedTuple):
    validity: Array
    locators: Array  # where each string is: Arrow's offsets or string views
    width: int  # bytes in each entry of `locators`
    data: list[Array]
    rows: range  # which rows of the buffers belong to this chunk


class ArrowColumn:
    """A column of strings, which the core reads without copying. A null counts as an empty text."""

    def __init__(self, chunks: list[ArrowChunk]) -> None:
        self.chunks = chunks

    def __len__(self) -> int:
        return sum(len(chunk.rows) for chunk in self.chunks)

    def __iter__(self) -> Iterator[str]:
        def lists(remaining: deque[ArrowChunk]) -> Iterator[list[str]]:
            row = 0
            while remaining:
                fill_batch(remaining, batch := _core.Batch(row, _CONVERTED_SIZE, _CONVERTED_SIZE))
                row += len(batch)
                yield batch.strings()

        return itertools.chain.from_iterable(lists(deque(self.chunks)))

    def slices(self, size: int) -> Iterator["ArrowColumn"]:
        """Splits the column into slices of `size` rows. The last may be shorter."""
        pending, room = [], size
        for chunk in self.chunks:
            rows = chunk.rows
            while rows:
                pending.append(chunk._replace(rows=rows[:room]))
                rows, room = rows[room:], room - len(pending[-1].rows)
                if not room:
                    yield ArrowColumn(pending)
                    pending, room = [], size
        if pending:
            yield ArrowColumn(pending)


def fill_batch(chunks: deque[ArrowChunk], batch: _core.Batch) -> None:
    """Moves rows from `chunks` into the batch until it is full."""
    while chunks and not batch.is_full():
        chunk, before = chunks.popleft(), len(batch)
        batch.borrow(chunk, chunk.validity, chunk.locators, chunk.width, chunk.data, chunk.rows.start, chunk.rows.stop)
        if rest := chunk.rows[len(batch) - before :]:
            chunks.appendleft(chunk._replace(rows=rest))


def read_arrow(column: Any) -> Iterable[Any]:
    """Returns an ArrowColumn for a column of strings, and otherwise an iterator of Python objects."""
    import nanoarrow

    stream = nanoarrow.c_array_stream(column)
    schema = stream.get_schema()
    if (width := _LOCATOR_WIDTHS.get(schema.format)) is None or schema.dictionary is not None:
        if not (hasattr(column, "to_pylist") and hasattr(column, "slice")):
            return (row for row in nanoarrow.Array(stream).iter_py())
        parts = (column.slice(first, _CONVERTED_ROWS) for first in range(0, len(column), _CONVERTED_ROWS))
        return (row for part in parts for row in part.to_pylist())  # several times as fast as nanoarrow
    chunks = []
    for array in filter(len, stream):
        validity, locators, *data = (np.frombuffer(buffer, np.uint8) for buffer in array.view().buffers)
        chunks.append(ArrowChunk(validity, locators, width, data, range(array.offset, array.offset + len(array))))
    return ArrowColumn(chunks)
