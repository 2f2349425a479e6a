"""What an object is once it is saved or pickled: settings and arrays, which name no class."""

import functools
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from lexarray.base.types import Array

FORMAT = 3
# What restoring a damaged or forged state may raise.
RESTORE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, re.error)


class LoadError(ValueError):
    """A file that is not a saved model, is damaged, or needs something that was not supplied."""


@dataclass(frozen=True)
class State:
    """An object's settings, as JSON can hold them, and its arrays. Parts nest."""

    settings: dict[str, Any]
    arrays: dict[str, Array] = field(default_factory=dict)
    # Users' functions, in the order of their parts. A pickle carries them; `lx.load` is given them.
    functions: deque[Callable[..., Any]] = field(default_factory=deque)
    # The options of `lx.load` that accept another version of a dependency.
    waivers: frozenset[str] = frozenset()
    # The embedding model, if it is an object or lies elsewhere now. It travels as the functions do.
    embedders: list[Any] = field(default_factory=list)
    # Arrays that can be fetched again, and so are only read to save the object whole.
    bulk: dict[str, Callable[[], Array]] = field(default_factory=dict)

    def put(self, name: str, part: "State") -> None:
        self.settings[name] = part.settings
        self.arrays.update({f"{name}.{key}": array for key, array in part.arrays.items()})
        self.functions.extend(part.functions)
        self.embedders.extend(part.embedders)
        self.bulk.update({f"{name}.{key}": read for key, read in part.bulk.items()})

    def whole(self) -> "State":
        return replace(self, arrays=self.arrays | {name: read() for name, read in self.bulk.items()}, bulk={})

    def part(self, name: str) -> "State":
        prefix = f"{name}."
        arrays = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return replace(self, settings=self.settings[name], arrays=arrays)

    def array(self, name: str, dtype: DTypeLike, *shape: int | None, mapped: bool = False) -> Array:
        """The array, checked against `shape` (None: any length), and read into memory unless `mapped`."""
        array = self.arrays[name]
        fits = len(shape) == array.ndim and all(
            want in (None, got) for want, got in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ValueError(f"{name} is {array.dtype} of shape {array.shape}")
        if mapped:
            return array
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name} holds numbers that are not finite")
        return np.array(array)

    def packed(self, name: str) -> bytes:
        """Tokens as `_core.pack` writes them."""
        packed = self.array(name, np.uint8, None, mapped=True).tobytes()
        packed.replace(b"\xff", b" ").decode("utf-8", "surrogatepass")
        if packed[-1:] not in (b"", b"\xff"):
            raise ValueError(f"{name} ends inside a token")
        return packed

    def strings(self, name: str) -> Iterator[str]:
        """Those of `packed`, without a copy of them all."""
        view, start = self.array(name, np.uint8, None, mapped=True).data, 0
        for end in re.finditer(b"\xff", view):
            yield str(view[start : end.start()], "utf-8", "surrogatepass")
            start = end.end()
        if start < len(view):
            raise ValueError(f"{name} ends inside a string")

    def pickled(self) -> dict[str, Any]:
        arrays = {name: np.asarray(array) for name, array in self.arrays.items()}
        held = {"settings": self.settings, "arrays": arrays, "functions": list(self.functions)}
        return held | ({"embedders": self.embedders} if self.embedders else {})

    @staticmethod
    def unpickled(held: dict[str, Any]) -> "State":
        return State(
            held["settings"], held["arrays"], deque(held["functions"]), embedders=list(held.get("embedders", ()))
        )


class Saved:
    """A public class that pickles as its state, so that the classes inside it stay free to change."""

    # The attributes that the state stands for. Any others, such as a subclass's, are pickled as they are.
    _in_state: ClassVar[tuple[str, ...]] = ()

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Fills a blank object. The state may come from anyone, so this checks all of it."""
        raise NotImplementedError

    @classmethod
    def _restored(cls, state: State) -> Self:
        restored = cls.__new__(cls)
        restored._restore(state)
        return restored

    def _pickled(self) -> dict[str, Any]:
        return self._state().pickled()

    def _unpickle(self, held: dict[str, Any]) -> None:
        self._restore(State.unpickled(held))

    def __getstate__(self) -> dict[str, Any]:
        attributes = {
            name: value
            for name, value in vars(self).items()
            if name not in self._in_state and not isinstance(getattr(type(self), name, None), functools.cached_property)
        }
        return {"lexarray_format": FORMAT, "attributes": attributes, **self._pickled()}

    def __setstate__(self, held: dict[str, Any]) -> None:
        if (written := held.get("lexarray_format", 1)) > FORMAT:
            raise too_new("This pickle", written)
        if written < FORMAT:
            held = PICKLE_UPGRADES[written](self, held)
        vars(self).update(held["attributes"])
        self._unpickle(held)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin


# For each older format, what turns the contents of its pickles into today's. `lexarray.migrations` fills this.
PICKLE_UPGRADES: dict[int, Callable[[Any, dict[str, Any]], dict[str, Any]]] = {}


def too_new(what: object, written: object) -> LoadError:
    return LoadError(
        f"{what} has format {written}, newer than the format {FORMAT} that this lexarray reads. "
        "Upgrade lexarray to open it."
    )
