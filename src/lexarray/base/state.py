"""The saved form of an object, in both files and pickles: settings and arrays, with no reference to a class."""

import functools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from lexarray.base.errors import InputError, LoadError
from lexarray.base.types import Array

FORMAT = 3

SavedType = TypeVar("SavedType", bound="Saved")


@dataclass(frozen=True)
class State:
    """An object's JSON-serializable settings and its arrays. The states of its components are nested in it.

    A file may come from anyone, so read it only through the methods below. They raise InputError for anything that
    is missing or malformed, which `lx.load` reports as a damaged file.
    """

    settings: dict[str, Any]
    arrays: dict[str, Array] = field(default_factory=dict)
    # Users' functions, in the order of their components. A pickle contains them; `lx.load` takes them as an argument.
    functions: deque[Callable[..., Any]] = field(default_factory=deque)
    # The options of `lx.load` that accept another version of a dependency.
    waivers: frozenset[str] = frozenset()
    # The embedding model, if it is a user's object or has moved. It is passed as the functions are.
    embedders: list[Any] = field(default_factory=list)
    # Functions that read arrays which can be downloaded again, and so are saved only with `whole=True`.
    optional_arrays: dict[str, Callable[[], Array]] = field(default_factory=dict)

    def put(self, name: str, part: "State | Saved") -> None:
        """Nests a component's state under `name`."""
        part = part if isinstance(part, State) else to_state(part)
        self.settings[name] = part.settings
        self.arrays.update({f"{name}.{key}": array for key, array in part.arrays.items()})
        self.functions.extend(part.functions)
        self.embedders.extend(part.embedders)
        self.optional_arrays.update({f"{name}.{key}": read for key, read in part.optional_arrays.items()})

    def with_optional_arrays(self) -> "State":
        return replace(self, arrays=self.arrays | {name: read() for name, read in self.optional_arrays.items()})

    def __contains__(self, name: str) -> bool:
        return name in self.settings or name in self.arrays

    def get(self, name: str, cls: Any = object) -> Any:
        """Returns a setting, which must be an instance of `cls`."""
        if name not in self.settings or not isinstance(self.settings[name], cls):
            raise InputError(f"{name} is missing or has the wrong type")
        return self.settings[name]

    def pick(self, names: Iterable[str]) -> dict[str, Any]:
        """Returns these settings, to pass on as keyword arguments."""
        return {name: self.get(name) for name in names}

    def part(self, name: str) -> "State":
        """Returns the state that `put` nested under `name`."""
        prefix = f"{name}."
        arrays = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return replace(self, settings=self.get(name, dict), arrays=arrays)

    def restore(self, name: str, cls: type[SavedType]) -> SavedType:
        """Rebuilds the object that `put` nested under `name`."""
        return from_state(cls, self.part(name))

    def array(self, name: str, dtype: DTypeLike | list[DTypeLike], *shape: int | None, mapped: bool = False) -> Array:
        """Returns an array of the given dtype(s) and shape (None: any length). It is a copy, unless `mapped`."""
        if (array := self.arrays.get(name)) is None:
            raise InputError(f"{name} is missing")
        fits = len(shape) == array.ndim and all(size in (None, array.shape[i]) for i, size in enumerate(shape))
        if array.dtype not in (dtype if isinstance(dtype, list) else [dtype]) or not fits:
            raise InputError(f"{name} is {array.dtype} of shape {array.shape}")
        if not mapped and array.dtype.kind == "f" and not np.isfinite(array).all():
            raise InputError(f"{name} contains numbers that are not finite")
        return array if mapped else np.array(array)

    def packed(self, name: str) -> bytes:
        """Returns packed tokens, as `_core.pack` writes them: UTF-8, with the byte 0xFF after each token."""
        packed = self.array(name, np.uint8, None, mapped=True).tobytes()
        _decode(packed.replace(b"\xff", b" "), name)
        if packed[-1:] not in (b"", b"\xff"):
            raise InputError(f"{name} ends inside a token")
        return packed

    def strings(self, name: str) -> Iterator[str]:
        """Yields the strings of a packed array, without copying the array."""
        view = self.array(name, np.uint8, None, mapped=True).data
        start = 0
        for end in re.finditer(b"\xff", view):
            yield _decode(view[start : end.start()], name)
            start = end.end()
        if start < len(view):
            raise InputError(f"{name} ends inside a string")

    def pickled(self) -> dict[str, Any]:
        arrays = {name: np.asarray(array) for name, array in self.arrays.items()}
        contents = {"settings": self.settings, "arrays": arrays, "functions": list(self.functions)}
        return contents | ({"embedders": self.embedders} if self.embedders else {})

    @staticmethod
    def unpickled(contents: dict[str, Any]) -> "State":
        functions, embedders = deque(contents["functions"]), list(contents.get("embedders", ()))
        return State(contents["settings"], contents["arrays"], functions, embedders=embedders)


def _decode(data: bytes | memoryview, name: str) -> str:
    try:
        return str(data, "utf-8", "surrogatepass")
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8") from None


class Saved:
    """A public class that pickles as its state, so that the classes inside it can change between releases."""

    # The attributes that the state replaces in a pickle. Any others, such as a subclass's, are pickled as they are.
    _in_state: ClassVar[tuple[str, ...]] = ()

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Initializes an object from its state, instead of `__init__`."""
        raise NotImplementedError

    def _pickled(self) -> dict[str, Any]:
        return self._state().pickled()

    def _unpickle(self, contents: dict[str, Any]) -> None:
        self._restore(State.unpickled(contents))

    def __getstate__(self) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(self).items() if _is_pickled_as_is(type(self), name)}
        return {"lexarray_format": FORMAT, "attributes": attributes, **self._pickled()}

    def __setstate__(self, contents: dict[str, Any]) -> None:
        if (version := contents.get("lexarray_format", 1)) > FORMAT:
            raise too_new("This pickle", version)
        if version < FORMAT:
            contents = PICKLE_UPGRADES[version](self, contents)
        vars(self).update(contents["attributes"])
        self._unpickle(contents)

    def __copy__(self) -> Self:
        copied = type(self).__new__(type(self))
        vars(copied).update(vars(self))
        return copied


def _is_pickled_as_is(cls: type[Saved], name: str) -> bool:
    return name not in cls._in_state and not isinstance(getattr(cls, name, None), functools.cached_property)


def to_state(saved: Saved) -> State:
    return saved._state()


def from_state(cls: type[SavedType], state: State) -> SavedType:
    restored = cls.__new__(cls)
    restored._restore(state)
    return restored


# For each older format, the function that upgrades the contents of its pickles. `lexarray.migrations` fills this.
PICKLE_UPGRADES: dict[int, Callable[[Any, dict[str, Any]], dict[str, Any]]] = {}


def too_new(what: object, version: object) -> LoadError:
    return LoadError(f"{what} has format {version}, newer than this release's format {FORMAT}. Upgrade lexarray.")
