"""`lx.Segments`, and the loop over chunks of texts that builds one."""

import contextlib
import operator
import time
from collections.abc import Callable, Iterable
from typing import Any, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import short_repr
from lexarray.base.progress import progress_bar
from lexarray.base.row_errors import naming_rows, row_error
from lexarray.base.types import Array, Longs, Texts
from lexarray.words.columns import iter_chunks

MAX_CHARS = 350_000_000  # in one text, as in core/words/text.hpp
_SECONDS_BEFORE_PROGRESS = 1


class Segments(tuple[str, ...]):
    """Parts of texts, as `sentences` and `passages` return them: a tuple of strings that knows where each is from.

    A slice, a list of indices or a mask selects other `Segments`. They equal any list or tuple of the same strings.

    Args:
        strings: the parts.
        rows: for each part, the index of its text. It is kept as the int64 array `.rows`.
        spans: for each part, its start and end in that text. It is kept as the int64 array `.spans`, of shape (n, 2).

    Raises:
        InputError: there is not exactly one row and one span for each string.

    >>> parts = sentences(["Hi. Bye.", "Yes."])
    >>> parts[1], parts.rows.tolist(), parts.spans.tolist()
    ('Bye.', [0, 0, 1], [[0, 3], [4, 8], [0, 4]])
    """

    rows: Longs
    spans: Longs

    def __new__(cls, strings: Iterable[str], rows: ArrayLike, spans: ArrayLike) -> Self:
        self = super().__new__(cls, strings)
        self.rows, self.spans = np.array(rows, np.int64), np.array(spans, np.int64)
        if self.rows.shape != (len(self),) or self.spans.size != 2 * len(self):
            raise InputError(f"Pass one row and one (start, end) pair for each of the {len(self):,} strings.")
        self.spans = self.spans.reshape(-1, 2)
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return list(self), self.rows, self.spans

    @overload  # type: ignore[override]  # an array has `__index__` too, so it must come first
    def __getitem__(self, index: slice | list[int] | Array) -> "Segments": ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, index: SupportsIndex) -> str: ...
    def __getitem__(self, index: Any) -> "str | Segments":
        item = super().__getitem__
        if isinstance(index, slice):
            return Segments(item(index), self.rows[index], self.spans[index])
        if isinstance(index, list) or getattr(index, "ndim", 0) > 0:
            chosen = np.arange(len(self))[index]
            return Segments(map(item, chosen.tolist()), self.rows[chosen], self.spans[chosen])
        return item(operator.index(index))

    def __eq__(self, other: object) -> bool:
        return super().__eq__(tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __repr__(self) -> str:
        texts = "1 text" if (count := len(np.unique(self.rows))) == 1 else f"{count:,} texts"
        return f"<Segments: {len(self):,} from {texts}: {short_repr(list(self[:7]))}>"


def split_in_chunks(texts: Texts, title: str, split: Callable[[list[str], int], tuple[list[str], Longs]]) -> Segments:
    """`split(texts, first row)` returns the parts of some texts, and their (row, start, end) among those."""
    strings: list[str] = []
    places = [np.empty((0, 3), np.int64)]
    started, update = time.monotonic(), None
    with naming_rows(texts), contextlib.ExitStack() as stack:
        for first, rows in iter_chunks(texts):
            parts, found = split(chunk := _check_strings(list(rows), first), first)
            found[:, 0] += first
            strings += parts
            places.append(found)
            if time.monotonic() - started > _SECONDS_BEFORE_PROGRESS:
                update = update or stack.enter_context(progress_bar(title, None))
                update(0, f"{first + len(chunk):,} texts")
    joined = np.concatenate(places)
    return Segments(strings, joined[:, 0], joined[:, 1:])


def _check_strings(rows: list[Any], first: int) -> list[str]:
    for row, text in enumerate(rows, first):
        if not isinstance(text, str):
            remedy = "Only strings can be split. Join its items: ' '.join(row)."
            raise row_error(InputTypeError, f"There is a list, {short_repr(text)}, in ", [row], f". {remedy}")
        if len(text) > MAX_CHARS:
            raise row_error(InputError, "The text in ", [row], f" has over {MAX_CHARS:,} characters. Split it first.")
    return rows
