"""Lists for properties such as `tokens`, which act as copies but are not copied on each access."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

_MUTATORS = "append clear extend insert pop remove reverse sort __delitem__ __iadd__ __imul__ __setitem__".split()


class _WatchedList(list[str]):
    """A list that records whether it was modified."""

    is_modified = False

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)


def _marking(method: Callable[..., Any]) -> Callable[..., Any]:
    def mutate(self: _WatchedList, *args: Any, **kwargs: Any) -> Any:
        self.is_modified = True
        return method(self, *args, **kwargs)

    return mutate


for _name in _MUTATORS:
    setattr(_WatchedList, _name, _marking(getattr(list, _name)))


class ListCopies:
    """Gives each caller a list of its own. The last one is reused if it is unmodified and no longer referenced.

    So `vocabulary.tokens[i]` in a loop takes constant time, and changing such a list affects nothing else.
    """

    def __init__(self, items: Iterable[str]) -> None:
        self.items = tuple(items)
        self._last = _WatchedList(self.items)

    def get(self) -> list[str]:
        # The reference count is compared with that of an object that only this one refers to, whatever the interpreter.
        holder = [object()]
        last, probe = self._last, holder[0]
        if last.is_modified or sys.getrefcount(last) > sys.getrefcount(probe):
            self._last = last = _WatchedList(self.items)
        return last
