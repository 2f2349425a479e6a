"""Converts between the core's token tables and packed tokens: UTF-8, with the byte 0xFF after each token."""

from collections.abc import Iterable, Sequence

import numpy as np

from lexarray import _core
from lexarray.base.types import Array, Ids

SKIP = object()  # marks what _core.rows_of_objects leaves out


def unpack_table(packed: bytes, hidden: Sequence[int] = ()) -> _core.TokenTable:
    """Builds a table from packed tokens. Lookups never find the tokens with the `hidden` ids, which must be sorted."""
    table = _core.TokenTable()
    table.add_packed(packed, hidden)
    return table


def token_array(table: _core.TokenTable, ids: Ids | None = None) -> Array:
    """Packs the tokens with these ids, or all tokens, into an array for a `State`."""
    return np.frombuffer(table.packed(ids), np.uint8)


def all_tokens(table: _core.TokenTable) -> list[str]:
    return table.tokens(np.arange(len(table), dtype=np.int32))


def utf8_of_each(tokens: Iterable[str]) -> list[bytes]:
    return _core.pack(list(tokens)).split(b"\xff")[:-1]


def one_piece_each(packed: bytes) -> tuple[bytes, Ids]:
    """Packed words as a splitter's result."""
    return packed, np.ones(packed.count(b"\xff"), np.int32)
