"""The messages, tables and progress bars that the commands print."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from lexarray.base.printable import printable
from lexarray.base.progress import progress_bar
from lexarray.files.corpus import Corpus, reader_of
from lexarray.files.rows import Batch
from lexarray.report.tables import Table


def print_message(message: str) -> None:
    """Prints a message on standard error, with control characters escaped."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_tables(*tables: Table) -> None:
    from rich.console import Console

    Console(highlight=False, width=None if sys.stdout.isatty() else 160).print(*tables)


@contextlib.contextmanager
def read_with_progress(title: str, corpus: Corpus) -> Iterator[Iterator[Batch]]:
    """Gives the batches of one pass over the corpus, with their labels, and shows a progress bar."""
    with progress_bar(title, 1) as update:

        def batches() -> Iterator[Batch]:
            n_rows = 0
            for batch in reader_of(corpus).batches(labels=True):
                update(corpus.progress, f"{n_rows:,} rows")
                n_rows += len(batch.texts)
                yield batch

        yield batches()


def print_written(*paths: Path | None) -> None:
    print("Wrote", ", ".join(printable(path) for path in paths if path))
