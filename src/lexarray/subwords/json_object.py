"""Typed access to the objects in a tokenizer.json, which ensures that no setting is silently ignored."""

from collections.abc import Iterator
from typing import Any, Self, TypeVar

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr

MAX_STEPS = 2000
Value = TypeVar("Value")
_REQUIRED: Any = object()


class UnsupportedError(InputError):
    """The file may be valid, but uses a feature that lexarray does not implement. The message names the feature."""


class JsonObject:
    """One object of the file. `name` is what messages call it, such as "normalizer", and `kind` is its "type".

    Leaving a `with` block raises an error if a key was never read, because that key might have changed the ids.
    """

    def __init__(self, name: str, fields: Any) -> None:
        if not isinstance(fields, dict):
            raise InputError(f"its {name} is {short_repr(fields)}, not an object")
        self.name, self._unread = name, dict(fields)
        self.kind = self.get("type", str, "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *details: object) -> None:
        if error_type is None and self._unread:
            raise self.unsupported(f"the option {short_repr(next(iter(self._unread)))}")

    def has(self, key: str, kind: type) -> bool:
        return type(self._unread.get(key)) is kind

    def get(self, key: str, kind: type[Value], default: Value = _REQUIRED) -> Value:
        """Checks the value's type and marks the key as read. A null counts as absent."""
        value: Value = self._unread.pop(key, None)
        if value is None and default is not _REQUIRED:
            return default
        if type(value) is not kind:
            raise InputError(f"the {key} of its {self.name} is {short_repr(value)}")
        return value

    def get_char(self, key: str) -> str:
        if len(char := self.get(key, str)) != 1:
            raise InputError(f"the {key} of its {self.name} is {short_repr(char)}, not one character")
        return char

    def ignore(self, *keys: str) -> None:
        """Marks keys as read that affect only offsets, pairs of texts or batches."""
        for key in keys:
            self._unread.pop(key, None)

    def unsupported(self, detail: str = "") -> UnsupportedError:
        if not self.kind:
            return UnsupportedError(f"{detail} of its {self.name}" if detail else f"a {self.name} without a type")
        subject = f"the {self.name} {short_repr(self.kind)}"
        return UnsupportedError(f"{detail} of {subject}" if detail else subject)


def flatten_sequence(name: str, fields: Any, members_key: str) -> Iterator[JsonObject]:
    """Yields a stage's steps in order. When the caller is done with a step, all of its keys must have been read."""
    pending = [] if fields is None else [fields]
    for _ in range(MAX_STEPS):
        if not pending:
            return
        with JsonObject(name, pending.pop()) as config:
            if config.kind == "Sequence":
                pending += reversed(config.get(members_key, list))
            else:
                yield config
    if pending:
        raise UnsupportedError(f"a {name} of more than {MAX_STEPS:,} steps")
