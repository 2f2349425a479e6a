"""Reserved tokens in token lists. They bypass the analyzer, which would normalize them, and are reinserted as ids."""

from collections.abc import Mapping

import numpy as np

from lexarray import _core
from lexarray.base.types import Ids, Longs


class ReservedTokens:
    """Takes reserved tokens out during one pass over the texts. With `remember`, they can be reinserted afterwards."""

    def __init__(self, tokens: frozenset[str], remember: bool = True) -> None:
        self._tokens, self._remember = tokens, remember
        self._found: list[str] = []
        self._rows: list[int] = []

    def split(self, tokens: list[str], row: int) -> list[list[str]]:
        """Returns the runs of other tokens around the reserved ones."""
        if self._tokens.isdisjoint(tokens):
            return [tokens]
        positions = [i for i, token in enumerate(tokens) if token in self._tokens]
        if self._remember:
            self._found += [tokens[i] for i in positions]
            self._rows += [row] * len(positions)
        return [tokens[before + 1 : after] for before, after in zip([-1, *positions], [*positions, None], strict=True)]

    def reinsert(self, rows: _core.IdRows, ids: Mapping[str, int]) -> tuple[Ids, Longs]:
        """Returns the rows' values and offsets, with the reserved tokens' ids in their original positions."""
        if not self._found:
            return rows.take()
        positions = rows.take_boundaries()
        values, offsets = rows.take()
        found = [ids[token] for token in self._found]
        return np.insert(values, positions, found), offsets + np.searchsorted(self._rows, np.arange(len(offsets)))
