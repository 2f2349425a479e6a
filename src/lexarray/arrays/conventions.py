"""What scikit-learn expects of an estimator's errors and arguments, met without importing it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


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
