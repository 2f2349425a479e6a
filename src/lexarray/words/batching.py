"""Reads texts into the batches that the core scans, running in Python whichever steps a scheme needs there."""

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

# Characters for each thread in a batch of single words: enough that little time goes into waking threads.
BATCH_SIZE = 1 << 21
_CHUNKS_PER_BATCH = 64  # in that, so that threads end at nearly the same time
# The first batch is small, since the other threads wait for it. They scan while each later one is read.
_CHUNKS_IN_FIRST_BATCHES = 4, 32

# Makes an item that is not a str into a text or a token list. It is given the row's number too.
ReadRow: TypeAlias = Callable[[Any, int], str | list[str]]
_Packed: TypeAlias = bytes | tuple[bytes, ...]  # the tuple has a token list's parts
_Convert: TypeAlias = Callable[[Any, int], str | _Packed]


class RowReader(NamedTuple):
    """What to do with the rows that are not a str."""

    read: ReadRow = read_row
    reserved: ReservedTokens | None = None
    known_tokens: Container[str] = ()  # a model's, which may have been fitted on token lists with phrases


def iter_batches(texts: Texts, scheme: Scheme, threads: int, reader: RowReader, row: int = 0) -> Iterator[_core.Batch]:
    """Reads `texts` once. `row` numbers the first."""
    rows, convert = open_texts(texts), functools.partial(_convert, scheme, reader)
    fill: Callable[[_core.Batch], None]
    if scheme.splits_in_python or scheme.preprocessor is not None:
        converted = (item if isinstance(item, str) else convert(item, at) for at, item in enumerate(rows, row))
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


def _pull(items: Iterator[Any], convert: _Convert, batch: _core.Batch) -> None:
    batch.pull(items, convert)


def _convert(scheme: Scheme, reader: RowReader, item: Any, row: int) -> str | _Packed:
    if isinstance(text := reader.read(item, row), str):
        return text
    if reader.reserved is None or len(parts := reader.reserved.parts(text, row)) == 1:
        return _core.pack(scheme.clean_tokens(text))
    return tuple(_core.pack(scheme.clean_tokens(part)) for part in parts)


def _python_steps(rows: Iterator[str | _Packed], scheme: Scheme, threads: int) -> Iterator[str | list[str] | _Packed]:
    rewrite = scheme.preprocessor or str
    if not scheme.splits_in_python:
        yield from (rewrite(text) if isinstance(text, str) else text for text in rows)
        return
    # The splitter may read ahead. Token lists wait here for their turn, and None holds a text's.
    waiting: deque[_Packed | None] = deque()

    def texts() -> Iterator[str]:
        for text in rows:
            waiting.append(None if isinstance(text, str) else text)
            if isinstance(text, str):
                yield rewrite(text)

    for tokens in scheme.split(texts(), threads):
        while (given := waiting.popleft()) is not None:
            yield given
        yield tokens
    yield from (given for given in waiting if given is not None)


def _pack_tokens(tokens: list[str] | _Packed, row: int) -> _Packed:
    if not isinstance(tokens, list):
        return tokens
    try:
        return _core.pack(tokens)
    except TypeError:
        stray = next(token for token in tokens if not isinstance(token, str))
        raise InputTypeError(
            f"The unit function must return strings, but gave {short_repr(stray)} for row {row}."
        ) from None
