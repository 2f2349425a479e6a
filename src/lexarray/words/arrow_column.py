"""Columns that come through Arrow's C interface, as those of Polars, pandas and PyArrow do."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.base.types import Array

_INDEX_WIDTHS = {"u": 4, "U": 8, "vu": 16}  # by Arrow's codes for strings, large strings and string views
_CONVERTED_SIZE, _CONVERTED_ROWS = 1 << 20, 4096  # that become Python's objects at a time


class ArrowChunk(NamedTuple):
    validity: Array
    places: Array  # offsets, or views
    width: int
    data: list[Array]
    rows: range  # of those that the buffers hold


class ArrowColumn:
    """Strings, which the core reads where they lie. A null is an empty text."""

    def __init__(self, chunks: list[ArrowChunk]) -> None:
        self.chunks = chunks

    def __len__(self) -> int:
        return sum(len(chunk.rows) for chunk in self.chunks)

    def __iter__(self) -> Iterator[str]:
        def lists(left: deque[ArrowChunk]) -> Iterator[list[str]]:
            row = 0
            while left:
                fill_batch(left, batch := _core.Batch(row, _CONVERTED_SIZE, _CONVERTED_SIZE))
                row += len(batch)
                yield batch.strings()

        return itertools.chain.from_iterable(lists(deque(self.chunks)))

    def parts(self, size: int) -> Iterator["ArrowColumn"]:
        """Of `size` rows, but for the last."""
        held, room = [], size
        for chunk in self.chunks:
            rows = chunk.rows
            while rows:
                held.append(chunk._replace(rows=rows[:room]))
                rows, room = rows[room:], room - len(held[-1].rows)
                if not room:
                    yield ArrowColumn(held)
                    held, room = [], size
        if held:
            yield ArrowColumn(held)


def fill_batch(chunks: deque[ArrowChunk], batch: _core.Batch) -> None:
    """Moves rows into the batch until that is full."""
    while chunks and not batch.is_full():
        chunk, before = chunks.popleft(), len(batch)
        batch.borrow(chunk, chunk.validity, chunk.places, chunk.width, chunk.data, chunk.rows.start, chunk.rows.stop)
        if rest := chunk.rows[len(batch) - before :]:
            chunks.appendleft(chunk._replace(rows=rest))


def read_arrow(column: Any) -> Iterable[Any]:
    """An ArrowColumn, if it holds strings."""
    import nanoarrow

    stream = nanoarrow.c_array_stream(column)
    if (width := _INDEX_WIDTHS.get((schema := stream.get_schema()).format)) is None or schema.dictionary is not None:
        if not (hasattr(column, "to_pylist") and hasattr(column, "slice")):
            return (row for row in nanoarrow.Array(stream).iter_py())
        parts = (column.slice(first, _CONVERTED_ROWS) for first in range(0, len(column), _CONVERTED_ROWS))
        return (row for part in parts for row in part.to_pylist())  # PyArrow's own is several times as fast
    chunks = []
    for array in stream:
        validity, places, *data = (np.frombuffer(buffer, np.uint8) for buffer in array.view().buffers)
        chunks += [ArrowChunk(validity, places, width, data, range(array.offset, array.offset + len(array)))] * bool(
            len(array)
        )
    return ArrowColumn(chunks)
