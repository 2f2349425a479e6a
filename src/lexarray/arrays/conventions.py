"""What scikit-learn expects of an estimator's errors and arguments, met without importing it."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class NotFittedError(ValueError, AttributeError):
    """An object was used before `fit`. Once scikit-learn is imported, this is its `NotFittedError` too."""

    def __new__(cls, *arguments: object) -> Self:
        theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
        return super().__new__(_also(theirs) if theirs and cls is NotFittedError else cls, *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return NotFittedError, self.args


@functools.cache
def _also(theirs: type) -> Any:
    return type("NotFittedError", (NotFittedError, theirs), {"__module__": NotFittedError.__module__})


def accepts_xy(method: Method) -> Method:
    """Lets `texts` be passed as X=, and `labels` as y=."""
    own = inspect.signature(method).parameters
    names = {theirs: ours for theirs, ours in (("X", "texts"), ("y", "labels")) if ours in own}

    @functools.wraps(method)
    def renaming(*arguments: Any, **named: Any) -> Any:
        if not named:
            return method(*arguments)
        renamed = {ours: named.pop(theirs) for theirs, ours in names.items() if theirs in named}
        return method(*arguments, **named, **renamed)

    return cast(Method, renaming)
