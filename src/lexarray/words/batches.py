"""Feeds texts to the core in batches, under one set of token rules."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.base.options import shown
from lexarray.base.types import Ids, Longs, Texts
from lexarray.words.columns import ArrowColumn, open_texts, pieces, read_row
from lexarray.words.schemes.scheme import Scheme, alphabet_for

MAX_NGRAM = 32
# Characters a thread takes from each batch: enough to repay its start, few enough to stay in cache.
BATCH_SIZE = 1 << 20
SKIP = object()  # marks what _core.rows_of_objects leaves out

ReadRow: TypeAlias = Callable[[Any, int], str | list[str]]


class Scanner:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self._longest = scheme.ngrams[1]
        self._rewrite = scheme.rewrite
        self._in_python = scheme.splits_in_python or self._rewrite is not None
        stop_words = _core.pack(scheme.clean_stop_words(list(scheme.stop_words)))
        self._rules = _core.Rules(alphabet_for(scheme), scheme.cut, *scheme.ngrams, stop_words)

    def start(self, *, counting: bool = False, keeping: bool = False) -> _core.Pass:
        return _core.Pass(self._rules, counting, keeping)

    def batches(self, texts: Texts, threads: int, read: ReadRow = read_row, row: int = 0) -> Iterator[_core.Batch]:
        """Reads `texts` once. `read` gets each item that is not a str, and `row` numbers the first."""
        rows = open_texts(texts)
        size = max(BATCH_SIZE * min(threads, 16) // min(self._longest, 2), 1)
        if isinstance(rows, ArrowColumn) and not self._in_python:
            yield from self._arrow_batches(rows, size, threads, row)
            return
        items: Iterator[Any] = iter(rows)
        convert: Callable[[Any, int], str | bytes] = functools.partial(self._convert, read)
        if self._in_python:
            items, convert = self._python_steps(items, threads, read, row), _pack_tokens
        while True:
            batch = _core.Batch(row)
            batch.pull(items, convert, size)
            if not batch:
                return
            row += len(batch)
            batch.prepare(self._rules, self.scheme.page, self.scheme.clean, threads)
            yield batch

    def intern(self, texts: Texts, threads: int, read: ReadRow = read_row) -> tuple[list[str], Ids, Longs]:
        """The distinct tokens as first seen, and the texts as values and offsets into them."""
        scan = self.start(keeping=True)
        for batch in self.batches(texts, threads, read):
            scan.intern(batch, threads)
        return all_tokens(scan.take_table()), *scan.take_ids()

    def tokens(self, texts: Texts, threads: int) -> list[list[str]]:
        distinct, values, offsets = self.intern(texts, threads)
        return _core.rows_of_objects(values, offsets, tuple(distinct), SKIP)

    def _arrow_batches(self, column: ArrowColumn, size: int, threads: int, row: int) -> Iterator[_core.Batch]:
        for buffers, rows in column.chunks():
            while rows:
                batch = _core.Batch(row)
                batch.borrow(*buffers, rows.start, rows.stop, size)
                row, rows = row + len(batch), rows[len(batch) :]
                batch.prepare(self._rules, self.scheme.page, self.scheme.clean, threads)
                yield batch

    def _convert(self, read: ReadRow, item: Any, row: int) -> str | bytes:
        text = read(item, row)
        return text if isinstance(text, str) else _core.pack(self.scheme.clean_tokens(text))

    def _python_steps(self, items: Iterator[Any], threads: int, read: ReadRow, row: int) -> Iterator[str | list[str]]:
        rows = (item if isinstance(item, str) else read(item, at) for at, item in enumerate(items, row))
        rewrite = self._rewrite or str
        if not self.scheme.splits_in_python:
            yield from (rewrite(text) if isinstance(text, str) else self.scheme.clean_tokens(text) for text in rows)
            return
        # The splitter may read ahead. Token lists wait here for their turn, and None holds a text's.
        waiting: deque[list[str] | None] = deque()

        def texts() -> Iterator[str]:
            for text in rows:
                waiting.append(None if isinstance(text, str) else self.scheme.clean_tokens(text))
                if isinstance(text, str):
                    yield rewrite(text)

        for tokens in self.scheme.split(texts(), threads):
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


def all_tokens(table: _core.Table) -> list[str]:
    return table.tokens(np.arange(len(table), dtype=np.int32))


def shared_batches(scanners: Sequence[Scanner], texts: Texts, threads: int) -> Iterator[tuple[int, _core.Batch]]:
    """Batches for several scanners, each with its scanner's index, from one reading of `texts`."""
    for row, piece in pieces(texts) if len(scanners) > 1 else [(0, texts)]:
        for index, scanner in enumerate(scanners):
            for batch in scanner.batches(piece, threads, row=row):
                yield index, batch
