"""Support for scikit-learn's argument names X and y."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


def accepts_xy(method: Method) -> Method:
    """Lets `texts` be passed as X=, and `labels` as y=."""
    parameters = inspect.signature(method).parameters
    aliases = {alias: name for alias, name in (("X", "texts"), ("y", "labels")) if name in parameters}

    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not kwargs:
            return method(*args)
        renamed = {name: kwargs.pop(alias) for alias, name in aliases.items() if alias in kwargs}
        return method(*args, **kwargs, **renamed)

    return cast(Method, wrapper)
