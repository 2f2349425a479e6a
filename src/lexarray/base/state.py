"""The saved form of an object, in files and in pickles alike: settings and arrays that name no class."""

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
    """An object's settings, as JSON can hold them, and its arrays. The states of its parts are nested in it.

    A file may come from anyone, so read it only through the methods below. They raise InputError for anything that
    is missing or malformed, which `lx.load` reports as a damaged file.
    """

    settings: dict[str, Any]
    arrays: dict[str, Array] = field(default_factory=dict)
    # Users' functions, in the order of their parts. A pickle carries them; `lx.load` takes them as an argument.
    functions: deque[Callable[..., Any]] = field(default_factory=deque)
    # The options of `lx.load` that accept another version of a dependency.
    waivers: frozenset[str] = frozenset()
    # The embedding model, if it is a user's object or has moved. It is passed as the functions are.
    embedders: list[Any] = field(default_factory=list)
    # Readers of arrays that can be downloaded again, and so are saved only with `whole=True`.
    optional_arrays: dict[str, Callable[[], Array]] = field(default_factory=dict)

    def put(self, name: str, part: "State | Saved") -> None:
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

    def get(self, name: str, kind: Any = object) -> Any:
        """A setting, which must be an instance of `kind`."""
        if name not in self.settings or not isinstance(self.settings[name], kind):
            raise InputError(f"{name} is missing or has the wrong type")
        return self.settings[name]

    def pick(self, names: Iterable[str]) -> dict[str, Any]:
        """These settings, to pass on as keyword arguments."""
        return {name: self.get(name) for name in names}

    def part(self, name: str) -> "State":
        prefix = f"{name}."
        arrays = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return replace(self, settings=self.get(name, dict), arrays=arrays)

    def restore(self, name: str, kind: type[SavedType]) -> SavedType:
        """The object that `put` stored under this name."""
        return from_state(kind, self.part(name))

    def array(self, name: str, dtype: DTypeLike | list[DTypeLike], *shape: int | None, mapped: bool = False) -> Array:
        """The array, checked against one or several dtypes and `shape` (None: any length). A copy, unless `mapped`."""
        if (array := self.arrays.get(name)) is None:
            raise InputError(f"{name} is missing")
        fits = len(shape) == array.ndim and all(size in (None, array.shape[at]) for at, size in enumerate(shape))
        if array.dtype not in (dtype if isinstance(dtype, list) else [dtype]) or not fits:
            raise InputError(f"{name} is {array.dtype} of shape {array.shape}")
        if not mapped and array.dtype.kind == "f" and not np.isfinite(array).all():
            raise InputError(f"{name} holds numbers that are not finite")
        return array if mapped else np.array(array)

    def packed(self, name: str) -> bytes:
        """Tokens as `_core.pack` writes them."""
        packed = self.array(name, np.uint8, None, mapped=True).tobytes()
        _decode(packed.replace(b"\xff", b" "), name)
        if packed[-1:] not in (b"", b"\xff"):
            raise InputError(f"{name} ends inside a token")
        return packed

    def strings(self, name: str) -> Iterator[str]:
        """The strings of a packed array, without a copy of the whole array."""
        view, start = self.array(name, np.uint8, None, mapped=True).data, 0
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
    """A public class that pickles as its state, so that the classes inside it stay free to change."""

    # The attributes that the state replaces in a pickle. Any others, such as a subclass's, are pickled as they are.
    _in_state: ClassVar[tuple[str, ...]] = ()

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Fills an object that `__init__` has not run on."""
        raise NotImplementedError

    def _pickled(self) -> dict[str, Any]:
        return self._state().pickled()

    def _unpickle(self, contents: dict[str, Any]) -> None:
        self._restore(State.unpickled(contents))

    def __getstate__(self) -> dict[str, Any]:
        attributes = {
            name: value
            for name, value in vars(self).items()
            if name not in self._in_state and not isinstance(getattr(type(self), name, None), functools.cached_property)
        }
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


def to_state(saved: Saved) -> State:
    return saved._state()


def from_state(kind: type[SavedType], state: State) -> SavedType:
    restored = kind.__new__(kind)
    restored._restore(state)
    return restored


# For each older format, the function that upgrades the contents of its pickles. `lexarray.migrations` fills this.
PICKLE_UPGRADES: dict[int, Callable[[Any, dict[str, Any]], dict[str, Any]]] = {}


def too_new(what: object, version: object) -> LoadError:
    return LoadError(
        f"{what} has format {version}, newer than the format {FORMAT} that this lexarray reads. "
        "Upgrade lexarray to open it."
    )
