"""The errors that lexarray raises on purpose. Each is also the built-in error that Python code would expect."""

import functools
import sys
from typing import Any, Self

from lexarray.base.pickling import new_instance


class LexarrayError(Exception):
    """The base of every error that names a problem with the input, an option or a file, and its remedy.

    Anything else that escapes from lexarray is either a system error, such as a full disk, or a bug.
    """


class InputError(LexarrayError, ValueError):
    """An argument or the data has a wrong value. The core raises it too."""


class InputTypeError(LexarrayError, TypeError):
    """An argument or the data has a wrong type."""


class ReadError(InputError):
    """A file of texts, word vectors or tokenizer rules is malformed or ambiguous. It is also a ValueError."""


class LoadError(InputError):
    """A file or pickle is not a saved model, is damaged, or needs something missing. It is also a ValueError."""


class DownloadError(LexarrayError, OSError):
    """A file could not be fetched from the hub."""


class NotFoundError(LexarrayError, FileNotFoundError):
    """A pretrained model, or one of its files, does not exist."""


class MissingExtraError(LexarrayError, ModuleNotFoundError):
    """An optional dependency is not installed."""


class UnknownWordError(LexarrayError, KeyError):
    """A word has no vector."""

    __str__ = Exception.__str__  # KeyError would quote the message


class NotFittedError(InputError, AttributeError):
    """An estimator was used before `fit`. Once scikit-learn is imported, this is its `NotFittedError` too."""

    def __new__(cls, *arguments: object) -> Self:
        base = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
        return super().__new__(_with_base(base) if base and cls is NotFittedError else cls, *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return new_instance, ("lexarray", "NotFittedError", *self.args)


@functools.cache
def _with_base(base: type) -> Any:
    return type("NotFittedError", (NotFittedError, base), {"__module__": __name__})
