"""Tokens on their way into and out of the core's tables."""

from collections.abc import Sequence

import numpy as np

from lexarray import _core
from lexarray.base.types import Array, Ids

SKIP = object()  # marks what _core.rows_of_objects leaves out


def unpack_table(packed: bytes, hidden: Sequence[int] = ()) -> _core.TokenTable:
    """The tokens that `_core.pack` wrote. Those with the sorted `hidden` ids are never found."""
    table = _core.TokenTable()
    table.add_packed(packed, hidden)
    return table


def token_array(table: _core.TokenTable, ids: Ids | None = None) -> Array:
    """These tokens, or all, as a state holds them."""
    return np.frombuffer(table.packed(ids), np.uint8)


def all_tokens(table: _core.TokenTable) -> list[str]:
    return table.tokens(np.arange(len(table), dtype=np.int32))
