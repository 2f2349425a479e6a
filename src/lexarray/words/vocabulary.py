"""Tokens and their ids."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.base.options import shown, whole
from lexarray.base.state import Saved, State
from lexarray.base.types import Ids
from lexarray.words.scanner import Scanner, all_tokens
from lexarray.words.schemes.peers import KerasScheme


class Vocabulary(Saved):
    """An unchanging list of distinct tokens, where a token's position is its id.

    The `reserved` tokens have ids too, but no text produces them. Those that `tokens` lacks go first.

    >>> vocabulary = Vocabulary(["oak", "elm"], reserved=["<pad>"])
    >>> len(vocabulary), vocabulary["elm"], "ash" in vocabulary
    (3, 2, False)
    """

    _in_state = "table", "reserved"

    table: _core.Table
    reserved: dict[str, int]

    def __init__(self, tokens: Iterable[str] = (), reserved: Iterable[str] = ()) -> None:
        listed, reserved = list(tokens), list(reserved)
        present = set(listed)
        listed = [token for token in reserved if token not in present] + listed
        if len(set(listed)) < len(listed):
            repeated = Counter(listed).most_common(1)[0][0]
            raise ValueError(f"The vocabulary lists {shown(repeated)} more than once. Each token can have only one id.")
        hidden = set(reserved)
        self._fill(_core.pack(listed), [at for at, token in enumerate(listed) if token in hidden])

    def _fill(self, packed: bytes, reserved_ids: list[int]) -> None:
        self.table = _core.Table()
        self.table.add_packed(packed, reserved_ids)
        self.reserved = dict(zip(self.table.tokens(np.array(reserved_ids, np.int32)), reserved_ids, strict=True))

    def plus(self, table: _core.Table, ids: Ids) -> "Vocabulary":
        """A copy with these tokens of `table` added at the end."""
        grown = Vocabulary.__new__(Vocabulary)
        grown._fill(self.table.packed(), list(self.reserved.values()))
        grown.table.add_from(table, ids)
        return grown

    def ids_of(self, table: _core.Table) -> Ids:
        """The id here of each token of `table`, or -1. Reserved tokens are not found."""
        return self.table.find_all(table)

    @property
    def tokens(self) -> list[str]:
        """Every token, in id order."""
        return list(self._tokens)

    @functools.cached_property
    def _tokens(self) -> tuple[str, ...]:
        return tuple(all_tokens(self.table))

    def get(self, token: str, default: int | None = None) -> int | None:
        found = self.reserved.get(token, self.table.find(str(token))) if isinstance(token, str) else -1
        return found if found >= 0 else default

    def __getitem__(self, token: str) -> int:
        if not isinstance(token, str):
            raise TypeError(f"A vocabulary maps tokens to ids. For the token of an id, use .tokens[{shown(token)}].")
        if (found := self.get(token)) is None:
            raise KeyError(token)
        return found

    def __contains__(self, token: Any) -> bool:
        return self.get(token) is not None

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tokens)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and (len(self), self.reserved, self.table.packed()) == (
            len(other),
            other.reserved,
            other.table.packed(),
        )

    def __repr__(self) -> str:
        first = self.table.tokens(np.arange(min(len(self.table), 7), dtype=np.int32))
        return f"<Vocabulary of {len(self):,}: {shown(first)}>"

    def _state(self) -> State:
        tokens = np.frombuffer(self.table.packed(), np.uint8)
        return State({"reserved": list(self.reserved.values())}, {"tokens": tokens})

    def _restore(self, state: State) -> None:
        packed = state.packed("tokens")
        size = packed.count(b"\xff")
        self._fill(packed, sorted(whole("A reserved id", at, 0, size - 1) for at in state.settings["reserved"]))
        if len(self.table) != size or any(self.table.find(token) >= 0 for token in self.reserved):
            raise ValueError("a token is listed twice")


class HashedVocabulary(Vocabulary):
    """Gives every token an id by hashing it, and so lists none."""

    def __init__(self, buckets: int, reserved: Iterable[str]) -> None:
        super().__init__(reserved=reserved)
        self._buckets = buckets

    @property
    def _tokens(self) -> tuple[str, ...]:
        raise ValueError(
            "Hashing keeps no tokens, so ids cannot be turned back into them. Leave out buckets= for that."
        )

    def hash_into(self, scan: _core.Pass, batch: _core.Batch, threads: int) -> None:
        scan.hash(batch, self._buckets - len(self.reserved), len(self.reserved), False, threads)

    def get(self, token: str, default: int | None = None) -> int | None:
        if not isinstance(token, str) or token in self.reserved:
            return super().get(token, default)
        verbatim = Scanner(KerasScheme(lower=False))
        scan = verbatim.start(keeping=True)
        self.hash_into(scan, next(verbatim.batches([[token]], 1)), 1)
        return int(scan.take_ids()[0][0])

    def __len__(self) -> int:
        return self._buckets

    def __reduce__(self) -> tuple[Any, ...]:
        return HashedVocabulary, (self._buckets, list(self.reserved))


def tokens_by_id(ids: Mapping[str, Any]) -> list[str]:
    """The tokens of a token-to-id mapping whose ids run from 0 without a gap."""
    if sorted(ids.values()) != list(range(len(ids))):
        raise ValueError(
            "A vocabulary given as a dict must use each id from 0 up once. Add the missing ids, or pass a list."
        )
    return sorted(ids, key=ids.__getitem__)
