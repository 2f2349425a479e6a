"""Tokens and their ids."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_int, short_repr
from lexarray.base.state import State
from lexarray.base.types import Array, Ids
from lexarray.words.lexicon import Lexicon
from lexarray.words.packing import all_tokens, token_array, unpack_table


class Vocabulary(Lexicon):
    """An unchanging list of distinct tokens, where a token's position is its id.

    The `reserved` tokens have ids too, but no text produces them. Those that `tokens` lacks go first.

    >>> vocabulary = Vocabulary(["oak", "elm"], reserved=["<pad>"])
    >>> len(vocabulary), vocabulary["elm"], "ash" in vocabulary
    (3, 2, False)
    """

    _in_state = "_table", "reserved"

    def __init__(self, tokens: Iterable[str] = (), reserved: Iterable[str] = ()) -> None:
        listed, reserved = list(tokens), list(reserved)
        present = set(listed)
        listed = [token for token in reserved if token not in present] + listed
        if len(set(listed)) < len(listed):
            repeated = Counter(listed).most_common(1)[0][0]
            raise InputError(
                f"The vocabulary lists {short_repr(repeated)} more than once. Each token can have only one id."
            )
        hidden = set(reserved)
        self._fill(_core.pack(listed), [at for at, token in enumerate(listed) if token in hidden])

    @staticmethod
    def _of_packed(packed: bytes, reserved_ids: list[int]) -> "Vocabulary":
        """For tokens that are known to be distinct."""
        vocabulary = Vocabulary.__new__(Vocabulary)
        vocabulary._fill(packed, reserved_ids)
        return vocabulary

    def _fill(self, packed: bytes, reserved_ids: list[int]) -> None:
        self._table = unpack_table(packed, reserved_ids)
        self.reserved = dict(zip(self._table.tokens(np.array(reserved_ids, np.int32)), reserved_ids, strict=True))

    def _plus(self, table: _core.TokenTable, ids: Ids, threads: int) -> "Vocabulary":
        """A copy with these tokens of `table`, which it lacks, added at the end."""
        grown = Vocabulary._of_packed(self._table.packed(), list(self.reserved.values()))
        grown._table.append(table, ids, threads)
        return grown

    def _ids_of(self, table: _core.TokenTable, threads: int) -> Ids:
        """The id here of each token of `table`, or -1. Reserved tokens are not found."""
        return self._table.find_all(table, threads)

    def _lacks(self, table: _core.TokenTable, threads: int) -> Array:
        """Which tokens of `table` are not here, reserved or otherwise."""
        return unpack_table(self._table.packed()).find_all(table, threads) < 0

    @property
    def tokens(self) -> list[str]:
        """Every token, in id order."""
        return list(self._tokens)

    @cached_property
    def _tokens(self) -> tuple[str, ...]:
        return tuple(all_tokens(self._table))

    def _numbering(self, missing: int) -> _core.Numbering:
        return _core.LookingUp(self._table, missing)

    def _find(self, token: str) -> int:
        return self._table.find(token)

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tokens)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and (len(self), self.reserved, self._table.packed()) == (
            len(other),
            other.reserved,
            other._table.packed(),
        )

    def __repr__(self) -> str:
        first = self._table.tokens(np.arange(min(len(self._table), 7), dtype=np.int32))
        return f"<Vocabulary of {len(self):,}: {short_repr(first)}>"

    def _state(self) -> State:
        return State({"reserved": list(self.reserved.values())}, {"tokens": token_array(self._table)})

    def _restore(self, state: State) -> None:
        packed = state.packed("tokens")
        size = packed.count(b"\xff")
        self._fill(packed, sorted(check_int("A reserved id", at, 0, size - 1) for at in state.get("reserved", list)))
        if len(self._table) != size or any(self._table.find(token) >= 0 for token in self.reserved):
            raise InputError("a token is listed twice")
