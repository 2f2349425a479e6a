"""Checks of users' options, each with a message that says what to pass."""

import difflib
import importlib
import math
import numbers
import reprlib
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from lexarray.base.errors import InputError, InputTypeError, MissingExtraError

MAX_ID = 2**31 - 1

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 60


def short_repr(value: object) -> str:
    """Quotes a value for a message: shortened, and with control characters escaped."""
    return _short.repr(value)


def check_choice(name: str, value: object, allowed: Collection[str]) -> str:
    if isinstance(value, str) and value in allowed:
        return str(value)
    close = difflib.get_close_matches(str(value)[:100].lower(), allowed, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {short_repr(value)}.{hint}")


def check_int(name: str, value: object, minimum: int = 1, maximum: int = MAX_ID) -> int:
    if type(value) is int and minimum <= value <= maximum:  # formatting the message would slow down short calls
        return value
    message = f"{name} must be an integer from {minimum:,} to {maximum:,}, not {short_repr(value)}."
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputTypeError(message)
    if not minimum <= int(value) <= maximum:
        raise InputError(message)
    return int(value)


def check_optional_int(name: str, value: object, minimum: int = 1, maximum: int = MAX_ID) -> int | None:
    return None if value is None else check_int(name, value, minimum, maximum)


def check_number(name: str, value: object, minimum: float = 0, maximum: float = math.inf) -> float:
    bounds = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
    message = f"{name} must be a number {bounds}, not {short_repr(value)}."
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputTypeError(message)
    if not (minimum <= float(value) <= maximum and math.isfinite(value)):
        raise InputError(message)
    return float(value)


def check_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(f"{name} must be True or False, not {short_repr(value)}.")
    return bool(value)


def check_ngram_range(name: str, value: Any, maximum: int) -> tuple[int, int]:
    """Checks a (shortest, longest) pair of n-gram lengths."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputTypeError(f"{name} must be a pair (shortest, longest), such as (1, 2), not {short_repr(value)}.")
    shortest, longest = (check_int(f"Each end of {name}", end, 1, maximum) for end in value)
    if shortest > longest:
        raise InputError(f"{name} is (shortest, longest): write ({longest}, {shortest}).")
    return shortest, longest


def check_strings(name: str, value: object) -> tuple[str, ...]:
    """Checks a collection of strings. A set is sorted, since its order differs between processes."""
    if isinstance(value, str):
        raise InputTypeError(f"{name} must be a list of strings, not one string. Write [{short_repr(value)}].")
    if not isinstance(value, Iterable):
        raise InputTypeError(f"{name} must be a list of strings, not {short_repr(value)}.")
    items = tuple(value)
    for item in items:
        if not isinstance(item, str):
            raise InputTypeError(f"{name} must contain only strings, but contains {short_repr(item)}.")
    return tuple(map(str, sorted(items) if isinstance(value, set | frozenset) else items))


def require_extra(module: str, extra: str, purpose: str, alternative: str = "") -> Any:
    """Imports an optional dependency, or raises an error that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        message = f'{purpose} needs {module.partition(".")[0]}: pip install "lexarray[{extra}]"{alternative}'
        raise MissingExtraError(message, name=error.name) from error


def reject_combination(name: str, params: Any, **defaults: Any) -> None:
    """Raises if the option `name` is set in `params`, and one of the others is not at its default."""
    if getattr(params, name) is None:
        return
    for other, default in defaults.items():
        if (value := getattr(params, other)) is not None and (type(value), value) != (type(default), default):
            raise InputError(f"{name} cannot be combined with {other}={short_repr(value)}. Remove one of them.")
