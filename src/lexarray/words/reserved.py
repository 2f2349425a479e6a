"""Reserved tokens in token lists. They pass by the analyzer, which would clean them, and are put back as ids."""

from collections.abc import Mapping

import numpy as np

from lexarray import _core
from lexarray.base.types import Ids, Longs


class ReservedTokens:
    """For one reading of some texts."""

    def __init__(self, tokens: frozenset[str], remember: bool = True) -> None:
        self._tokens, self._remember = tokens, remember
        self._found: list[str] = []
        self._rows: list[int] = []

    def parts(self, tokens: list[str], row: int) -> list[list[str]]:
        """The runs of other tokens around the reserved ones."""
        if self._tokens.isdisjoint(tokens):
            return [tokens]
        places = [at for at, token in enumerate(tokens) if token in self._tokens]
        if self._remember:
            self._found += [tokens[at] for at in places]
            self._rows += [row] * len(places)
        return [tokens[before + 1 : after] for before, after in zip([-1, *places], [*places, None], strict=True)]

    def put_back(self, rows: _core.IdRows, ids: Mapping[str, int]) -> tuple[Ids, Longs]:
        if not self._found:
            return rows.take()
        seams, (values, offsets) = rows.take_seams(), rows.take()
        found = [ids[token] for token in self._found]
        return np.insert(values, seams, found), offsets + np.searchsorted(self._rows, np.arange(len(offsets)))
