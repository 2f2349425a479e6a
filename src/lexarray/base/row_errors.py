"""Errors about some rows of the input, which a reader can restate with the places that a file's owner sees."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

_MAX_SHOWN = 5  # rows
Part: TypeAlias = str | Sequence[int]


def row_error(kind: type[Exception], *parts: Part) -> Exception:
    """Its message joins the `parts`, of which some are lists of rows, counting from 0."""
    error = kind(_message(parts, lambda rows: f"{numbered('row', rows)}, counting from 0"))
    vars(error)["row_parts"] = parts
    return error


def rows_of(error: Exception) -> set[int]:
    """Those that its message shows."""
    return {row for part in vars(error).get("row_parts", ()) if not isinstance(part, str) for row in part[:_MAX_SHOWN]}


def restate(error: Exception, describe: Callable[[Sequence[int]], str]) -> None:
    error.args = (_message(vars(error).pop("row_parts"), describe),)


def numbered(unit: str, numbers: Sequence[int]) -> str:
    return f"{unit}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _message(parts: Sequence[Part], describe: Callable[[Sequence[int]], str]) -> str:
    def place(rows: Sequence[int]) -> str:
        return describe(rows[:_MAX_SHOWN]) + f", and {len(rows) - _MAX_SHOWN:,} more" * (len(rows) > _MAX_SHOWN)

    return "".join(part if isinstance(part, str) else place(part) for part in parts)


@functools.singledispatch
def naming_rows(texts: object) -> contextlib.AbstractContextManager[None]:
    """Within it, errors about rows of `texts` name them by their place in a file, if `texts` is a Corpus."""
    return contextlib.nullcontext()
