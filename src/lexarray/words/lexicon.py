"""From a token to its id: the interface, and hashing. `Vocabulary` is the other way."""

from collections.abc import Iterable
from typing import Any

from lexarray import _core
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.state import Saved, State


class Lexicon(Saved):
    """Gives tokens ids below its length. The `reserved` tokens have ids too, but no text produces them."""

    reserved: dict[str, int]

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def tokens(self) -> list[str]:
        """Every token, in id order."""
        raise NotImplementedError

    def _numbering(self, missing: int) -> _core.Numbering:
        """The same for the core. A token without an id gets `missing`."""
        raise NotImplementedError

    def _find(self, token: str) -> int:
        return self._numbering(-1).id_of(token)

    def get(self, token: str, default: int | None = None) -> int | None:
        """The token's id, or `default` if it has none."""
        found = self.reserved.get(token, self._find(str(token))) if isinstance(token, str) else -1
        return found if found >= 0 else default

    def __getitem__(self, token: str) -> int:
        if not isinstance(token, str):
            raise InputTypeError(
                f"A vocabulary maps tokens to ids. For the token of an id, use .tokens[{options.short_repr(token)}]."
            )
        if (found := self.get(token)) is None:
            raise KeyError(token)
        return found

    def __contains__(self, token: Any) -> bool:
        return self.get(token) is not None


class Buckets(Lexicon):
    """Gives every token an id by hashing it with MurmurHash3, and so lists none. `buckets=` makes one.

    Args:
        size: the number of ids. The `reserved` tokens get the first ones.

    >>> buckets = Buckets(1000, reserved=["<pad>"])
    >>> len(buckets), buckets["<pad>"], buckets["oak"] == Buckets(999)["oak"] + 1
    (1000, 0, True)
    """

    _in_state = "reserved", "_size", "_signed"
    __iter__ = None

    def __init__(self, size: int, reserved: Iterable[str] = (), *, _signed: bool = False) -> None:
        names = dict.fromkeys(options.check_strings("reserved", reserved))
        self.reserved = {token: at for at, token in enumerate(names)}
        self._size = options.check_int(f"buckets, which counts the {len(names)} reserved,", size, len(names) + 1)
        self._signed = _signed  # then an id is twice the bucket, plus 1 if the token counts as -1

    def __len__(self) -> int:
        return self._size

    @property
    def tokens(self) -> list[str]:
        """Raises, since there are none to list."""
        raise InputError(
            "Hashing keeps no tokens, so ids cannot be turned back into them. Leave out buckets= for that."
        )

    def _numbering(self, missing: int) -> _core.Numbering:
        return _core.Hashing(self._size - len(self.reserved), len(self.reserved), self._signed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Buckets) and self._state() == other._state()

    def __repr__(self) -> str:
        return f"Buckets({self._size}, reserved={options.short_repr(list(self.reserved))})"

    def _state(self) -> State:
        return State({"size": self._size, "reserved": list(self.reserved), "signed": self._signed})

    def _restore(self, state: State) -> None:
        Buckets.__init__(self, state.get("size"), state.get("reserved"), _signed=state.get("signed"))
