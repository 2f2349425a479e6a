"""The messages, tables and progress bars that the commands print."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from lexarray.base.printable import printable
from lexarray.base.progress import progress_bar
from lexarray.files.corpus import Corpus, reader_of
from lexarray.files.rows import Batch, TextBatch
from lexarray.report.tables import Table

_Part = TypeVar("_Part")


def print_message(message: str) -> None:
    """Prints a message on standard error, with control characters escaped."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_tables(*tables: Table) -> None:
    from rich.console import Console

    Console(highlight=False, width=None if sys.stdout.isatty() else 160).print(*tables)


def read_with_progress(title: str, corpus: Corpus) -> contextlib.AbstractContextManager[Iterator[Batch]]:
    """Gives the batches of one pass over the corpus, with their labels, and shows a progress bar."""
    return _with_progress(title, corpus, reader_of(corpus).batches(labels=True), lambda batch: len(batch.texts))


def read_cells_with_progress(title: str, corpus: Corpus) -> contextlib.AbstractContextManager[Iterator[Batch]]:
    return _with_progress(title, corpus, reader_of(corpus).batches(cells=True), lambda batch: len(batch.texts))


def read_texts_with_progress(title: str, corpus: Corpus) -> contextlib.AbstractContextManager[Iterator[TextBatch]]:
    return _with_progress(title, corpus, reader_of(corpus).text_batches(), len)


@contextlib.contextmanager
def _with_progress(
    title: str, corpus: Corpus, batches: Iterator[_Part], count_rows: Callable[[_Part], int]
) -> Iterator[Iterator[_Part]]:
    with progress_bar(title, 1) as update:

        def reporting() -> Iterator[_Part]:
            n_rows = 0
            for batch in batches:
                update(corpus.progress, f"{n_rows:,} rows")
                n_rows += count_rows(batch)
                yield batch

        yield reporting()


def print_written(*paths: Path | None) -> None:
    print("Wrote", ", ".join(printable(path) for path in paths if path))
