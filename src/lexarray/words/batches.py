"""Reads texts into the batches that the core scans, running in Python whichever steps a scheme needs there."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from lexarray import _core
from lexarray.base.options import shown
from lexarray.base.types import Texts
from lexarray.words.columns import ArrowColumn, open_texts
from lexarray.words.schemes.scheme import Scheme

# Characters for each thread in a batch of single words: enough that little time goes into waking threads.
BATCH_SIZE = 1 << 21
_CHUNKS = 64  # in that, so that threads end at nearly the same time

# Makes an item that is not a str into a text or a token list. It is given the row's number too.
ReadRow: TypeAlias = Callable[[Any, int], str | list[str]]


def batches(texts: Texts, scheme: Scheme, threads: int, read: ReadRow, row: int = 0) -> Iterator[_core.Batch]:
    """Reads `texts` once. `row` numbers the first."""
    rows = open_texts(texts)
    in_python = scheme.splits_in_python or scheme.rewrite is not None
    fill: Callable[[_core.Batch], None]
    if isinstance(rows, ArrowColumn) and not in_python:
        fill = functools.partial(_borrow, deque(rows.chunks()))
    elif in_python:
        fill = functools.partial(_pull, _python_steps(iter(rows), scheme, threads, read, row), _pack_tokens)
    else:
        fill = functools.partial(_pull, iter(rows), functools.partial(_convert, scheme, read))
    chunk = max(BATCH_SIZE // _CHUNKS // scheme.density, 1)
    # The first batch is small, since the other threads wait for it. They scan while each later one is read.
    for chunks in itertools.chain([_CHUNKS // 16, _CHUNKS // 2], itertools.repeat(_CHUNKS)):
        fill(batch := _core.Batch(row, chunk, chunk * chunks * min(threads, 16)))
        if batch:
            yield batch
        if not batch.is_full():
            return
        row += len(batch)


def _pull(items: Iterator[Any], convert: Callable[[Any, int], str | bytes], batch: _core.Batch) -> None:
    batch.pull(items, convert)


def _borrow(chunks: deque[tuple[Any, range]], batch: _core.Batch) -> None:
    while chunks and not batch.is_full():
        (buffers, rows), before = chunks.popleft(), len(batch)
        validity, index, width, data = buffers
        batch.borrow(buffers, validity, index, width, data, rows.start, rows.stop)
        if rest := rows[len(batch) - before :]:
            chunks.appendleft((buffers, rest))


def _convert(scheme: Scheme, read: ReadRow, item: Any, row: int) -> str | bytes:
    text = read(item, row)
    return text if isinstance(text, str) else _core.pack(scheme.clean_tokens(text))


def _python_steps(
    items: Iterator[Any], scheme: Scheme, threads: int, read: ReadRow, row: int
) -> Iterator[str | list[str]]:
    rows = (item if isinstance(item, str) else read(item, at) for at, item in enumerate(items, row))
    rewrite = scheme.rewrite or str
    if not scheme.splits_in_python:
        yield from (rewrite(text) if isinstance(text, str) else scheme.clean_tokens(text) for text in rows)
        return
    # The splitter may read ahead. Token lists wait here for their turn, and None holds a text's.
    waiting: deque[list[str] | None] = deque()

    def texts() -> Iterator[str]:
        for text in rows:
            waiting.append(None if isinstance(text, str) else scheme.clean_tokens(text))
            if isinstance(text, str):
                yield rewrite(text)

    for tokens in scheme.split(texts(), threads):
        while (given := waiting.popleft()) is not None:
            yield given
        yield tokens
    yield from (given for given in waiting if given is not None)


def _pack_tokens(tokens: list[str], row: int) -> bytes:
    try:
        return _core.pack(tokens)
    except TypeError:
        stray = next(token for token in tokens if not isinstance(token, str))
        raise TypeError(f"The unit function must return strings, but gave {shown(stray)} for row {row}.") from None
