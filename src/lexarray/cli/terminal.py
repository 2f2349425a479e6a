"""What the commands print."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from lexarray.base.printable import printable
from lexarray.base.progress import progress_bar
from lexarray.files.corpus import Corpus, reader_of
from lexarray.files.rows import Batch
from lexarray.report.tables import Table


def say(message: str) -> None:
    """A message on standard error."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def show(*tables: Table) -> None:
    from rich.console import Console

    Console(highlight=False, width=None if sys.stdout.isatty() else 160).print(*tables)


@contextlib.contextmanager
def watching(title: str, corpus: Corpus) -> Iterator[Iterator[Batch]]:
    """One reading of the corpus, labels included, with a progress bar."""
    with progress_bar(title, 1) as update:

        def watched() -> Iterator[Batch]:
            count = 0
            for batch in reader_of(corpus).batches(labels=True):
                update(corpus.progress, f"{count:,} rows")
                count += len(batch.texts)
                yield batch

        yield watched()


def say_written(*paths: Path | None) -> None:
    print("Wrote", ", ".join(printable(path) for path in paths if path))
