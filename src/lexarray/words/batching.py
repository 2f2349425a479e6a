"""Reads texts into the batches that the core scans, and runs the steps that a scheme needs in Python."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple, TypeAlias

from lexarray import _core
from lexarray.base.errors import InputTypeError
from lexarray.base.options import short_repr
from lexarray.base.types import Texts
from lexarray.words.arrow_column import ArrowColumn, fill_batch
from lexarray.words.columns import open_texts, read_row
from lexarray.words.reserved import ReservedTokens
from lexarray.words.scheme import Scheme

# Characters per thread in a batch, for unigrams. It is large enough that waking the threads costs little.
BATCH_SIZE = 1 << 21
_CHUNKS_PER_BATCH = 64  # per thread, so that the threads finish at nearly the same time
# The first batches are small, since the other threads wait for them. Later ones are read while those threads scan.
_CHUNKS_IN_FIRST_BATCHES = 4, 32

# Converts an item that is not a str to a text or a token list. Its second argument is the row number.
ReadRow: TypeAlias = Callable[[Any, int], str | list[str]]
_Packed: TypeAlias = bytes | tuple[bytes, ...]  # a tuple has the runs of tokens between reserved tokens


class Prepared(list[Any]):
    """Rows that have been through a scheme's steps in Python: cleaned texts, or the tokens that it split them into."""


class RowReader(NamedTuple):
    """How to handle the rows that are not a str."""

    read: ReadRow = read_row
    reserved: ReservedTokens | None = None
    known_tokens: Container[str] = ()  # a model's vocabulary, which may contain phrases


def max_chars_for_one_thread(scheme: Scheme) -> int:
    """Up to this many characters, starting threads takes longer than they save."""
    return BATCH_SIZE // 16 // scheme.tokens_per_word


def iter_batches(texts: Texts, scheme: Scheme, threads: int, reader: RowReader, row: int = 0) -> Iterator[_core.Batch]:
    """Yields batches, reading `texts` once. `row` is the row number of the first text."""
    rows = open_texts(texts)
    convert = functools.partial(_convert, scheme, reader)
    fill: Callable[[_core.Batch], None]
    if isinstance(rows, Prepared):
        fill = functools.partial(_pull, iter(rows), _pack_tokens)
    elif scheme.splits_in_python or scheme.preprocessor is not None:
        converted = (item if isinstance(item, str) else convert(item, i) for i, item in enumerate(rows, row))
        fill = functools.partial(_pull, _python_steps(converted, scheme, threads), _pack_tokens)
    elif isinstance(rows, ArrowColumn):
        fill = functools.partial(fill_batch, deque(rows.chunks))
    else:
        fill = functools.partial(_pull, iter(rows), convert)
    chunk = max(BATCH_SIZE // _CHUNKS_PER_BATCH // scheme.tokens_per_word, 1)
    for chunks in itertools.chain(_CHUNKS_IN_FIRST_BATCHES, itertools.repeat(_CHUNKS_PER_BATCH)):
        fill(batch := _core.Batch(row, chunk, chunk * chunks * min(threads, 16)))
        if batch:
            yield batch
        if not batch.is_full():
            return
        row += len(batch)


def _pull(items: Iterator[Any], convert: Callable[[Any, int], Any], batch: _core.Batch) -> None:
    batch.pull(items, convert)


def _convert(scheme: Scheme, reader: RowReader, item: Any, row: int) -> str | _Packed:
    if isinstance(text := reader.read(item, row), str):
        return text
    if reader.reserved is None or len(parts := reader.reserved.split(text, row)) == 1:
        return _core.pack(scheme.clean_tokens(text))
    return tuple(_core.pack(scheme.clean_tokens(part)) for part in parts)


def _python_steps(rows: Iterator[str | _Packed], scheme: Scheme, threads: int) -> Iterator[str | list[str] | _Packed]:
    preprocess = scheme.preprocessor or str
    if not scheme.splits_in_python:
        yield from (preprocess(text) if isinstance(text, str) else text for text in rows)
        return
    # `scheme.split` may read ahead. To keep the order, token lists queue here, with None in the position of each text.
    waiting: deque[_Packed | None] = deque()

    def texts() -> Iterator[str]:
        for text in rows:
            waiting.append(None if isinstance(text, str) else text)
            if isinstance(text, str):
                yield preprocess(text)

    for tokens in scheme.split(texts(), threads):
        while (token_list := waiting.popleft()) is not None:
            yield token_list
        yield tokens
    yield from (token_list for token_list in waiting if token_list is not None)


def _pack_tokens(tokens: list[str] | _Packed, row: int) -> _Packed:
    if not isinstance(tokens, list):
        return tokens
    try:
        return _core.pack(tokens)
    except TypeError:  # checking each token beforehand would be slow
        invalid = short_repr(next(token for token in tokens if not isinstance(token, str)))
        raise InputTypeError(f"The unit function must return strings, but returned {invalid} for row {row}.") from None
