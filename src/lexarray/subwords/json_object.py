"""The objects in a tokenizer.json, read so that nothing in them is passed over."""

from collections.abc import Iterator
from typing import Any, Self, TypeVar

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr

MAX_STEPS = 2000
Value = TypeVar("Value")
_NEEDED: Any = object()


class UnsupportedError(InputError):
    """A part that tokenizers may well know, and that lexarray does not implement. The message names it."""


class JsonObject:
    """As a context, it refuses the keys that were not asked for: they might have changed the ids."""

    def __init__(self, role: str, fields: Any) -> None:
        if not isinstance(fields, dict):
            raise InputError(f"its {role} is {short_repr(fields)}, not an object")
        self.role, self._unread = role, dict(fields)
        self.kind = self.get("type", str, "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *details: object) -> None:
        if failure is None and self._unread:
            raise self.unsupported(f"the option {short_repr(next(iter(self._unread)))}")

    def holds(self, key: str, kind: type) -> bool:
        return type(self._unread.get(key)) is kind

    def get(self, key: str, kind: type[Value], default: Value = _NEEDED) -> Value:
        """A value that is null counts as absent."""
        value: Value = self._unread.pop(key, None)
        if value is None and default is not _NEEDED:
            return default
        if type(value) is not kind:
            raise InputError(f"the {key} of its {self.role} is {short_repr(value)}")
        return value

    def letter(self, key: str) -> str:
        if len(letter := self.get(key, str)) != 1:
            raise InputError(f"the {key} of its {self.role} is {short_repr(letter)}, not one character")
        return letter

    def ignore(self, *keys: str) -> None:
        """For what concerns only offsets, pairs of texts or batches."""
        for key in keys:
            self._unread.pop(key, None)

    def unsupported(self, detail: str = "") -> UnsupportedError:
        if not self.kind:
            return UnsupportedError(f"{detail} of its {self.role}" if detail else f"a {self.role} without a type")
        return UnsupportedError(f"{detail} of " * bool(detail) + f"the {self.role} {short_repr(self.kind)}")


def flatten_sequence(role: str, fields: Any, members: str) -> Iterator[JsonObject]:
    """The part, or each part of a Sequence, whose list is named `members`."""
    waiting, seen = [] if fields is None else [fields], 0
    while waiting:
        if (seen := seen + 1) > MAX_STEPS:
            raise UnsupportedError(f"a {role} of more than {MAX_STEPS:,} steps")
        if (part := JsonObject(role, waiting.pop())).kind != "Sequence":
            yield part
            continue
        with part:
            waiting += reversed(part.get(members, list))
