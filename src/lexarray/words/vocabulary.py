"""The two ways to map a token to its id: a vocabulary, and hashing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_int, check_strings, short_repr
from lexarray.base.shared_list import ListCopies
from lexarray.base.state import Saved, State
from lexarray.base.types import Ids
from lexarray.words.packing import all_tokens, token_array, unpack_table


class Lexicon(Saved):
    """Maps tokens to the ids from 0 to `len(self) - 1`. Input text never produces a `reserved` token's id."""

    reserved: dict[str, int]

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def tokens(self) -> list[str]:
        """Every token, in id order."""
        raise NotImplementedError

    def _id_mapper(self, missing: int) -> _core.IdMapper:
        raise NotImplementedError

    def _find(self, token: str) -> int:
        return self._id_mapper(-1).id_of(token)

    def get(self, token: str, default: int | None = None) -> int | None:
        """Looks up a token's id.

        Args:
            token: The token to look up.
            default: The value to return if the token has no id.

        Returns:
            The token's id, or `default`.
        """
        found = self.reserved.get(token, self._find(str(token))) if isinstance(token, str) else -1
        return found if found >= 0 else default

    def __getitem__(self, token: str) -> int:
        if not isinstance(token, str):
            raise InputTypeError(f"A vocabulary maps tokens to ids. For an id, use .tokens[{short_repr(token)}].")
        if (found := self.get(token)) is None:
            raise KeyError(token)
        return found

    def __contains__(self, token: Any) -> bool:
        return self.get(token) is not None


class Vocabulary(Lexicon):
    """An immutable list of distinct tokens, in which a token's position is its id.

    Args:
        tokens: The tokens, in id order.
        reserved: Special tokens, such as padding. They have ids, but input text never produces them. Those that are
            not in `tokens` get the first ids.

    Raises:
        InputError: If a token is listed more than once.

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
            repeated = short_repr(Counter(listed).most_common(1)[0][0])
            raise InputError(f"The vocabulary lists {repeated} more than once. Each token can have only one id.")
        hidden = set(reserved)
        self._fill(_core.pack(listed), [i for i, token in enumerate(listed) if token in hidden])

    def _fill(self, packed: bytes, reserved_ids: list[int]) -> None:
        self._table = unpack_table(packed, reserved_ids)
        self.reserved = dict(zip(self._table.tokens(np.array(reserved_ids, np.int32)), reserved_ids, strict=True))

    @property
    def tokens(self) -> list[str]:
        """Every token, in id order."""
        return self._tokens.get()

    @cached_property
    def _tokens(self) -> ListCopies:
        return ListCopies(all_tokens(self._table))

    def _id_mapper(self, missing: int) -> _core.IdMapper:
        return _core.LookupMapper(self._table, missing)

    def _find(self, token: str) -> int:
        return self._table.find(token)

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tokens.items)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vocabulary) or (len(self), self.reserved) != (len(other), other.reserved):
            return False
        return self._table.packed() == other._table.packed()

    def __repr__(self) -> str:
        first = self._table.tokens(np.arange(min(len(self._table), 7), dtype=np.int32))
        return f"<Vocabulary of {len(self):,}: {short_repr(first)}>"

    def _state(self) -> State:
        return State({"reserved": list(self.reserved.values())}, {"tokens": token_array(self._table)})

    def _restore(self, state: State) -> None:
        packed = state.packed("tokens")
        size = packed.count(b"\xff")
        self._fill(packed, sorted(check_int("A reserved id", i, 0, size - 1) for i in state.get("reserved", list)))
        if len(self._table) != size or any(self._table.find(token) >= 0 for token in self.reserved):
            raise InputError("a token is listed twice")


class Buckets(Lexicon):
    """Maps every token to an id by hashing it with MurmurHash3, and stores no tokens. `buckets=` creates one.

    Args:
        size: The number of ids, including those of the reserved tokens.
        reserved: Special tokens, such as padding. They get the first ids, which input text never produces.

    Raises:
        InputError: If `size` is not greater than the number of reserved tokens.

    >>> buckets = Buckets(1000, reserved=["<pad>"])
    >>> len(buckets), buckets["<pad>"], buckets["oak"] == Buckets(999)["oak"] + 1
    (1000, 0, True)
    """

    _in_state = "reserved", "_size", "_signed"
    __iter__ = None

    def __init__(self, size: int, reserved: Iterable[str] = (), *, _signed: bool = False) -> None:
        names = dict.fromkeys(check_strings("reserved", reserved))
        self.reserved = {token: i for i, token in enumerate(names)}
        self._size = check_int(f"buckets, which includes the {len(names)} reserved tokens,", size, len(names) + 1)
        self._signed = _signed  # if so, an id is twice the bucket, plus 1 if the token's sign is negative

    def __len__(self) -> int:
        return self._size

    @property
    def tokens(self) -> list[str]:
        """Always raises InputError, since hashing stores no tokens."""
        raise InputError("Hashing keeps no tokens, so ids cannot be turned back into tokens. Leave out buckets=.")

    def _id_mapper(self, missing: int) -> _core.IdMapper:
        return _core.HashingMapper(self._size - len(self.reserved), len(self.reserved), self._signed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Buckets) and self._state() == other._state()

    def __repr__(self) -> str:
        return f"Buckets({self._size}, reserved={short_repr(list(self.reserved))})"

    def _state(self) -> State:
        return State({"size": self._size, "reserved": list(self.reserved), "signed": self._signed})

    def _restore(self, state: State) -> None:
        Buckets.__init__(self, state.get("size"), state.get("reserved"), _signed=state.get("signed"))


def id_mapper(lexicon: Lexicon, missing: int = -1) -> _core.IdMapper:
    """Returns the core's form of the lexicon. A token without an id gets `missing`."""
    return lexicon._id_mapper(missing)


def table_of(vocabulary: Vocabulary) -> _core.TokenTable:
    """Returns the core's table. It contains every token, but lookups do not find the reserved ones."""
    return vocabulary._table


def unpack_vocabulary(packed: bytes, reserved_ids: list[int]) -> Vocabulary:
    """Builds a vocabulary from packed tokens, without checking that they are distinct."""
    vocabulary = Vocabulary.__new__(Vocabulary)
    vocabulary._fill(packed, reserved_ids)
    return vocabulary


def append_tokens(vocabulary: Vocabulary, table: _core.TokenTable, ids: Ids, threads: int) -> Vocabulary:
    """Returns a copy with these tokens of `table` appended. They must be new."""
    extended = unpack_vocabulary(vocabulary._table.packed(), list(vocabulary.reserved.values()))
    extended._table.append(table, ids, threads)
    return extended
