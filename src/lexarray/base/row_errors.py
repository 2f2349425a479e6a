"""Errors about some rows of the input, which a file reader can reword to name the file and the line."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

_MAX_SHOWN = 5  # rows
MessagePart: TypeAlias = str | Sequence[int]


def row_error(error_type: type[Exception], *parts: MessagePart) -> Exception:
    """Makes an error whose message joins the `parts`: strings, and lists of row numbers that count from 0."""
    error = error_type(_message(parts, lambda rows: f"{format_numbers('row', rows)}, counting from 0"))
    vars(error)["row_parts"] = parts
    return error


def rows_named_in(error: Exception) -> set[int]:
    """Returns the rows that the error's message names."""
    return {row for part in vars(error).get("row_parts", ()) if not isinstance(part, str) for row in part[:_MAX_SHOWN]}


def reword_rows(error: Exception, describe: Callable[[Sequence[int]], str]) -> None:
    """Rewrites the error's message, with `describe` formatting each list of rows."""
    error.args = (_message(vars(error).pop("row_parts"), describe),)


@contextlib.contextmanager
def among_rows(rows: Sequence[int]) -> Iterator[None]:
    """For code that sees only these rows. An error that it raises about its n-th row then names `rows[n]`."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if parts := vars(error).get("row_parts"):
            renumbered = (part if isinstance(part, str) else [rows[row] for row in part] for part in parts)
            raise row_error(type(error), *renumbered) from None
        raise


def format_numbers(unit: str, numbers: Sequence[int]) -> str:
    """Formats, for example, "row 3" or "lines 3, 7"."""
    return f"{unit}{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"


def _message(parts: Sequence[MessagePart], describe: Callable[[Sequence[int]], str]) -> str:
    def format_rows(rows: Sequence[int]) -> str:
        shown = describe(rows[:_MAX_SHOWN])
        return f"{shown}, and {len(rows) - _MAX_SHOWN:,} more" if len(rows) > _MAX_SHOWN else shown

    return "".join(part if isinstance(part, str) else format_rows(part) for part in parts)


@functools.singledispatch
def naming_rows(texts: object) -> contextlib.AbstractContextManager[None]:
    """If `texts` is a Corpus, errors about its rows that are raised in this context name their file and line."""
    return contextlib.nullcontext()
