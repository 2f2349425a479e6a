"""What the commands print."""

import contextlib
import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from lexarray.base.progress import progress_bar
from lexarray.files.corpus import Corpus
from lexarray.report.tables import Table, printable

Item = TypeVar("Item")


def say(message: str) -> None:
    """A message on standard error."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def show(*tables: Table) -> None:
    from rich.console import Console

    Console(highlight=False, width=None if sys.stdout.isatty() else 160).print(*tables)


@contextlib.contextmanager
def watching(title: str, corpus: Corpus, items: Iterable[Item], notes: bool = True) -> Iterator[Iterator[Item]]:
    """`items`, which come from reading `corpus`, with a progress bar. Afterwards, says what was skipped."""
    with progress_bar(title, 1) as update:

        def watched() -> Iterator[Item]:
            for count, item in zip(itertools.count(), items):
                if count % 512 == 0:
                    update(corpus.progress, f"{count:,} rows")
                yield item

        yield watched()
    if notes:
        say_notes(corpus)


def say_notes(corpus: Corpus) -> None:
    for note in corpus.notes:
        say(f"Note: {note}")


def say_written(*paths: Path | None) -> None:
    print("Wrote", ", ".join(printable(path) for path in paths if path))
